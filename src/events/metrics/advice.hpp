// What a metric means, and how to find the code behind it, from the prose of the vendor's table.
#pragma once

#include <string>
#include <vector>

#include "events/metrics/registry.hpp"

namespace pmukit::metrics {

[[nodiscard]] std::string meaning_of(const Definition& definition);

/// The specs of the events that the table says to sample, where this platform has them. May be empty.
[[nodiscard]] std::vector<std::string> sample_events_of(const Platform& platform,
                                                        const Definition& definition);

}  // namespace pmukit::metrics
