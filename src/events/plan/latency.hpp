// The event that stands for a sampled retirement latency: what `EVENT:R` in a formula is counted as.
//
// It is a precise event in a group of its own, and its count is the sum of the latencies of all its
// occurrences, in cycles. That adds up over threads, CPUs and time as any count does, and the mean latency is
// its ratio to the plain event. Only count::sample_latencies gives it a count; elsewhere it stays 0.
#pragma once

#include <algorithm>

#include "events/encode/event.hpp"

namespace pmukit::plan {

inline constexpr std::string_view kLatencySumTerm = "latency-sum";

[[nodiscard]] inline bool is_latency_sum(const Event& event) {
  return std::ranges::any_of(event.options, [](const auto& term) { return term.first == kLatencySumTerm; });
}

}  // namespace pmukit::plan
