// What a piece of work is known to do, whichever events may count it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>

namespace pmukit::workload {

enum class Quantity : std::uint8_t {
  instructions,
  branches,
  conditional_branches,
  taken_branches,
  mispredicts,
  loads,
  stores,
  flops,  // Scalar double-precision additions and multiplications.
  l1d_misses,
  l2_misses,
  llc_misses,
  dtlb_misses,  // Loads that miss every level of the TLB.
  page_faults,
  system_calls,
  context_switches,  // Not known beforehand: see Witness.
  nanoseconds,       // Likewise.
};

/// In the order of Quantity.
inline constexpr std::array<std::string_view, 16> kQuantityNames = {
    "instructions", "branches",     "conditional_branches", "taken_branches", "mispredicts", "loads",
    "stores",       "flops",        "l1d_misses",           "l2_misses",      "llc_misses",  "dtlb_misses",
    "page_faults",  "system_calls", "context_switches",     "nanoseconds"};

constexpr std::string_view to_string(Quantity quantity) {
  return kQuantityNames[static_cast<std::size_t>(quantity)];
}

/// An amount that is known exactly, or only within bounds.
struct Bounds {
  double low = 0;
  double high = low;

  [[nodiscard]] constexpr bool is_point() const { return low == high; }
};

/// How much of each quantity one step of a workload does. What isn't here isn't known.
class Facts {
 public:
  using List = std::initializer_list<std::pair<Quantity, Bounds>>;

  [[nodiscard]] Facts with(List more) const {
    Facts all = *this;
    for (const auto& [quantity, bounds] : more) all.known_[static_cast<std::size_t>(quantity)] = bounds;
    return all;
  }
  const std::optional<Bounds>& operator[](Quantity quantity) const {
    return known_[static_cast<std::size_t>(quantity)];
  }

 private:
  std::array<std::optional<Bounds>, kQuantityNames.size()> known_;
};

}  // namespace pmukit::workload
