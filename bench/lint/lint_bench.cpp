#include "harness/bench.hpp"

namespace pmukit::bench {

void run() {
  const std::vector<Cost> costs = time_commands({{build_path("bin/pmukit"), "lint"}}, 5);
  report({.work = "lint the whole catalog", .ours = costs[0].wall, .target = at_most(2)});
}

}  // namespace pmukit::bench
