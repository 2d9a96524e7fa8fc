#include "events/plan/pmu_planner.hpp"

#include <algorithm>
#include <bit>
#include <tuple>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/plan/turns.hpp"

namespace pmukit::plan {
namespace {

bool same_levels(const Modifiers& a, const Modifiers& b) {
  return std::tie(a.exclude_user, a.exclude_kernel, a.exclude_hv, a.exclude_host, a.exclude_guest) ==
         std::tie(b.exclude_user, b.exclude_kernel, b.exclude_hv, b.exclude_host, b.exclude_guest);
}

/// Only a leader is pinned or exclusive, and it decides for its whole group.
bool can_share_leader(const Modifiers& a, const Modifiers& b) {
  return a.pinned == b.pinned && !a.exclusive && !b.exclusive;
}

/// Moves each event that repeats an offcore response to the end. Earlier, it might take the second
/// register for the same value, and leave none for another.
template <class Item, class ConstraintOf>
void defer_repeats(std::vector<Item>& group, ConstraintOf constraint_of) {
  for (auto at = group.end(); at != group.begin();) {
    --at;
    const std::optional<std::uint64_t> value = constraint_of(*at)->paired_register_value;
    const auto repeats = [&](Item earlier) { return constraint_of(earlier)->paired_register_value == value; };
    if (value && std::any_of(group.begin(), at, repeats)) std::rotate(at, at + 1, group.end());
  }
}

class PmuPlanner {
 public:
  PmuPlanner(PmuEvents request, const Options& options, Scheduler& scheduler, Plan& plan)
      : events_(std::move(request)), options_(options), scheduler_(scheduler), plan_(plan) {}

  Result<std::vector<Group>> run(std::span<const Bundle> bundles, PackingCache& cache) && {
    find_constraints();
    PMUKIT_TRY(add_pinned_groups());
    for (const Indices& group : events_.written) {
      if (!is_pinned(group.front())) PMUKIT_TRY(add_written(group));
    }
    if (options_.system_wide && counts_erratum_event()) scheduler_.expect_erratum();
    for (const std::uint32_t index : events_.loose) {
      if (!is_pinned(index)) sort_loose(index);
    }
    for (const auto& [number, events] : events_.bundles)
      add_bundle(bundles[number], events, plan_.bundles[number]);
    for (const Indices& group : pack_sets(cache)) add_group(repeats_last(group), "");

    std::ranges::stable_sort(groups_, {}, first_event);
    explain_splits();
    assign_turns(groups_, plan_.events, pinned_, scheduler_);
    return std::move(groups_);
  }

 private:
  [[nodiscard]] const Event& event(std::uint32_t index) const { return plan_.events[index]; }

  [[nodiscard]] bool is_pinned(std::uint32_t index) const { return event(index).modifiers.pinned; }

  void find_constraints() {
    const auto note = [&](std::uint32_t index) {
      if (takes_counter(event(index))) constraints_[index] = scheduler_.constraint(event(index));
    };
    for (const Indices& group : events_.written) std::ranges::for_each(group, note);
    std::ranges::for_each(events_.pinned_nearby, note);
    for (const std::uint32_t index : events_.loose) {
      note(index);
      if (constraints_[index]->provides) providers_.push_back(index);
    }
  }

  bool counts_erratum_event() {
    return std::ranges::any_of(constraints_, [&](const auto& entry) {
      const Constraint* constraint = entry.second;
      return constraint->erratum && scheduler_.runs({&constraint, 1}).ok();
    });
  }

  /// Of those that take a counter.
  [[nodiscard]] std::vector<const Constraint*> constraints_of(const Indices& group) const {
    std::vector<const Constraint*> constraints;
    for (const std::uint32_t index : group) {
      if (const auto found = constraints_.find(index); found != constraints_.end())
        constraints.push_back(found->second);
    }
    return constraints;
  }

  [[nodiscard]] Indices counted_events(const Group& group) const {
    Indices indices;
    for (const Member& member : group.members) {
      if (constraints_.contains(member.event)) indices.push_back(member.event);
    }
    return indices;
  }

  /// The order to open events in: companions first, then those that need a pair or a certain register, while
  /// it is still free.
  void sort_for_opening(Indices& group) const {
    std::ranges::sort(group, {}, [&](std::uint32_t index) {
      const Constraint& constraint = *constraints_.at(index);
      return std::tuple(!constraint.provides, !constraint.pair, !constraint.needs_first_register, index);
    });
    group.erase(std::unique(group.begin(), group.end()), group.end());
  }

  [[nodiscard]] Indices repeats_last(Indices group) const {
    defer_repeats(group, [&](std::uint32_t index) { return constraints_.at(index); });
    return group;
  }

