// Compiles the catalog that is installed: catalog-build OUTPUT LINUX PROJECT NEWER-NAMES PAPI-CSV TOML...
#include <cstdio>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "base/format.hpp"
#include "base/output_file.hpp"
#include "compat/libpfm/import/libpfm.hpp"
#include "compat/papi/import.hpp"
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
                                    const std::string& newer_names, std::span<const std::string> own_files) {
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
  PMUKIT_TRY(import::read_libpfm(draft, newer_names));

  import::shorten_origins(draft, *tables);
  import::shorten_origins(draft, project);
  return draft;
}

Result<void> build(std::span<const std::string> arguments) {
  if (arguments.size() < 5)
    return fail(ErrorKind::usage, "usage: catalog-build OUTPUT LINUX PROJECT NEWER-NAMES PAPI-CSV TOML...");
  catalog::Draft draft =
      PMUKIT_TRY(read_sources(arguments[1], arguments[2], arguments[3], arguments.subspan(5)));
  const std::filesystem::path papi_folder = std::filesystem::path(arguments[0]).replace_filename("papi");
  for (const auto& [model, table] : PMUKIT_TRY(papi::import_presets(draft, arguments[4], arguments[3])))
    PMUKIT_TRY(replace_file(papi_folder / (model + ".csv"), table));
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
