#include "profile/aggregate/tree.hpp"

namespace pmukit::profile {

std::vector<CallNode> call_tree(const Profile& profile, std::span<const StackId> stacks, Direction direction,
                                double least) {
  struct Member {
    FrameId frame;  // At the depth that is being split; none if the stack is not that deep.
    StackId stack;
  };
  struct Pending {
    CallNode node;
    std::span<Member> members;
  };
  std::vector<Member> all;
  all.reserve(stacks.size());
  for (const StackId stack : stacks) all.push_back({kNone<FrameId>, stack});

  std::vector<Pending> pending;
  const auto split_at = [&](std::span<Member> members, std::uint32_t depth) {
    for (Member& member : members) {
      const std::span<const FrameId> frames = profile.stacks[member.stack];
      const std::size_t at =
          direction == Direction::callers ? std::size_t{depth} + 1 : frames.size() - 1 - depth;
      member.frame = at < frames.size() ? frames[at] : kNone<FrameId>;
    }
    const auto by_frame = [](Member a, Member b) { return a.frame < b.frame; };
    if (!std::is_sorted(members.begin(), members.end(), by_frame))
      std::sort(members.begin(), members.end(), by_frame);
    const auto first_new = static_cast<std::ptrdiff_t>(pending.size());
    while (!members.empty() && members[0].frame != kNone<FrameId>) {
      CallNode node{depth, members[0].frame};
      std::size_t size = 0;
      for (; size < members.size() && members[size].frame == node.frame; ++size) {
        node.weight += profile.weights[members[size].stack];
      }
      if (static_cast<double>(node.weight.period) >= least) pending.push_back({node, members.first(size)});
      members = members.subspan(size);
    }
    std::sort(pending.begin() + first_new, pending.end(), [](const Pending& a, const Pending& b) {
      return std::pair(a.node.weight.period, b.node.frame) < std::pair(b.node.weight.period, a.node.frame);
    });
  };

  std::vector<CallNode> nodes;
  for (split_at(all, 0); !pending.empty();) {
    const Pending next = pending.back();
    pending.pop_back();
    nodes.push_back(next.node);
    split_at(next.members, next.node.depth + 1);
  }
  return nodes;
}

}  // namespace pmukit::profile
