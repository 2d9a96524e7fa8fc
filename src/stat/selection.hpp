// From a request's words to a plan, and to the list of what will be reported.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "events/metrics/metrics.hpp"
#include "events/plan/plan.hpp"
#include "stat/report.hpp"
#include "stat/request.hpp"

namespace pmukit::stat {

/// A subject, and where its numbers come from.
struct Line {
  Subject subject;
  const Event* event = nullptr;       // The first of its instances, in the plan.
  std::vector<plan::Place> places;    // For an event: those to add up. For a metric: all that it reads.
  std::optional<std::size_t> metric;  // An index into the metric set.
  std::optional<Error> failure;       // It can't be counted, as was known before anything was opened.
  double scale = 1;
};

/// Not to be copied, since its lines point into its plan.
struct Selection {
  plan::Plan plan;
  metrics::MetricSet metrics;
  std::vector<Line> lines;
  /// Hardware events that are counted in every turn of an exact count only to compare the runs.
  std::vector<Line> witnesses;

  Selection() = default;
  Selection(Selection&&) = default;
  Selection& operator=(Selection&&) = default;

  /// A spec that is well formed but can't be had here is no error: see Line::failure.
  /// `leave_free` is as in plan::Options.
  static Result<Selection> make(const Platform& platform, const Request& request, unsigned leave_free = 0);
};

}  // namespace pmukit::stat
