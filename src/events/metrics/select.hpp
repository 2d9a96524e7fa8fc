// Which metrics a request names.
#pragma once

#include <optional>
#include <vector>

#include "events/metrics/metrics.hpp"
#include "events/metrics/registry.hpp"

namespace pmukit::metrics {

inline constexpr std::size_t kMostMetrics = 10000;  // The largest model has about 400.

struct Selected {
  const Definition* definition = nullptr;
  int level = 0;
  std::optional<std::size_t> parent;
};

/// The top-down tree, and then the selections in the order written; each metric once. Users' definitions are
/// added to `registry`.
Result<std::vector<Selected>> select(MetricRegistry& registry, const Platform& platform,
                                     const Request& request);

}  // namespace pmukit::metrics
