// A part of a recording, as `--time` gives it.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/error.hpp"
#include "profile/symbols/address_space.hpp"

namespace pmukit::profile {

struct TimeRange {
  struct Bound {
    enum class Kind : std::uint8_t { seconds, offset, percent };
    Kind kind = Kind::seconds;
    double value = 0;
  };
  std::optional<Bound> start;
  std::optional<Bound> end;

  /// "START,END", where either may be left out; or perf's "10%-30%" and "10%/2".
  static Result<TimeRange> parse(std::string_view text);
  /// In nanoseconds, given the times of the first and last samples. Plain seconds are timestamps, unless all
  /// are before the first sample: they are then offsets from it.
  [[nodiscard]] Interval within(const Interval& samples) const;
};

}  // namespace pmukit::profile
