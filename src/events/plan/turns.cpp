#include "events/plan/turns.hpp"

#include <algorithm>

namespace pmukit::plan {
namespace {

/// A group is offered only to this many of the newest turns.
constexpr std::size_t kOpenTurns = 16;

struct Turn {
  bool closed = false;  // It shares the PMU with nothing else.
  std::vector<const Constraint*> constraints;
  std::vector<Member*> members;

  [[nodiscard]] bool admits(const Turn& other, Scheduler& scheduler) const {
    if (closed || other.closed) return false;
    std::vector<const Constraint*> both = constraints;
    both.insert(both.end(), other.constraints.begin(), other.constraints.end());
    return scheduler.runs(both).ok();
  }
};

Turn turn_of(Group& group, std::span<const Event> events, Scheduler& scheduler) {
  Turn turn{.closed = events[group.members.front().event].modifiers.exclusive};
  for (Member& member : group.members) {
    if (!takes_counter(events[member.event])) continue;
    turn.members.push_back(&member);
    turn.constraints.push_back(scheduler.constraint(events[member.event]));
    turn.closed |= turn.constraints.back()->unknown;
  }
  return turn;
}

/// The driver moves pinned events to make room for each turn; the plan shows them as in the first.
void assign_pinned(std::span<Group> groups, const Indices& pinned, Constraints first_turn,
                   Scheduler& scheduler) {
  std::vector<Assignment> assignments;
  if (pinned.empty() || !scheduler.runs(first_turn, &assignments).ok()) return;
  for (Group& group : groups) {
    for (Member& member : group.members) {
      const auto at = static_cast<std::size_t>(std::ranges::find(pinned, member.event) - pinned.begin());
      if (at < pinned.size()) member.counter = scheduler.rules().counter_name(assignments[at].counter);
    }
  }
}

}  // namespace

void assign_turns(std::span<Group> groups, std::span<const Event> events, const Indices& pinned,
                  Scheduler& scheduler) {
  std::vector<Turn> turns;
  for (Group& group : groups) {
    if (!group.turn) continue;
    const Turn own = turn_of(group, events, scheduler);
    std::size_t at = turns.size() - std::min(turns.size(), kOpenTurns);
    while (at < turns.size() && !turns[at].admits(own, scheduler)) ++at;
    if (at == turns.size()) turns.push_back({.closed = own.closed});
    group.turn = static_cast<std::uint32_t>(at);
    turns[at].constraints.insert(turns[at].constraints.end(), own.constraints.begin(), own.constraints.end());
    turns[at].members.insert(turns[at].members.end(), own.members.begin(), own.members.end());
  }
  // Groups that count at the same time share the PMU, so their counters are chosen together.
  std::vector<Assignment> assignments;
  for (const Turn& turn : turns) {
    if (!scheduler.runs(turn.constraints, &assignments).ok()) continue;
    for (std::size_t i = 0; i < turn.members.size(); ++i) {
      turn.members[i]->counter = scheduler.rules().counter_name(assignments[pinned.size() + i].counter);
    }
  }
  assign_pinned(groups, pinned, turns.empty() ? Constraints() : Constraints(turns.front().constraints),
                scheduler);
}

}  // namespace pmukit::plan
