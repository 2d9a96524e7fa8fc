#include "count/core_types.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

namespace pmukit::count {
namespace {

using Shares = std::array<double, std::numeric_limits<CoreTypes>::digits>;

std::size_t position_of(CoreTypes type) { return static_cast<std::size_t>(std::countr_zero(type)); }

/// The share of one task's time that it spent on each core type. None if nothing ran.
std::optional<Shares> shares_of(std::span<const CounterGroup> groups, std::size_t core_types,
                                std::span<const Reading> change) {
  const bool clocked = std::ranges::any_of(groups, &CounterGroup::is_clock);
  Shares shares{};
  CoreTypes measured = 0;
  for (const CounterGroup& group : groups) {
    const Reading& reading = change[group.first];
    if (group.core_type == 0 || group.is_clock != clocked || reading.lost || reading.enabled == 0) continue;
    const double share = static_cast<double>(reading.running) / static_cast<double>(reading.enabled);
    double& of_type = shares[position_of(group.core_type)];
    of_type = clocked ? of_type + share : std::max(of_type, share);
    measured |= group.core_type;
  }

  const double seen = std::accumulate(shares.begin(), shares.end(), 0.0);
  if (measured == 0 || (!clocked && seen == 0)) return std::nullopt;
  const auto unmeasured = static_cast<std::size_t>(std::countr_one(measured));
  if (unmeasured < core_types) {
    shares[unmeasured] = std::max(0.0, 1 - seen);
  } else {
    // What is missing was lost to others' counters, and is taken to have been divided like the rest.
    for (double& share : shares) share /= seen;
  }
  return shares;
}

void divide_time(std::span<const CounterGroup> groups, std::size_t core_types, std::span<Reading> change) {
  const std::optional<Shares> shares = shares_of(groups, core_types, change);
  if (!shares) return;

  // Groups are started and read one after another, so their times can't agree better than this.
  std::uint64_t least = UINT64_MAX;
  std::uint64_t most = 0;
  for (const CounterGroup& group : groups) {
    if (group.core_type == 0 || change[group.first].lost) continue;
    least = std::min(least, change[group.first].enabled);
    most = std::max(most, change[group.first].enabled);
  }
  const std::uint64_t skew = most - least + most / 1000;

  for (const CounterGroup& group : groups) {
    if (group.core_type == 0 || group.is_clock) continue;
    const double share = std::min(1.0, (*shares)[position_of(group.core_type)]);
    for (Reading& reading : change.subspan(group.first, group.size)) {
      const auto on_type =
          static_cast<std::uint64_t>(std::llround(share * static_cast<double>(reading.enabled)));
      reading.enabled = on_type <= reading.running + skew ? reading.running : on_type;
    }
  }
}

}  // namespace

void divide_time_among_core_types(const Layout& layout, std::size_t core_types, std::span<Reading> change) {
  std::span<const CounterGroup> rest = layout.groups;
  while (!rest.empty() && rest.front().cpu < 0) {
    const auto end =
        std::ranges::find_if(rest, [&](const CounterGroup& group) { return group.target != rest[0].target; });
    divide_time({rest.begin(), end}, core_types, change);
    rest = {end, rest.end()};
  }
}

}  // namespace pmukit::count
