#include <algorithm>

#include "base/format.hpp"
#include "events/encode/encode.hpp"
#include "events/metrics/metrics.hpp"
#include "harness/bench.hpp"

namespace pmukit::bench {
namespace {

double time_plan(const Platform& platform, const Events& events, std::span<const plan::Bundle> bundles) {
  const auto once = [&] { keep(must(plan::make_plan(platform, events, bundles, {.watchdog = true}))); };
  return time_loops({loop(once)}, 0.05).front();
}

void time_slowest_tree() {
  const Platform any = must(Platform::open());
  Row slowest{.target = at_most(10e-3)};
  for (const std::string& model : model_names(must(any.model()).catalogs())) {
    const Platform platform = must(Platform::open({.cpu = model}));
    Events events;
    const auto tree = metrics::MetricSet::resolve(events, platform, {.topdown_level = 6});
    if (!tree) continue;
    const double seconds = time_plan(platform, events, tree->bundles());
    if (seconds <= slowest.ours) continue;
    slowest.ours = seconds;
    slowest.work = format("plan the slowest whole top-down tree ({})", model);
  }
  report(slowest);
}

}  // namespace

void run() {
  time_slowest_tree();
  const Platform platform = must(Platform::open());
  report({.work = "plan task-clock,page-faults",
          .ours = time_plan(platform, must(encode(platform, "task-clock,page-faults")), {}),
          .target = at_most(10e-6)});
}

}  // namespace pmukit::bench
