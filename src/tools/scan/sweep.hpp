// An event in perf's syntax, some of whose terms are ranges: `cpu/event=0xc0,umask=0..255/`.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "events/encode/event.hpp"
#include "events/platform/platform.hpp"

namespace pmukit::scan {

/// Every event code with every unit mask.
inline constexpr std::size_t kMostCombinations = 65536;

/// A term that is swept.
struct Axis {
  std::string field;
  std::uint64_t first = 0;
  std::size_t size = 0;
  std::size_t stride = 1;  // Between the points of two neighbouring values. The last axis varies fastest.

  [[nodiscard]] std::uint64_t value_at(std::size_t point) const { return first + point / stride % size; }
};

/// Its points are numbered from 0.
class Sweep {
 public:
  static Result<Sweep> parse(const Platform& platform, std::string_view spec);

  [[nodiscard]] std::size_t size() const { return axes_.front().size * axes_.front().stride; }
  [[nodiscard]] const std::vector<Axis>& axes() const { return axes_; }
  /// The first box, if there are several.
  [[nodiscard]] const Pmu& pmu() const { return *pmu_; }

  /// "umask=0x3", for each axis.
  [[nodiscard]] std::string values_at(std::size_t point) const;
  /// A spec that `stat` accepts.
  [[nodiscard]] std::string spec_at(std::size_t point) const;
  /// One event for each box.
  Result<Events> events_at(const Platform& platform, std::size_t point) const;

 private:
  Result<void> check(const Platform& platform);

  std::vector<Axis> axes_;
  std::vector<std::string> between_;  // The spec's text before each range, and after the last.
  const Pmu* pmu_ = nullptr;
};

}  // namespace pmukit::scan
