// What one run costs `compare`, which also counts it, beside hyperfine.
#include "harness/bench.hpp"

namespace pmukit::bench {

void run() {
  constexpr double kRuns = 1000;
  const std::vector<Cost> costs =
      time_commands({{build_path("bin/pmukit"), "compare", "-r", "500", "--warmup", "0", "true", "true"},
                     {"hyperfine", "-N", "--style", "none", "-r", "500", "true", "true"}},
                    7);
  report({"compare, a run of true",
          Unit::seconds,
          costs[0].wall / kRuns,
          "hyperfine -N",
          costs[1].wall / kRuns,
          {},
          times_better(1)});
}

}  // namespace pmukit::bench
