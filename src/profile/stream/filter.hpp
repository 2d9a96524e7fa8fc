// Choosing samples, and frames.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/cpu_list.hpp"
#include "profile/stream/resolver.hpp"
#include "profile/stream/time_range.hpp"

namespace pmukit::profile {

/// Names, or globs with `*` and `?`.
class Patterns {
 public:
  Patterns() = default;
  /// Each text is one pattern, and also a list of them with commas: a C++ name may hold commas itself.
  explicit Patterns(std::span<const std::string> texts);

  [[nodiscard]] bool empty() const { return patterns_.empty(); }
  /// True of any name if there are no patterns.
  [[nodiscard]] bool admit(std::string_view name) const;

 private:
  std::vector<std::string> patterns_;
};

/// An empty list lets every sample through.
struct SampleFilter {
  Patterns comms;
  std::vector<int> pids;
  std::vector<int> tids;
  CpuList cpus;
  TimeRange time;
};

struct FrameFilter {
  Patterns symbols;
  Patterns dsos;  // By name or by path.

  [[nodiscard]] bool admits(const Frames& frames, FrameId frame) const;
  [[nodiscard]] Table<FrameId, bool> apply(const Frames& frames) const;
};

}  // namespace pmukit::profile
