#include "events/plan/scheduler.hpp"

#include <algorithm>
#include <bit>

#include "events/machine/core_counters.hpp"

namespace pmukit::plan {
namespace {

constexpr std::size_t kMostCounters = 64;

struct LoadedRules {
  LoadedRules(const Platform& platform, const Pmu& pmu) : rules(load_rules(platform, pmu)) {}
  Result<Rules> rules;
};

unsigned count_general(const Rules& rules, const Platform& platform, const Pmu& pmu, const Options& options) {
  std::optional<unsigned> count;
  if (pmu.kind == PmuKind::core) {
    count = options.counters ? options.counters : live_general_counters(platform.machine(), pmu);
  }
  return std::min(count.value_or(rules.general.value_or(kFirstFixed)), kFirstFixed);
}

unsigned weight(CounterMask counters) { return static_cast<unsigned>(std::popcount(counters)); }

/// A fixed counter if one is free, else the lowest general one (__perf_sched_find_counter).
std::optional<unsigned> pick_counter(const Constraint& constraint, CounterMask used) {
  CounterMask open = constraint.counters & ~used;
  if ((open & ~kAnyGeneral) != 0) {
    open &= ~kAnyGeneral;
  } else if (constraint.pair) {
    open &= ~(used >> 1);
  }
  if (open == 0) return std::nullopt;
  return static_cast<unsigned>(std::countr_zero(open));
}

}  // namespace

Scheduler::Scheduler(const Rules& rules, const Platform& platform, const Pmu& pmu, const Options& options)
    : rules_(rules),
      platform_(platform),
      general_(count_general(rules_, platform, pmu, options)),
      constraints_(rules_, {(CounterMask{1} << general_) - 1, !options.system_wide, options.obey_tables,
                            options.data_source}),
      smt_(options.smt ? *options.smt : platform.machine().settings().smt) {
  if (pmu.kind != PmuKind::core) return;
  leave_free_ = options.leave_free;
  watchdog_ =
      rules_.watchdog && (options.watchdog ? *options.watchdog : platform.machine().settings().nmi_watchdog);
  // Where only the tables give counters, assume the worst: that it holds the first, which most events can
  // use.
  if (watchdog_) always_on_.push_back(constraints_.of({*rules_.watchdog}, rules_.general ? kAnyGeneral : 1));
}

void Scheduler::reset() {
  always_on_.resize(watchdog_ ? 1 : 0);
  halved_ = false;
}

bool Scheduler::pin(const Constraint* constraint) {
  if (constraint->unknown) constraint = &any_general_;
  if ((constraint == &any_general_ && !rules_.general) || !runs({&constraint, 1}).ok()) return false;
  always_on_.push_back(constraint);
  return true;
}

Fit Scheduler::assign_shared_registers(Constraints events) {
  shared_values_.clear();
  const auto admits = [&](SharedIndex index, std::uint64_t value) {
    const auto held = std::ranges::find(shared_values_, index, &RegisterValue::shared);
    return held == shared_values_.end() || held->value == value;
  };
  for (const Constraint* constraint : events) {
    for (RegisterValue shared_value : constraint->shared_values) {
      const SharedIndex own = shared_value.shared;
      for (std::size_t tried = 1; !admits(shared_value.shared, shared_value.value); ++tried) {
        const auto spare = rules_[shared_value.shared].spare;
        if (!spare || tried == rules_.shared.size() || (shared_value.value & ~rules_[*spare].valid) != 0)
          return {.fault = Fault::shared, .shared = own};
        shared_value.shared = *spare;
      }
      shared_values_.push_back(shared_value);
    }
  }
  return {};
}

/// Greedy, as in perf_assign_events: fewest allowed counters first, and ties in list order.
Fit Scheduler::allocate(Constraints events, Budget budget) {
  if (events.size() > kMostCounters) return {Fault::counters};
  if (const Fit fit = assign_shared_registers(events); !fit.ok()) return fit;

  order_.clear();
  for (std::uint32_t i = 0; i < events.size(); ++i) {
    order_.push_back((rules_.in_order ? 0 : weight(events[i]->counters)) << 8 | i);
  }
  std::ranges::sort(order_);
  counters_.resize(events.size());
  CounterMask used = 0;
  for (const std::uint32_t key : order_) {
    const Constraint& constraint = *events[key & 0xff];
    const auto counter = pick_counter(constraint, used);
    if (!counter) return {Fault::counters};
    used |= CounterMask{constraint.pair && *counter < kFirstFixed ? 3U : 1U} << *counter;
    counters_[key & 0xff] = *counter;
  }
  return {weight(used & kAnyGeneral) > budget.general ? budget.beyond : Fault::none};
}

Fit Scheduler::find_companions(Constraints events) const {
  for (std::size_t i = 0; i < events.size(); ++i) {
    const auto needs = events[i]->needs;
    if (!needs) continue;
    const Constraints candidates = events.first(rules_[*needs].leads ? 1 : events.size());
    if (std::ranges::find(candidates, needs, &Constraint::provides) == candidates.end())
      return {Fault::companion, i};
  }
  return {};
}

/// Extends `chosen_` to all events, by the first choice of codes that fits (power_check_constraints).
bool Scheduler::try_alternatives(Constraints events, Budget budget) {
  if (chosen_.size() == events.size()) return true;
  const Constraint* next = events[chosen_.size()];
  for (std::size_t choice = 0; choice <= next->alternatives.size(); ++choice) {
    chosen_.push_back(choice == 0 ? next : next->alternatives[choice - 1]);
    if (allocate(chosen_, budget).ok() && try_alternatives(events, budget)) return true;
    chosen_.pop_back();
  }
  return false;
}

Fit Scheduler::schedule(std::vector<const Constraint*>& events, Budget budget, Companions companions) {
  const Fit fit = allocate(events, budget);
  if (fit.ok()) return companions == Companions::required ? find_companions(events) : fit;
  if (events.size() > general_ + rules_.fixed.size() ||
      std::ranges::all_of(events,
                          [](const Constraint* constraint) { return constraint->alternatives.empty(); })) {
    return fit;
  }
  chosen_.clear();
  if (!try_alternatives(events, budget)) return fit;
  // The driver's search treats "is the companion" as one more value on which events must agree.
  if (std::ranges::any_of(events,
                          [](const Constraint* constraint) { return constraint->needs.has_value(); }) &&
      std::ranges::any_of(events,
                          [](const Constraint* constraint) { return constraint->provides.has_value(); })) {
    return {Fault::alternative};
  }
  events = chosen_;
  return {};
}

Fit Scheduler::opens(Constraints group, Companions companions) {
  opened_.clear();
  for (const Constraint* constraint : group) {
    if (!constraint->refusal.empty()) return {Fault::refused, opened_.size()};
    opened_.push_back(constraint);
    trial_ = opened_;
    if (const Fit fit = schedule(trial_, {}, companions); !fit.ok()) return fit;
    opened_.back() = trial_.back();  // An event keeps the code that it was given when it was opened.
  }
  return {};
}

Scheduler::Budget Scheduler::run_time_budget(Constraints events) const {
  // Where only the tables give counters, the PMU has at least those that these events list.
  unsigned general = general_;
  if (!rules_.general) {
    CounterMask listed = 0;
    for (const Constraint* constraint : events) listed |= constraint->counters;
    general = weight(listed);
  }
  const unsigned usable = general - std::min(leave_free_, general);
  const bool halved = halved_ || (smt_ && std::ranges::any_of(events, &Constraint::erratum));
  if (halved && general / 2 < usable) return {general / 2, Fault::erratum};
  return {usable, Fault::reserved};
}

Fit Scheduler::runs(Constraints events, std::vector<Assignment>* assignments) {
  trial_ = always_on_;
  trial_.insert(trial_.end(), events.begin(), events.end());
  const Fit fit = schedule(trial_, run_time_budget(trial_), Companions::assumed);
  if (!fit.ok() || assignments == nullptr) return fit;

  assignments->clear();
  auto shared_value = shared_values_.begin();
  for (std::size_t i = 0; i < trial_.size(); ++i) {
    const auto end = shared_value + std::ssize(trial_[i]->shared_values);
    if (i > 0 || !watchdog_) assignments->push_back({counters_[i], trial_[i], {shared_value, end}});
    shared_value = end;
  }
  return fit;
}

bool Scheduler::runs_without_watchdog(Constraints events) {
  trial_.assign(always_on_.begin() + (watchdog_ ? 1 : 0), always_on_.end());
  trial_.insert(trial_.end(), events.begin(), events.end());
  return schedule(trial_, run_time_budget(trial_), Companions::assumed).ok();
}

bool Scheduler::fits(Constraints group) {
  unsigned general_only = 0;
  for (const Constraint* constraint : group)
    general_only += constraint->all_counters() <= kAnyGeneral ? 1U : 0U;
  return general_only <= general_ && runs(group).ok() && opens(group).ok();
}

/// For each set of counters: the events that can go nowhere else, over the room that one group has there.
std::size_t Scheduler::fewest_groups(Constraints events) const {
  std::vector<CounterMask> sets{0};
  for (const Constraints list : {events, Constraints(always_on_)}) {
    for (const Constraint* constraint : list) {
      sets.front() |= constraint->all_counters();
      if (std::find(sets.begin() + 1, sets.end(), constraint->all_counters()) == sets.end())
        sets.push_back(constraint->all_counters());
    }
  }
  std::size_t fewest = 1;
  for (const CounterMask set : sets) {
    const auto confined = [&](const Constraint* constraint) {
      return (constraint->all_counters() & ~set) == 0;
    };
    const unsigned general =
        std::min(weight(set & kAnyGeneral), halved_ ? general_ / 2 : general_ - leave_free_);
    const auto room = general + weight(set & ~kAnyGeneral) - std::ranges::count_if(always_on_, confined);
    if (room <= 0) continue;
    fewest = std::max(fewest,
                      static_cast<std::size_t>((std::ranges::count_if(events, confined) + room - 1) / room));
  }
  return fewest;
}

Result<Scheduler*> Schedulers::of(const Pmu& pmu) {
  std::unique_ptr<Scheduler>& scheduler = families_[pmu.kind == PmuKind::core ? pmu.name : pmu.family];
  if (!scheduler) {
    const Result<Rules>& rules = platform_.derived<LoadedRules>(pmu).rules;
    if (!rules) return fail(rules.error());
    scheduler = std::make_unique<Scheduler>(*rules, platform_, pmu, options_);
  }
  scheduler->reset();
  return scheduler.get();
}

}  // namespace pmukit::plan
