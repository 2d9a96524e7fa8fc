#include "tools/browse/explain_metric.hpp"

#include <algorithm>

namespace pmukit::browse {

std::vector<MetricExplanation> explain_metric(const Platform& platform, std::string_view name) {
  if (metrics::kind_of(name) != metrics::SelectionKind::name) return {};
  Events events;
  const auto set = metrics::MetricSet::resolve(events, platform, {.selections = {std::string(name)}});
  if (!set) return {};
  std::vector<MetricExplanation> explanations;
  for (const metrics::Metric& metric : set->metrics()) {
    MetricExplanation& about = explanations.emplace_back(MetricExplanation{metric});
    for (const std::uint32_t item : metric.items) {
      const Event& event = *std::ranges::find(events, item, &Event::item);
      about.events.push_back({event.label, std::string(event.row ? event.row->description() : "")});
    }
  }
  return explanations;
}

}  // namespace pmukit::browse
