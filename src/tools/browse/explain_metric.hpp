// What there is to say of a metric.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "events/metrics/metrics.hpp"

namespace pmukit::browse {

struct MetricExplanation {
  struct Term {
    std::string spec;
    std::string description;
  };
  metrics::Metric metric;
  std::vector<Term> events;  // All that it counts, through the metrics that it names too.
};

/// One for each core type, or for each member of a group; none if `name` is no metric or group here.
[[nodiscard]] std::vector<MetricExplanation> explain_metric(const Platform& platform, std::string_view name);

}  // namespace pmukit::browse
