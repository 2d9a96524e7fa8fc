// Compiles the catalog that is installed: catalog-build OUTPUT LINUX PROJECT TOML...
#include <cstdio>
#include <span>
#include <string>
#include <vector>

#include "base/format.hpp"
#include "base/output_file.hpp"
#include "compat/libpfm/import/libpfm.hpp"
#include "events/catalog/writer.hpp"
#include "tools/import/corrections.hpp"
#include "tools/import/known.hpp"
#include "tools/import/linux.hpp"
#include "tools/import/sources.hpp"
#include "tools/import/toml.hpp"
#include "tools/lint/quarantine.hpp"

namespace pmukit {
namespace {

/// Sources are read in their order of precedence.
Result<catalog::Draft> read_sources(const std::string& tree, const std::string& project,
                                    std::span<const std::string> own_files) {
  catalog::Draft draft;
  import::add_source(draft, {"pmukit", PMUKIT_VERSION, "MIT"});
  for (const std::string& path : own_files) PMUKIT_TRY(catalog::read_toml(draft, path));
  PMUKIT_TRY(import::finish_toml(draft));

  const auto tables = import::find_linux_tables(tree);
  if (!tables) {
    return fail(ErrorKind::bad_input, "there are no event tables here",
                "set PMUKIT_PMU_EVENTS to a Linux tree, which has them in tools/perf/pmu-events", tree);
  }
  PMUKIT_TRY(import::read_linux_tree(draft, *tables, import::BadRows::leave_out));
  PMUKIT_TRY(import::apply_corrections(draft, draft.documents));
  import::assume_descriptors(draft, {});
  PMUKIT_TRY(lint::refuse_shared_codes(draft));
  PMUKIT_TRY(import::read_libpfm(draft));

  import::shorten_origins(draft, *tables);
  import::shorten_origins(draft, project);
  return draft;
}

Result<void> build(std::span<const std::string> arguments) {
  if (arguments.size() < 3)
    return fail(ErrorKind::usage, "usage: catalog-build OUTPUT LINUX PROJECT TOML...");
  const catalog::Draft draft = PMUKIT_TRY(read_sources(arguments[1], arguments[2], arguments.subspan(3)));
  for (const std::string& note : draft.notes) std::puts(("note: " + note).c_str());
  OutputFile output = PMUKIT_TRY(OutputFile::claim(arguments[0], {.kind = OutputKind::catalog}));
  return output.commit(PMUKIT_TRY(catalog::write(draft)));
}

}  // namespace
}  // namespace pmukit

int main(int argc, char** argv) {
  const auto built = pmukit::build(std::vector<std::string>(argv + 1, argv + argc));
  if (built) return 0;
  std::fputs(pmukit::format("catalog-build: {}\n", built.error().message()).c_str(), stderr);
  return 1;
}
