#include "overview.hpp"

#include <sched.h>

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

std::optional<Error> add_overview(Query& query, By by, kernel::Kernel& kernel, const Platform& platform) {
  const Result<void> cycles = probe_event(kernel, platform, "cycles");
  if (cycles) query.events.emplace_back("cycles");
  if (probe_event(kernel, platform, "context-switches:k"))
    query.events.emplace_back(cycles || by != By::cpu ? "context-switches"
                                                      : "context-switches,cpu-migrations");
  // The kernel's accounts have the faults of every process, whoever may count it.
  if (by != By::process)
    query.events.emplace_back(cycles || by != By::cpu ? "page-faults" : "page-faults,major-faults");
  if (!cycles) return diagnose::in_brief(cycles.error());
  std::vector<const char*> names = {"ipc", "branch_miss_rate", "cache_miss_rate"};
  if (by == By::cpu) names.insert(names.end(), {"memory_bandwidth", "power"});
  for (const char* name : names) {
    if (has_metric(kernel, platform, name)) query.metrics.emplace_back(name);
  }
  return std::nullopt;
}

std::optional<Error> refusal_of_cpus(kernel::Kernel& kernel, const Platform& platform) {
  const Result<Events> clock = encode(platform, "cpu-clock");
  if (!clock) return clock.error();
  const Result<kernel::Opened> opened =
      diagnose::probe(kernel, platform, clock->front(), kernel::Target::on_cpu(std::max(sched_getcpu(), 0)));
  if (opened) return std::nullopt;
  Error refusal = diagnose::in_brief(opened.error());
  refusal.place.clear();
  return refusal;
}

}  // namespace pmukit::commands
