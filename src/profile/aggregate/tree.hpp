#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "profile/aggregate/profile.hpp"

namespace pmukit::profile {

struct CallNode {
  std::uint32_t depth = 0;
  FrameId frame{};
  Weight weight;  // Its own, and all that is under it.
};

enum class Direction : std::uint8_t {
  callees,  // From the outermost frames inwards.
  callers,  // From the callers of the innermost frames outwards.
};

/// Merges stacks into a tree, listed depth first with the heaviest node first. Nodes whose period is
/// under `least` are left out.
[[nodiscard]] std::vector<CallNode> call_tree(const Profile& profile, std::span<const StackId> stacks,
                                              Direction direction, double least);

}  // namespace pmukit::profile
