// `record` and `report` beside perf's. The recordings that are reported on are perf's own.
#include <unistd.h>

#include "base/format.hpp"
#include "harness/bench.hpp"
#include "profile/perfdata/encoder.hpp"
#include "profile/perfdata/reader.hpp"
#include "profile/perfdata/writer.hpp"

namespace pmukit::bench {
namespace {

Command operator+(Command first, const Command& rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

/// A file beside the benchmark, which goes with its owner.
struct Recording {
  explicit Recording(std::string_view name) : path(build_path(format("bench/{}.data", name))) {}
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() {
    unlink(path.c_str());
    unlink((path + ".old").c_str());
  }
  std::string path;
};

Command ours(const Command& words) { return Command{build_path("bin/pmukit")} + words; }
Command workload(const Command& words) { return Command{build_path("bench/sampling_workload")} + words; }
Command floor_of(const Command& words) { return Command{build_path("bench/sampling_floor")} + words; }
/// With the flags that make it quickest: no build ids, no cache of binaries, no thread that waits for BPF.
Command perf_record(const Command& words) {
  return Command{"perf", "record", "-B", "-N", "--no-bpf-event"} + words;
}

void time_recording() {
  const Recording file("record");
  const Command tail = {"-g", "-o", file.path, "--", "true"};
  const auto start = time_commands(
      {ours({"record"}) + tail, perf_record(tail), floor_of({"record", file.path, "true"})}, 11);
  report({"record -g true, wall", Unit::seconds, start[0].wall, "perf, best flags", start[1].wall,
          start[2].wall, times_better(10)});

  // Page faults, because both tools then take exactly the same samples.
  constexpr int kFaults = 500'000;
  const Command faults = workload({"fault", std::to_string(kFaults)});
  const Command each = Command{"-g", "-e", "page-faults:u", "-c", "1", "-o", file.path, "--"} + faults;
  const auto cost = time_commands({ours({"record"}) + each, perf_record(each), faults}, 7);
  const auto per_sample = [&](std::size_t tool) {
    return (cost[tool].cpu - start[tool].cpu - cost[2].cpu) / kFaults;
  };
  report({"record -g, CPU per sample",
          Unit::seconds,
          per_sample(0),
          "perf",
          per_sample(1),
          {},
          times_better(1)});
}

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
            target.kind == Target::none ? target : times_better(2)});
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

}  // namespace

void run() {
  if (!has_program("perf")) return report_skipped("record and report", "perf is not installed");
  time_recording();

  const Recording file("report");
  record_with_perf(file, Command{"-g", "--"} + workload({"spin", "10"}));
  time_report(file, "a short run", true, {});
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
}

}  // namespace pmukit::bench
