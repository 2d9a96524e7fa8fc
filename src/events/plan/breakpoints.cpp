#include "events/plan/breakpoints.hpp"

#include <algorithm>

#include "base/format.hpp"

namespace pmukit::plan {
namespace {

std::size_t count_breakpoints(const Plan& plan, const Group& group) {
  const auto is_breakpoint = [&](const Member& member) {
    return plan.events[member.event].kind == EventKind::breakpoint;
  };
  return static_cast<std::size_t>(std::ranges::count_if(group.members, is_breakpoint));
}

void mark_starved(Group& group, std::size_t slots) {
  group.impossible = true;
  group.turn.reset();
  group.reason = format("other groups hold too many of the {} breakpoint slots in every turn", slots);
}

}  // namespace

bool knows_breakpoint_slots(const Platform& platform) {
  return !platform.machine().cpu().id.starts_with("0x");  // Arm's CPU ids are numbers.
}

void plan_breakpoints(Plan& plan, const Indices& loose, const Platform& platform, std::size_t slots) {
  std::size_t free_slots = slots;
  std::vector<std::size_t> rotating;  // Indices of the groups that take turns.
  for (std::size_t at = 0; at < plan.groups.size(); ++at) {
    Group& group = plan.groups[at];
    const std::size_t needed = count_breakpoints(plan, group);
    if (needed == 0) continue;
    const bool is_pinned = plan.events[group.members.front().event].modifiers.pinned;
    if (!is_pinned && group.pmu->kind == PmuKind::software) {
      rotating.push_back(at);
    } else if (needed <= free_slots) {
      free_slots -= needed;
    } else if (knows_breakpoint_slots(platform)) {
      mark_starved(group, slots);
    }
  }

  const Pmu* pmu = &platform.builtin(BuiltinPmu::breakpoint);
  const std::size_t group_size = std::max<std::size_t>(free_slots, 1);
  for (std::size_t i = 0; i < loose.size(); ++i) {
    if (i % group_size == 0) {
      rotating.push_back(plan.groups.size());
      plan.groups.push_back({.pmu = pmu});
    }
    plan.groups.back().members.push_back({.event = loose[i]});
  }

  std::uint32_t turn = 0;
  std::size_t used = 0;
  for (const std::size_t at : rotating) {
    Group& group = plan.groups[at];
    const std::size_t needed = count_breakpoints(plan, group);
    if (needed > free_slots && knows_breakpoint_slots(platform)) {
      mark_starved(group, slots);
      continue;
    }
    if (used > 0 && used + needed > free_slots) {
      ++turn;
      used = 0;
    }
    used += needed;
    group.pmu = pmu;
    group.turn = turn;
    if (turn > 0)
      group.reason = format("there are {} breakpoint slots, and the kernel doesn't multiplex them", slots);
  }
}

}  // namespace pmukit::plan
