// From a listing's entries back to bits.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "events/encode/event.hpp"
#include "tools/browse/listing.hpp"

namespace pmukit::browse {

/// The entry's event on each box of its PMU.
Result<Events> events_of(const Platform& platform, const Entry& entry);

/// The names of a PMU's own codes, each from the first source that has any. Generic events are not codes.
using NamesByConfig = std::map<Config, std::vector<std::string>>;
Result<NamesByConfig> names_by_config(const Platform& platform, const Pmu& pmu);

}  // namespace pmukit::browse
