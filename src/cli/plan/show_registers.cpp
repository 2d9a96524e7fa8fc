#include <unistd.h>

#include "base/format.hpp"
#include "base/text.hpp"
#include "show.hpp"

namespace pmukit::commands {
namespace {

std::vector<cli::Column> access_columns() {
  return {{"phase"}, {"access"}, {"register"}, {"address"}, {"value"}, {"purpose"}};
}

std::vector<cli::Cell> access_cells(const plan::RegisterAccess& access) {
  return {to_string(access.phase),
          std::string_view(access.value ? "wrmsr" : "rdmsr"),
          access.name,
          cli::Code{access.address},
          access.value ? cli::Cell(cli::Code{*access.value}) : cli::Absent{},
          access.purpose};
}

Result<void> show_program(const plan::RegisterProgram& program, bool first) {
  std::string title = first ? "" : "\n";
  cli::append_printable(
      title, format("Turn {} on {}: {}-bit counters, largest period {} ({}).", program.turn + 1,
                    program.pmu->name, program.width, hex(program.largest_period), program.largest_period));
  title += '\n';
  if (!program.note.empty()) {
    cli::append_printable(title, program.note);
    title += '\n';
  }
  PMUKIT_TRY(cli::print(title));
  cli::RowWriter rows(STDOUT_FILENO, cli::Format::table, access_columns());
  for (const plan::RegisterAccess& access : program.accesses) rows.add(access_cells(access));
  return rows.flush();
}

}  // namespace

Result<void> show_registers(std::span<const plan::RegisterProgram> programs, cli::Format format) {
  if (format == cli::Format::table) {
    for (const plan::RegisterProgram& program : programs)
      PMUKIT_TRY(show_program(program, &program == programs.data()));
    return {};
  }
  std::vector<cli::Column> columns = access_columns();
  columns.insert(columns.end(), {{"pmu"}, {"turn"}, {"width"}, {"largest_period"}});
  cli::RowWriter rows(STDOUT_FILENO, format, std::move(columns));
  for (const plan::RegisterProgram& program : programs) {
    for (const plan::RegisterAccess& access : program.accesses) {
      std::vector<cli::Cell> cells = access_cells(access);
      cells.insert(cells.end(), {program.pmu->name, std::uint64_t{program.turn} + 1,
                                 std::uint64_t{program.width}, cli::Code{program.largest_period}});
      rows.add(cells);
    }
  }
  return rows.flush();
}

}  // namespace pmukit::commands
