// Shows events for each iteration, and metrics, beside a Google Benchmark's times.
#include <benchmark/benchmark.h>

#include <pmukit/pmukit.hpp>
#include <string>

namespace {

void build_string(benchmark::State& state) {
  auto counters = pmukit::Counters::open("task-clock,instructions,ipc");
  if (!counters) return state.SkipWithError(counters.error().message().c_str());

  counters->start();
  for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(std::string(1000, 'x'));
  counters->stop();

  for (const pmukit::Measurement& each : counters->report().measurements) {
    if (!each.value) continue;
    state.counters[each.name] = {
        *each.value, each.is_metric ? benchmark::Counter::kDefaults : benchmark::Counter::kAvgIterations};
  }
}

BENCHMARK(build_string)->MinTime(0.05);

}  // namespace
