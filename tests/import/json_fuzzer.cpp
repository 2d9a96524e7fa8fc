// Reads the input as a table of Linux's, of Intel's, as an offcore matrix, as Intel's metrics and as Arm's
// telemetry.
#include "events/catalog/writer.hpp"
#include "tools/import/arm.hpp"
#include "tools/import/perfmon_metrics.hpp"
#include "tools/import/perfmon_rows.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace pmukit;
  const auto file = import::parse_json_rows({reinterpret_cast<const char*>(data), size}, "fuzz.json");
  if (!file) return 0;
  catalog::Draft draft{.tables = {{.model = "haswell"}}};
  const import::RowContext context{draft.tables[0], draft.notes};
  for (const import::JsonRow& row : file->rows) {
    static_cast<void>(import::add_json_row(context, row));
    static_cast<void>(import::add_perfmon_row(context, row));
  }
  static_cast<void>(import::add_offcore_matrix(context, file->rows));
  if (const auto tree = import::parse_json_tree({reinterpret_cast<const char*>(data), size}, "fuzz.json")) {
    import::add_retire_latencies(context, *tree);
    import::add_perfmon_metrics(context, *tree);
    static_cast<void>(import::add_arm_telemetry(draft, *tree, {}, {}));
  }
  static_cast<void>(catalog::write(draft));
  return 0;
}
