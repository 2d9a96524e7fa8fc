// `record` beside perf's.
#include "sampling/commands.hpp"

namespace pmukit::bench {
namespace {

void time_recording() {
  const Recording file("record");
  const Recording raw("floor");
  const Command tail = {"-g", "-o", file.path, "--", "true"};
  const auto start =
      time_commands({ours({"record"}) + tail, perf_record(tail), floor_of({"record", raw.path, "true"})}, 11);
  report({"record -g true, wall", Unit::seconds, start[0].wall, "perf, best flags", start[1].wall,
          start[2].wall, times_better(10)});

  // Page faults, because both tools then take exactly the same samples.
  constexpr int kFaults = 500'000;
  const Command faults = workload({"fault", std::to_string(kFaults)});
  const Command each =
      Command{"--call-graph", "fp", "-e", "page-faults:u", "-c", "1", "-o", file.path, "--"} + faults;
  Command none = each;
  none.back() = "0";
  const auto cost = time_commands(
      {ours({"record"}) + each, perf_record(each), faults, ours({"record"}) + none, perf_record(none)}, 7);
  const auto per_sample = [&](std::size_t tool) {
    return (cost[tool].cpu - cost[3 + tool].cpu - cost[2].cpu) / kFaults;
  };
  report({"record by frame pointer, CPU per sample",
          Unit::seconds,
          per_sample(0),
          "perf",
          per_sample(1),
          {},
          times_better(1)});
}

}  // namespace

void run() {
  if (!has_program("perf")) return report_skipped("record", "perf is not installed");
  time_recording();
}

}  // namespace pmukit::bench