  /// One that counts at the same privilege levels, since a top-down event is a share of its leader's count.
  std::uint32_t companion_of(std::uint32_t index) {
    const Constraint* constraint = constraints_[index];
    const Companion& companion = scheduler_.rules()[constraint->needs.value_or(CompanionIndex())];
    for (const std::uint32_t provider : providers_) {
      if (can_share_leader(event(provider).modifiers, event(index).modifiers) &&
          same_levels(event(provider).modifiers, event(index).modifiers) &&
          scheduler_.opens(std::array{constraints_[provider], constraint}).ok()) {
        return provider;
      }
    }
    const Event& needy = event(index);
    const std::uint64_t code = (constraint->code & companion.keep) | companion.code;
    const std::string name = companion.keep == 0 ? std::string(companion.name) : "r" + hex(code).substr(2);
    Event added{.label = name,
                .name = name,
                .pmu = needy.pmu,
                .type = needy.pmu->type,
                .config = {code},
                .modifiers = needy.modifiers,
                .item = plan_.events.back().item + 1,
                .options = needy.options};
    added.modifiers.precise = 0;
    added.modifiers.most_precise = false;
    const auto provider = static_cast<std::uint32_t>(plan_.events.size());
    constraints_[provider] = scheduler_.constraint(added);
    providers_.push_back(provider);
    plan_.events.push_back(std::move(added));
    return provider;
  }

  Indices with_companions(Indices group) {
    for (std::size_t i = 0, count = group.size(); i < count; ++i) {
      if (!constraints_[group[i]]->needs) continue;
      const auto [known, is_new] = companions_.try_emplace(group[i]);
      if (is_new) known->second = companion_of(group[i]);
      group.push_back(known->second);
    }
    sort_for_opening(group);
    return group;
  }

  [[nodiscard]] Member member_for(std::uint32_t index) const {
    if (!constraints_.contains(index)) return {.event = index};
    const std::optional<CompanionIndex> companion = constraints_.at(index)->needs;
    const bool needs_leader = companion && scheduler_.rules()[*companion].leads;
    return {.event = index, .counter = "any", .needs_leader = needs_leader};
  }

  Group& add_group(const Indices& indices, std::string reason) {
    Group& group = groups_.emplace_back(Group{.pmu = events_.pmu, .reason = std::move(reason), .turn = 0});
    for (const std::uint32_t index : indices) group.members.push_back(member_for(index));
    std::vector<Assignment> assignments;
    if (!scheduler_.runs(constraints_of(indices), &assignments).ok()) return group;
    auto assignment = assignments.begin() + std::ssize(pinned_);
    for (Member& member : group.members) {
      if (constraints_.contains(member.event))
        member.counter = scheduler_.rules().counter_name((assignment++)->counter);
    }
    return group;
  }

  [[nodiscard]] bool has_unknown(const Indices& group) const {
    return std::ranges::any_of(constraints_of(group), &Constraint::unknown);
  }

  std::optional<Conflict> conflict_of(const Indices& group,
                                      Scheduler::Companions companions = Scheduler::Companions::required) {
    if (auto conflict = exclusive_conflict(group)) return conflict;
    Indices known = group;
    std::erase_if(known, [&](std::uint32_t index) {
      return !constraints_.contains(index) || constraints_[index]->unknown;
    });
    return explain_conflict(scheduler_, plan_.events, known, constraints_of(known), companions);
  }

  /// A group that is both pinned and exclusive shares the PMU with no other (group_can_go_on).
  [[nodiscard]] std::optional<Conflict> exclusive_conflict(const Indices& group) const {
    const Event& leader = event(group.front());
    const auto starved = [&](std::string_view why) {
      return Conflict{.events = group, .reason = format("{} {}", leader.label, why), .opens = true};
    };
    if (exclusive_holder_)
      return starved(
          format("can't count beside {}, which is pinned and exclusive", event(*exclusive_holder_).label));
    if (!leader.modifiers.pinned || !leader.modifiers.exclusive) return std::nullopt;
    if (has_pinned_) return starved("is pinned and exclusive, but an earlier pinned event has the PMU");
    if (options_.system_wide && scheduler_.has_watchdog())
      return starved("is pinned and exclusive, but the NMI watchdog has the PMU");
    return std::nullopt;
  }

  void add_failing(const Indices& indices, const Conflict& conflict) {
    Group& group = add_group(indices, (conflict.opens ? "no counter is left: " : "") + conflict.reason);
    group.impossible = true;
    group.miscounts = std::ranges::any_of(constraints_of(indices), &Constraint::miscounts);
    group.turn.reset();
    for (Member& member : group.members) member.counter.clear();
  }

