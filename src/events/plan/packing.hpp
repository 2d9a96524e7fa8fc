// Covers sets of events with as few groups as possible. An event may be in more than one group.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace pmukit::plan {

/// Ascending, each once.
using EventSet = std::vector<std::uint32_t>;

/// Up to this many sets, the search is exhaustive. Beyond, it stops after a fixed number of steps, so the
/// result still doesn't depend on the machine's speed.
inline constexpr std::size_t kExhaustiveSets = 12;

/// Groups that each pass `fits`, such that every set is within one. Each set must fit alone; the hardest to
/// place should come first. The search ends early on reaching `floor` groups.
[[nodiscard]] std::vector<EventSet> pack(const std::vector<EventSet>& sets,
                                         const std::function<bool(const EventSet&)>& fits, std::size_t floor);

}  // namespace pmukit::plan
