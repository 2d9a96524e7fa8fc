// `report`, `script` and `annotate` beside their peers. The recordings are perf's own.
#include "profile/perfdata/encoder.hpp"
#include "profile/perfdata/reader.hpp"
#include "profile/perfdata/writer.hpp"
#include "sampling/commands.hpp"

namespace pmukit::bench {
namespace {

/// Below this, a report's memory is that of its symbols, and has no target.
constexpr double kLargeReport = 100e6;

std::uint64_t count_samples(const Recording& file) {
  const perfdata::Reader reader = must(perfdata::Reader::open(file.path));
  perfdata::RecordStream stream = reader.records();
  std::uint64_t samples = 0;
  for (perfdata::Record record; stream.next(record);) samples += record.type == PERF_RECORD_SAMPLE ? 1 : 0;
  return samples;
}

void record_with_perf(const Recording& file, const Command& words) {
  time_commands({perf_record(Command{"-e", "cpu-clock", "-c", "20000", "-o", file.path} + words)}, 1);
}

Cost time_report(const Recording& file, std::string_view what, bool stacks, Target target) {
  const Command flags = stacks ? Command{"-i", file.path, "-g"} : Command{"-i", file.path};
  const auto cost = time_commands({ours({"report"}) + flags, Command{"perf", "report", "--stdio"} + flags,
                                   floor_of({"report", file.path})},
                                  3);
  const std::string work = format("report, {}K samples, {}", (count_samples(file) + 500) / 1000, what);
  report({work, Unit::seconds, cost[0].wall, "perf", cost[1].wall, cost[2].wall, target});
  if (stacks)
    report({work + ", memory",
            Unit::bytes,
            cost[0].peak_bytes,
            "perf",
            cost[1].peak_bytes,
            {},
            cost[1].peak_bytes < kLargeReport ? Target() : times_better(2)});
  return cost[0];
}

/// Ten copies of each sample: ten times the samples, and no new stack.
void time_tenfold(const Recording& file, const Cost& once) {
  const Recording larger("tenfold");
  const perfdata::Reader reader = must(perfdata::Reader::open(file.path));
  perfdata::Writer writer = must(perfdata::Writer::create(larger.path, reader.metadata().events(), {}));
  perfdata::RecordStream stream = reader.records();
  std::string block;
  for (perfdata::Record record; stream.next(record);) {
    for (int copies = record.type == PERF_RECORD_SAMPLE ? 10 : 1; copies > 0; --copies) {
      perfdata::put_record(block, record.type, record.misc, record.body);
    }
    if (block.size() > 1 << 20) must(writer.append(std::exchange(block, {})));
  }
  must(writer.append(block));
  must(writer.finish({}));
  const Cost cost = time_commands({ours({"report", "-g", "-i", larger.path})}, 1)[0];
  const std::string work =
      format("report, {:.1f}M samples, call graphs", static_cast<double>(count_samples(larger)) / 1e6);
  report({work, Unit::seconds, cost.wall});
  report({work + ", memory", Unit::bytes, cost.peak_bytes, "", {}, {}, at_most(once.peak_bytes * 1.1)});
}

/// 5 s of an interpreter that has no frame pointers, and much inlining.
void time_python() {
  constexpr const char* kPython = "/usr/bin/python3.11";
  if (!has_program("python3.11-dbg"))
    return report_skipped("the Python profile", "python3.11-dbg is not installed");
  constexpr const char* kProgram = R"(
import json, random, re, time
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
while time.process_time() < 5:
    table = {str(i): [random.random(), "x" * i] for i in range(300)}
    text = json.dumps(table)
    json.loads(text), re.findall(r"\d+", text), sorted(table.items()), fib(17)
)";
  const Recording file("python");
  time_commands({perf_record({"-e", "cpu-clock", "-F", "4000", "--call-graph", "dwarf", "-o", file.path, "--",
                              kPython, "-c", kProgram})},
                1);
  const Command input = {"-i", file.path};
  const auto compare = [&](std::string_view work, const Command& own, const Command& peer, double ratio) {
    const auto cost = time_commands({ours(own + input), peer}, 3);
    report({format("the Python profile, {}", work),
            Unit::seconds,
            cost[0].wall,
            peer[0],
            cost[1].wall,
            {},
            times_better(ratio)});
  };
  if (has_program("samply")) {
    const Recording imported("samply");
    compare("folded, no inlines", {"report", "--format", "folded", "--no-inline"},
            {"samply", "import", "-s", "-o", imported.path, file.path}, 2);
  } else {
    report_skipped("the Python profile, folded", "samply is not installed");
  }
  compare("script, no inlines", {"script", "--no-inline"}, Command{"perf", "script", "--no-inline"} + input,
          5);
  compare("script", {"script"}, Command{"perf", "script"} + input, 15);
  compare("report", {"report"}, Command{"perf", "script"} + input, 15);
  const Command function = {"annotate", "--stdio", "_PyEval_EvalFrameDefault"};
  compare("annotate", function, Command{"perf"} + function + input, 3);
}

}  // namespace

void run() {
  if (!has_program("perf")) return report_skipped("report", "perf is not installed");
  const Recording file("report");
  record_with_perf(file, Command{"-g", "--"} + workload({"spin", "10"}));
  time_report(file, "a short run", true, times_better(5));
  const Command loop = Command{"--"} + workload({"spin", "10000"});
  record_with_perf(file, loop);
  time_report(file, "flat", false, times_better(5));
  record_with_perf(file, Command{"-g"} + loop);
  time_tenfold(file, time_report(file, "call graphs", true, times_better(10)));

  // A compiler, and two programs that load dozens of libraries each.
  constexpr const char* kScript =
      "echo '#include <regex>\nstd::regex r(\"a\");' | c++ -O2 -xc++ -S -o /dev/null - & "
      "for i in $(seq 150); do cmake --version; perf --version; done; wait";
  record_with_perf(file, {"-g", "--", "sh", "-c", kScript});
  time_report(file, "many libraries", true, times_better(10));
  time_python();
}

}  // namespace pmukit::bench
