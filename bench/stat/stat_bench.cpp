// `stat` beside perf: the cost of one short count, and of polling many events.
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "harness/bench.hpp"
#include "large.hpp"

namespace pmukit::bench {
namespace {

constexpr int kEvents = 200;
constexpr int kFewIntervals = 10;
constexpr int kManyIntervals = 210;
constexpr double kInterval = 0.01;

void time_one_count() {
  const auto stat = [](const std::string& program) -> Command {
    return {program, "stat", "-e", "task-clock,page-faults", "true"};
  };
  // The page cache holds a linker's output in smaller pieces than an installed file, which slows each start.
  const std::string copy = build_path("bench/stat_installed");
  time_commands({{"install", build_path("bin/pmukit"), copy}}, 1);
  const std::vector<Cost> costs = time_commands(
      {stat(copy), stat("perf"), {build_path("bench/stat_floor"), "true"}, stat(build_path("bin/pmukit"))},
      200);
  unlink(copy.c_str());
  report({"stat -e task-clock,page-faults true, wall", Unit::seconds, costs[0].wall, "perf", costs[1].wall,
          costs[2].wall, times_better(6)});
  report({"the same, straight from the linker", Unit::seconds, costs[3].wall, "perf", costs[1].wall,
          costs[2].wall});
  report({"stat -e task-clock,page-faults true, memory", Unit::bytes, costs[0].peak_bytes, "perf",
          costs[1].peak_bytes, costs[2].peak_bytes, at_most(4e6)});
}

std::string polled_events(bool in_fours) {
  const std::string four = "page-faults,minor-faults,major-faults,context-switches";
  return join(std::vector<std::string>(kEvents / 4, in_fours ? "{" + four + "}" : four), ",");
}

/// How far the last intervals of a -x file end from the grid: their median, so that one late wake-up is none.
double drift_in(const std::string& path) {
  const std::string text = must(read_text_file(path));
  std::vector<double> ends;
  for (const std::string_view line : lines(text)) {
    const std::optional<double> end = parse_double(trim(cut(line, ',').first));
    if (end && (ends.empty() || ends.back() != *end)) ends.push_back(*end);
  }
  constexpr std::size_t kLast = 21;
  std::vector<double> lateness;
  for (std::size_t i = ends.size() - kLast; i < ends.size(); ++i) {
    lateness.push_back(std::fmod(ends[i], kInterval));
  }
  std::ranges::sort(lateness);
  return lateness[kLast / 2];
}

/// Start-up is taken out by timing few intervals and many. perf is timed both with the groups and without,
/// and its better figure is the peer's.
void time_polling(const std::string& output) {
  const auto stat = [&](const std::string& program, bool in_fours, int intervals) -> Command {
    const std::string file = program == "perf" ? output + ".perf" : output;
    return {program,
            "stat",
            "-a",
            "-I",
            "10",
            "--interval-count",
            std::to_string(intervals),
            "-x,",
            "-o",
            file,
            "-e",
            polled_events(in_fours)};
  };
  const auto floor = [](int group, int intervals) -> Command {
    return {build_path("bench/stat_floor"), std::to_string(intervals), std::to_string(kEvents),
            std::to_string(group)};
  };
  const std::string ours = build_path("bin/pmukit");
  std::vector<Command> commands;
  for (const int intervals : {kFewIntervals, kManyIntervals}) {
    commands.insert(commands.end(),
                    {stat(ours, true, intervals), stat(ours, false, intervals), stat("perf", true, intervals),
                     stat("perf", false, intervals), floor(4, intervals), floor(kEvents, intervals)});
  }
  const std::vector<Cost> costs = time_commands(commands, 1);
  const auto each = [&](std::size_t i) {
    return (costs[costs.size() / 2 + i].cpu - costs[i].cpu) / (kManyIntervals - kFewIntervals);
  };
  const double peer = std::min(each(2), each(3));
  report({"stat -a -I 10, 200 events in groups of 4, CPU per interval", Unit::seconds, each(0), "perf", peer,
          each(4), times_better(2)});
  report({"stat -a -I 10, 200 events, ungrouped, CPU per interval", Unit::seconds, each(1), "perf", each(3),
          each(5), times_better(2)});
  report({"stat -a -I 10, lateness on the 10 ms grid after 2 s",
          Unit::seconds,
          drift_in(output),
          "perf",
          drift_in(output + ".perf"),
          {},
          at_most(1e-3)});
}

}  // namespace

void run() {
  if (!has_program("perf")) return report_skipped("stat", "perf is not installed");
  time_one_count();
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  setrlimit(RLIMIT_NOFILE, &descriptors);
  time_many_events();
  time_many_threads();

  try {
    time_commands({{build_path("bench/stat_floor"), "0", "1", "1"}}, 1);
  } catch (const std::runtime_error&) {
    return report_skipped("stat -a", "it needs permission to count system-wide");
  }
  time_large_machine();
  const std::string output = build_path("bench/stat_intervals");
  time_polling(output);
  for (const std::string& file : {output, output + ".perf"}) unlink(file.c_str());
}

}  // namespace pmukit::bench
