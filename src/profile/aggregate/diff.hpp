// Two profiles, compared row by row.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "profile/aggregate/rows.hpp"

namespace pmukit::profile {

/// A row in either of two profiles, or both.
struct Difference {
  enum class Verdict : std::uint8_t { unclear, higher, lower };

  std::vector<std::string> keys;
  Weight before;
  Weight after;
  double share_change = 0;  // In percentage points.

  /// In events, or for a clock in nanoseconds.
  [[nodiscard]] double change() const {
    return static_cast<double>(after.period) - static_cast<double>(before.period);
  }
  /// The change that sampling alone exceeds in 3 of 1,000 rows: three standard deviations, as each side's
  /// samples are a Poisson count.
  [[nodiscard]] double noise() const;
  [[nodiscard]] Verdict verdict() const;
};

/// The names of the binaries. A function's binary tells it from others only if both profiles have that
/// binary.
[[nodiscard]] std::set<std::string_view> dsos_of(const Frames& frames);
/// "parse" for "parse.constprop.0", which a compiler makes of it in one build and not in another.
[[nodiscard]] std::string without_clone_suffix(const std::string& symbol);

/// The baseline's event that counts the same thing as `event`.
Result<EventId> counterpart(const Profile& baseline, const Event& event);

/// Compares the `self` of rows, and puts the largest change of share first. Functions are paired across
/// builds: whatever suffix the compiler gave them, and among binaries that only one side has, whatever their
/// binary.
Result<std::vector<Difference>> compare(const Profile& baseline, EventId baseline_event,
                                        const Profile& profile, EventId event, const RowQuery& query);

}  // namespace pmukit::profile