  /// The kernel gives counters to pinned groups first, in the order that they were opened.
  Result<void> add_pinned_groups() {
    std::map<std::uint32_t, const Indices*> leaders;  // With the written group that each leads, if any.
    for (const Indices& group : events_.written) leaders[group.front()] = &group;
    for (const Indices& list : {events_.loose, events_.pinned_nearby}) {
      for (const std::uint32_t index : list) leaders[index] = nullptr;
    }
    for (const auto& [leader, written] : leaders) {
      if (!is_pinned(leader)) continue;
      if (written != nullptr) {
        PMUKIT_TRY(add_written(*written));
      } else if (!std::ranges::binary_search(events_.pinned_nearby, leader)) {
        add_pinned(leader);
      } else if (!conflict_of({leader}, Scheduler::Companions::assumed)) {
        pin({leader});
      }
    }
    return {};
  }

  /// Keeps the events' counters from every later group.
  void pin(const Indices& indices) {
    has_pinned_ = true;
    if (event(indices.front()).modifiers.exclusive) exclusive_holder_ = indices.front();
    for (const std::uint32_t index : indices) {
      if (constraints_.contains(index) && scheduler_.pin(constraints_[index])) pinned_.push_back(index);
    }
  }

  void add_pinned(std::uint32_t index) {
    if (std::ranges::count(pinned_, index) > 0) return;  // It is the companion of an earlier event.
    const Indices indices = with_companions({index});
    // There is one slots counter, so all pinned top-down events go under one leader.
    const auto led = std::ranges::find_if(groups_, [&](const Group& group) {
      return !group.impossible && group.members.front().event == indices.front();
    });
    const bool joins = led != groups_.end();
    const Indices added = joins ? Indices{index} : indices;
    if (const auto conflict = conflict_of(added, Scheduler::Companions::assumed)) {
      add_failing(indices, *conflict);
      return;
    }
    if (joins) {
      led->members.push_back(member_for(index));
    } else {
      add_group(indices, "it is pinned").turn.reset();
    }
    pin(added);
  }

  /// The group is known to fit on an empty PMU, but the pinned events may leave it too little.
  Result<void> add_written(const Indices& indices) {
    const auto conflict = scheduler_.rules().exact ? conflict_of(indices) : exclusive_conflict(indices);
    if (conflict && !is_weak(plan_.events, indices)) return refuse_group(*conflict);
    if (conflict) {
      std::ranges::for_each(indices, [&](std::uint32_t index) { add_ungrouped(index); });
      return {};
    }
    Group& group = add_group(indices, "");
    group.written = true;
    if (is_pinned(indices.front())) {
      group.reason = "it is pinned";
      group.turn.reset();
      pin(indices);
    }
    return {};
  }

  /// Plans a member of a weak group as if it stood outside the braces.
  void add_ungrouped(std::uint32_t index) {
    if (!constraints_.contains(index)) {
      groups_.push_back(
          {.pmu = event(index).pmu, .members = {{.event = index}}, .reason = "its weak group was split"});
      return;
    }
    if (constraints_[index]->provides) providers_.push_back(index);
    if (is_pinned(index)) {
      add_pinned(index);
    } else {
      events_.loose.push_back(index);
    }
  }

  /// Gives the event a group of its own, or leaves it to be packed.
  void sort_loose(std::uint32_t index) {
    const Indices alone = with_companions({index});
    if (const auto conflict = conflict_of(alone)) {
      add_failing(alone, *conflict);
    } else if (has_unknown(alone)) {
      add_group(alone, "the counters that it may use are unknown, so it is safe only alone");
    } else if (event(index).modifiers.exclusive) {
      add_group(alone, "it is exclusive");
    } else {
      packable_[index] = false;
    }
  }

  /// The tables' constraints stand in for rules that perf doesn't model, so exact rules overrule them.
  [[nodiscard]] bool table_forbids_grouping(std::string_view constraint) const {
    if (scheduler_.rules().exact) return false;
    if (constraint == "NO_GROUP_EVENTS_NMI" || constraint == "NO_NMI_WATCHDOG")
      return scheduler_.has_watchdog();
    if (constraint == "NO_GROUP_EVENTS_SMT") return scheduler_.has_smt();
    return constraint == "NO_GROUP_EVENTS";
  }

  void add_bundle(const Bundle& bundle, Indices events, BundlePlan& placed) {
    std::erase_if(events, [&](std::uint32_t index) { return !packable_.contains(index); });
    if (events.size() < 2) return;
    const Indices set = with_companions(events);
    if (table_forbids_grouping(bundle.constraint)) {
      placed.split = "its table says " + bundle.constraint;
    } else if (const auto conflict = conflict_of(repeats_last(set))) {
      placed.split = conflict->reason;
    } else if (set.size() > options_.largest_group) {
      placed.split = format("a group may have at most {} events", options_.largest_group);
    } else {
      for (const std::uint32_t index : events) packable_[index] = true;
      sets_.push_back(set);
    }
  }

