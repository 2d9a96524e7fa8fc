#include "profile/aggregate/tree.hpp"

namespace pmukit::profile {

std::vector<Branch> grow_tree(const Profile& profile, std::span<const Id> stacks, Growth growth,
                              double least) {
  struct Member {
    Id frame;  // At the depth that is being split; kNoId if the stack is not that deep.
    Id stack;
  };
  struct Bud {
    Branch branch;
    std::span<Member> members;
  };
  std::vector<Member> all;
  all.reserve(stacks.size());
  for (const Id stack : stacks) all.push_back({kNoId, stack});

  std::vector<Bud> buds;
  const auto split_at = [&](std::span<Member> members, std::uint32_t depth) {
    for (Member& member : members) {
      const std::span<const Id> frames = profile.stack(member.stack).frames;
      const std::size_t at = growth == Growth::callers ? std::size_t{depth} + 1 : frames.size() - 1 - depth;
      member.frame = at < frames.size() ? frames[at] : kNoId;
    }
    const auto by_frame = [](Member a, Member b) { return a.frame < b.frame; };
    if (!std::is_sorted(members.begin(), members.end(), by_frame))
      std::sort(members.begin(), members.end(), by_frame);
    const auto first_new = static_cast<std::ptrdiff_t>(buds.size());
    while (!members.empty() && members[0].frame != kNoId) {
      Branch branch{depth, members[0].frame};
      std::size_t size = 0;
      for (; size < members.size() && members[size].frame == branch.frame; ++size) {
        branch.weight += profile.weights[members[size].stack];
      }
      if (static_cast<double>(branch.weight.period) >= least) buds.push_back({branch, members.first(size)});
      members = members.subspan(size);
    }
    std::sort(buds.begin() + first_new, buds.end(), [](const Bud& a, const Bud& b) {
      return std::pair(a.branch.weight.period, b.branch.frame) <
             std::pair(b.branch.weight.period, a.branch.frame);
    });
  };

  std::vector<Branch> branches;
  for (split_at(all, 0); !buds.empty();) {
    const Bud bud = buds.back();
    buds.pop_back();
    branches.push_back(bud.branch);
    split_at(bud.members, bud.branch.depth + 1);
  }
  return branches;
}

}  // namespace pmukit::profile
