// Choosing the part of a profile to show.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "profile/aggregate/profile.hpp"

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

struct FrameFilter {
  Patterns symbols;
  Patterns dsos;  // By name or by path.

  /// For each frame, whether it passes.
  [[nodiscard]] std::vector<bool> apply(const Profile& profile) const;
};

/// The events of that name, with or without modifiers. For an empty name, all that could take samples.
Result<std::vector<Id>> find_events(const Profile& profile, std::string_view name);

/// The stacks of one event that go through a frame which passes the filter.
[[nodiscard]] std::vector<Id> select_stacks(const Profile& profile, Id event, const FrameFilter& filter);

}  // namespace pmukit::profile
