// `scan` beside the shell loop of perf that it replaces, and how long `verify` takes.
#include "harness/bench.hpp"

namespace pmukit::bench {

void run() {
  const std::string pmukit = build_path("bin/pmukit");
  const Command loop = {"sh", "-c",
                        "for i in $(seq 0 255); do perf stat -e software/config=$i/ true; done; true"};
  const double peer = time_commands({loop}, 3)[0].wall;
  const std::vector<Cost> costs = time_commands(
      {{pmukit, "scan", "software/config=0..255/", "--", "true"}, {build_path("bench/scan_floor")}}, 30);
  report({"scan of 256 values over true", Unit::seconds, costs[0].wall, "shell loop of perf", peer,
          costs[1].wall, times_better(20)});

  // A node whose counters fail takes no less time to judge.
  const Cost verify = time_commands({{"sh", "-c", "\"$0\" verify; [ $? -le 1 ]", pmukit}}, 3)[0];
  report({.work = "verify, wall", .ours = verify.wall, .target = at_most(10)});
}

}  // namespace pmukit::bench
