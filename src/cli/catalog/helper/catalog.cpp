// `pmukit catalog`. It is a program of its own so that `pmukit` doesn't load the parsers.
#include <unistd.h>

#include <algorithm>

#include "base/format.hpp"
#include "base/output_file.hpp"
#include "cli/catalog/helper/update.hpp"
#include "cli/shared/command.hpp"
#include "events/catalog/writer.hpp"
#include "events/metrics/registry.hpp"
#include "events/toml/node.hpp"
#include "tools/import/import.hpp"
#include "tools/lint/lint.hpp"

namespace pmukit::commands {
namespace {

constexpr std::string_view kCatalogHelp =
    "Compile or update event tables, and see where a catalog's came from.\n\n"
    "Usage: pmukit catalog import PATH... -o FILE\n"
    "       pmukit catalog update [FILE]\n"
    "       pmukit catalog sources [FILE]\n\n"
    "Examples:\n"
    "  pmukit catalog import perfmon/ARL -o arl.catalog\n"
    "  pmukit list --catalog arl.catalog --cpu arrowlake\n"
    "  pmukit catalog sources\n";

/// Notes each row that won't encode. Returns how many errors of any kind `lint` finds.
Result<std::size_t> note_faults(catalog::Draft& draft, const lint::Request& request) {
  std::size_t errors = 0;
  for (const lint::Finding& finding : PMUKIT_TRY(lint::check(request)).findings) {
    if (finding.severity == lint::Severity::error) ++errors;
    if (finding.rule != lint::Rule::unencodable) continue;
    draft.notes.push_back(
        format("{}: {} can't be encoded: {}", finding.place, finding.events.front(), finding.message));
  }
  return errors;
}

Result<void> print_tables(int fd, const catalog::Draft& draft, cli::Format style) {
  cli::RowWriter rows(fd, style,
                      {{"cpu"}, {"source"}, {"events", true}, {"metrics", true}, {"corrected", true}});
  for (const catalog::DraftTable& table : draft.tables) {
    std::uint64_t corrected = 0;
    for (const catalog::DraftEvent& event : table.events) {
      corrected +=
          std::ranges::count(event.attributes, "Corrected", &catalog::DraftAttribute::key) > 0 ? 1U : 0U;
    }
    rows.add({table.model.empty() ? std::string_view("any") : std::string_view(table.model), table.source,
              std::uint64_t{table.events.size()}, std::uint64_t{table.metrics.size()}, corrected});
  }
  return rows.flush();
}

Result<int> run_import(cli::Arguments arguments) {
  cli::Options options("catalog import",
                       "Compile Linux's, Intel's, Arm's, OProfile's or your own tables into a catalog",
                       "pmukit catalog import ~/src/linux -o linux.catalog\n"
                       "pmukit catalog import perfmon/ARL -o arl.catalog\n"
                       "pmukit catalog import oprofile/events/i386/haswell --as-cpu haswell -o op.catalog\n"
                       "pmukit catalog import my-events.toml -o my.catalog");
  std::vector<std::string> paths;
  std::string output;
  import::Options how;
  bool uncorrected = false;
  bool verbose = false;
  cli::CommonFlags common;
  options.option("path", "PATH", paths, "A tree, a folder or a file; its kind is recognised");
  options.option("-o,--output", "FILE", output, "The catalog to write, for use with --catalog");
  options.option("--as-cpu", "NAME", how.model,
                 "The CPU that a lone table is for; by default, its file or folder says");
  options.flag("--uncorrected", uncorrected, "Keep the faults that pmukit knows how to correct");
  options.flag("-v,--verbose", verbose, "Show every note");
  common.add_format(options);
  if (!PMUKIT_TRY(options.parse(arguments))) return 0;
  if (paths.empty() || output.empty()) {
    return fail(ErrorKind::usage, paths.empty() ? "no table is named" : "no output is named",
                "write `pmukit catalog import PATH... -o FILE`");
  }
  const cli::Format style = PMUKIT_TRY(common.format());
  OutputFile file = PMUKIT_TRY(OutputFile::claim(output, {.kind = OutputKind::catalog, .inputs = paths}));
  how.correct = !uncorrected;
  how.must_name_a_table = true;

  const auto installed = PMUKIT_TRY(catalog::Catalog::installed());
  catalog::Draft draft = PMUKIT_TRY(import::import_paths(paths, *installed, how));
  if (const auto* own = catalog::member(draft.documents, "metric"))
    PMUKIT_TRY(metrics::check_metric_documents(*own));
  const std::string bytes = PMUKIT_TRY(catalog::write(draft));
  const std::size_t errors =
      PMUKIT_TRY(note_faults(draft, {PMUKIT_TRY(catalog::Catalog::from_bytes(bytes, output)), installed}));
  PMUKIT_TRY(file.commit(bytes));
  for (const std::string& note : verbose ? draft.notes : import::first_notes(draft))
    cli::say("note: " + note);
  if (errors > 0)
    cli::say(format("note: `pmukit lint {}` finds faults in these tables ({})", output, errors));
  PMUKIT_TRY(print_tables(file.shares(STDOUT_FILENO) ? STDERR_FILENO : STDOUT_FILENO, draft, style));
  return 0;
}

Result<int> run_sources(cli::Arguments arguments) {
  cli::Options options("catalog sources", "Show a catalog's sources, with their versions and licences",
                       "pmukit catalog sources\npmukit catalog sources arl.catalog --format json");
  std::string path;
  cli::CommonFlags common;
  options.option("file", "FILE", path, "A catalog; by default, the installed one");
  common.add_format(options);
  if (!PMUKIT_TRY(options.parse(arguments))) return 0;
  cli::RowWriter rows(STDOUT_FILENO, PMUKIT_TRY(common.format()), {{"source"}, {"version"}, {"licence"}});
  const auto file = PMUKIT_TRY(path.empty() ? catalog::Catalog::installed() : catalog::Catalog::open(path));
  for (const catalog::Source source : file->sources())
    rows.add({source.name, source.version, source.licence});
  PMUKIT_TRY(rows.flush());
  return 0;
}

Result<int> run_catalog(cli::Arguments arguments) {
  const std::string_view action = arguments.empty() ? "" : arguments[0];
  if (action == "import") return run_import(arguments.subspan(1));
  if (action == "update") return run_catalog_update(arguments.subspan(1));
  if (action == "sources") return run_sources(arguments.subspan(1));
  if (action != "--help" && action != "-h") {
    return fail(
        ErrorKind::usage, action.empty() ? "no action is named" : format("unknown action '{}'", action),
        "write `pmukit catalog import PATH... -o FILE`, `pmukit catalog update` or `pmukit catalog sources`");
  }
  PMUKIT_TRY(cli::print(kCatalogHelp));
  return 0;
}

}  // namespace

extern const cli::Command catalog_helper = {.name = "catalog", .run = run_catalog};

}  // namespace pmukit::commands