  std::vector<Indices> pack_sets(PackingCache& cache) {
    for (const auto& [index, bundled] : packable_) {
      if (!bundled) sets_.push_back(with_companions({index}));
    }
    // Numbering the events in opening order makes every ascending set a group that is ready to open.
    Indices all;
    for (const Indices& set : sets_) all.insert(all.end(), set.begin(), set.end());
    sort_for_opening(all);
    std::map<std::uint32_t, std::uint32_t> numbers;
    for (const std::uint32_t index : all) numbers.emplace(index, numbers.size());
    for (Indices& set : sets_) {
      for (std::uint32_t& index : set) index = numbers[index];
    }

    const auto [entry, is_new] = cache.try_emplace({constraints_of(all), sets_});
    if (is_new || !std::ranges::all_of(entry->second, fits_among(entry->first.first))) {
      entry->second = search(entry->first.first);
    }
    std::vector<Indices> groups = entry->second;
    for (Indices& group : groups) {
      for (std::uint32_t& number : group) number = all[number];
    }
    return groups;
  }

  std::function<bool(const EventSet&)> fits_among(Constraints constraints) {
    return [this, constraints, picked = std::vector<const Constraint*>()](const EventSet& set) mutable {
      picked.clear();
      for (const std::uint32_t number : set) picked.push_back(constraints[number]);
      defer_repeats(picked, std::identity());
      return set.size() <= options_.largest_group && scheduler_.fits(picked);
    };
  }

  std::vector<EventSet> search(Constraints constraints) {
    // An event with one counter to choose from is harder to place than one with eight.
    const auto ease = [&](const EventSet& set) {
      int hardness = 0;
      for (const std::uint32_t number : set) {
        const Constraint& constraint = *constraints[number];
        hardness += 8 + 16 / std::popcount(constraint.all_counters()) + (constraint.pair ? 8 : 0) +
                    (constraint.shared_values.empty() ? 0 : 4) + (constraint.erratum ? 2 : 0) -
                    (constraint.all_counters() > kAnyGeneral ? 8 : 0);
      }
      return -hardness;
    };
    std::ranges::stable_sort(sets_, {}, ease);
    return pack(sets_, fits_among(constraints), scheduler_.fewest_groups(constraints));
  }

  /// Each packed group is compared with the packed one before it.
  void explain_splits() {
    const Group* previous = nullptr;
    for (Group& group : groups_) {
      const bool first = &group == &groups_.front();
      if (group.written && group.reason.empty()) {
        if (!first) group.reason = "it is kept as written";
      } else if (group.reason.empty()) {
        if (previous != nullptr) {
          group.reason = reason_for_split(*previous, group);
        } else if (!first) {
          group.reason = groups_.front().written ? "a group in braces takes no other events"
                                                 : "the events before it must be alone";
        }
        previous = &group;
      }
    }
  }

  std::string reason_for_split(const Group& earlier, const Group& later) {
    Indices both = counted_events(earlier);
    for (const std::uint32_t index : counted_events(later)) {
      if (std::ranges::count(both, index) == 0) both.push_back(index);
    }
    if (const auto conflict = conflict_of(both, Scheduler::Companions::assumed)) return conflict->reason;
    return both.size() > options_.largest_group
               ? format("a group may have at most {} events", options_.largest_group)
               : "the search for fewer groups ended at its limit";
  }

  PmuEvents events_;
  const Options& options_;
  Scheduler& scheduler_;
  Plan& plan_;
  std::map<std::uint32_t, const Constraint*> constraints_;
  Indices pinned_;  // In the order of the scheduler's always_on().
  bool has_pinned_ = false;
  std::optional<std::uint32_t> exclusive_holder_;  // A pinned, exclusive leader: no other group gets the PMU.
  Indices providers_;
  std::map<std::uint32_t, std::uint32_t> companions_;
  std::map<std::uint32_t, bool> packable_;  // True once a bundle's set holds the event.
  std::vector<Indices> sets_;
  std::vector<Group> groups_;
};

}  // namespace

std::uint32_t first_event(const Group& group) {
  return std::ranges::min(group.members, {}, &Member::event).event;
}

Result<std::vector<Group>> plan_pmu(PmuEvents events, std::span<const Bundle> bundles, const Options& options,
                                    Scheduler& scheduler, PackingCache& cache, Plan& plan) {
  return PmuPlanner(std::move(events), options, scheduler, plan).run(bundles, cache);
}

}  // namespace pmukit::plan
