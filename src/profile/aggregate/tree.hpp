#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "profile/aggregate/profile.hpp"

namespace pmukit::profile {

struct Branch {
  std::uint32_t depth = 0;
  Id frame = 0;
  Weight weight;  // Its own, and all that is under it.
};

enum class Growth : std::uint8_t {
  callees,  // From the outermost frames inwards.
  callers,  // From the callers of the innermost frames outwards.
};

/// Merges stacks into a tree, listed depth first with the heaviest branch first. Branches whose period is
/// under `least` are left out.
[[nodiscard]] std::vector<Branch> grow_tree(const Profile& profile, std::span<const Id> stacks, Growth growth,
                                            double least);

}  // namespace pmukit::profile
