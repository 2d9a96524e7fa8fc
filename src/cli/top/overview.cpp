#include "overview.hpp"

#include <algorithm>

#include "events/encode/encode.hpp"
#include "events/metrics/metrics.hpp"
#include "os/diagnose/diagnose.hpp"

namespace pmukit::commands {
namespace {

Result<void> probe_all(kernel::Kernel& kernel, const Platform& platform, const Events& events) {
  for (const Event& event : events) PMUKIT_TRY(diagnose::probe(kernel, platform, event));
  return {};
}

Result<void> probe_event(kernel::Kernel& kernel, const Platform& platform, std::string_view spec) {
  return probe_all(kernel, platform, PMUKIT_TRY(encode(platform, spec)));
}

bool has_metric(kernel::Kernel& kernel, const Platform& platform, const std::string& name) {
  Events events;
  const Result<metrics::MetricSet> set =
      metrics::MetricSet::resolve(events, platform, {.selections = {name}});
  const auto is_missing = [](const metrics::Metric& metric) { return metric.missing.has_value(); };
  return set && std::ranges::none_of(set->metrics(), is_missing) && probe_all(kernel, platform, events);
}

}  // namespace

std::optional<Error> add_overview(Query& query, kernel::Kernel& kernel, const Platform& platform) {
  const Result<void> cycles = probe_event(kernel, platform, "cycles");
  if (!cycles) {
    query.events = {"context-switches,cpu-migrations,page-faults,major-faults"};
    // Without permission those fail too, and say so.
    return cycles.error().kind == ErrorKind::permission ? std::nullopt : std::optional(cycles.error());
  }
  query.events = {"cycles,context-switches,page-faults"};
  for (const char* name : {"ipc", "branch_miss_rate", "cache_miss_rate", "memory_bandwidth", "power"}) {
    if (has_metric(kernel, platform, name)) query.metrics.emplace_back(name);
  }
  return std::nullopt;
}

}  // namespace pmukit::commands
