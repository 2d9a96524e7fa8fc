// The same command lines, given to our perf and to the real one.
#include <unistd.h>

#include "harness/bench.hpp"

namespace pmukit::bench {

void run() {
  if (!has_program("perf")) return report_skipped("the stand-in for perf", "perf is missing");
  const std::string stand_in = build_path("lib/pmukit/compat/perf");
  const auto time_both = [&](const std::string& work, Command ours, int runs) {
    Command theirs = ours;
    ours.insert(ours.begin(), stand_in);
    theirs.insert(theirs.begin(), "perf");
    const std::vector<Cost> costs = time_commands({ours, theirs}, runs);
    report({"as perf: " + work, Unit::seconds, costs[0].wall, "perf", costs[1].wall});
  };
  time_both("stat -e task-clock,page-faults true", {"stat", "-e", "task-clock,page-faults", "true"}, 100);

  const std::string file = build_path("bench/compat.data");
  time_commands({{stand_in, "record", "-q", "-N", "-g", "-o", file, "sh", "-c",
                  "i=0; while [ $i -lt 300000 ]; do i=$((i + 1)); done"}},
                1);
  time_both("report --stdio of a shell's stacks", {"report", "--stdio", "--no-inline", "-i", file}, 5);
  time_both("script of them", {"script", "--no-inline", "-i", file}, 5);
  unlink(file.c_str());
}

}  // namespace pmukit::bench
