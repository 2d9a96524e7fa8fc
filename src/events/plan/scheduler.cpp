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
std::optional<unsigned> pick_counter(const Demand& demand, CounterMask used) {
  CounterMask open = demand.counters & ~used;
  if ((open & ~kAnyGeneral) != 0) {
    open &= ~kAnyGeneral;
  } else if (demand.pair) {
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
      demands_(rules_, {(CounterMask{1} << general_) - 1, !options.system_wide, options.obey_tables,
                        options.data_source}),
      smt_(options.smt ? *options.smt : platform.machine().settings().smt) {
  if (pmu.kind != PmuKind::core) return;
  leave_free_ = options.leave_free;
  watchdog_ =
      rules_.watchdog && (options.watchdog ? *options.watchdog : platform.machine().settings().nmi_watchdog);
  // Where only the tables give counters, assume the worst: that it holds the first, which most events can
  // use.
  if (watchdog_) residents_.push_back(demands_.of({*rules_.watchdog}, rules_.general ? kAnyGeneral : 1));
}

void Scheduler::reset() {
  residents_.resize(watchdog_ ? 1 : 0);
  halved_ = false;
}

bool Scheduler::pin(const Demand* demand) {
  if (demand->unknown) demand = &any_general_;
  if ((demand == &any_general_ && !rules_.general) || !runs({&demand, 1}).ok()) return false;
  residents_.push_back(demand);
  return true;
}

Verdict Scheduler::claim_registers(Lineup events) {
  claims_.clear();
  std::array<std::uint64_t, kMostSharedRegisters> values;  // Only those in `held` are ever read.
  std::uint32_t held = 0;
  const auto admits = [&](std::uint8_t index, std::uint64_t value) {
    return (held >> index & 1) == 0 || values[index] == value;
  };
  for (const Demand* demand : events) {
    for (Claim claim : demand->claims) {
      if (!admits(claim.shared, claim.value)) {
        const auto spare = rules_.shared[claim.shared].spare;
        if (!spare || (claim.value & ~rules_.shared[*spare].valid) != 0 || !admits(*spare, claim.value)) {
          return {Fault::shared, claim.shared};
        }
        claim.shared = *spare;
      }
      held |= 1U << claim.shared;
      values[claim.shared] = claim.value;
      claims_.push_back(claim);
    }
  }
  return {};
}

/// Greedy, as in perf_assign_events: fewest allowed counters first, and ties in list order.
Verdict Scheduler::allocate(Lineup events, Budget budget) {
  if (events.size() > kMostCounters) return {Fault::counters};
  if (const Verdict verdict = claim_registers(events); !verdict.ok()) return verdict;

  order_.clear();
  for (std::uint32_t i = 0; i < events.size(); ++i) {
    order_.push_back((rules_.in_order ? 0 : weight(events[i]->counters)) << 8 | i);
  }
  std::ranges::sort(order_);
  counters_.resize(events.size());
  CounterMask used = 0;
  for (const std::uint32_t key : order_) {
    const Demand& demand = *events[key & 0xff];
    const auto counter = pick_counter(demand, used);
    if (!counter) return {Fault::counters};
    used |= CounterMask{demand.pair && *counter < kFirstFixed ? 3U : 1U} << *counter;
    counters_[key & 0xff] = *counter;
  }
  return {weight(used & kAnyGeneral) > budget.general ? budget.beyond : Fault::none};
}

Verdict Scheduler::find_companions(Lineup events) const {
  for (std::size_t i = 0; i < events.size(); ++i) {
    const auto needs = events[i]->needs;
    if (!needs) continue;
    const Lineup candidates = events.first(rules_.companions[*needs].leads ? 1 : events.size());
    if (std::ranges::find(candidates, needs, &Demand::provides) == candidates.end())
      return {Fault::companion, i};
  }
  return {};
}

/// Extends `chosen_` to all events, by the first choice of codes that fits (power_check_constraints).
bool Scheduler::try_alternatives(Lineup events, Budget budget) {
  if (chosen_.size() == events.size()) return true;
  const Demand* next = events[chosen_.size()];
  for (std::size_t choice = 0; choice <= next->alternatives.size(); ++choice) {
    chosen_.push_back(choice == 0 ? next : next->alternatives[choice - 1]);
    if (allocate(chosen_, budget).ok() && try_alternatives(events, budget)) return true;
    chosen_.pop_back();
  }
  return false;
}

Verdict Scheduler::schedule(std::vector<const Demand*>& events, Budget budget, Companions companions) {
  const Verdict verdict = allocate(events, budget);
  if (verdict.ok()) return companions == Companions::required ? find_companions(events) : verdict;
  if (events.size() > general_ + rules_.fixed.size() ||
      std::ranges::all_of(events, [](const Demand* demand) { return demand->alternatives.empty(); })) {
    return verdict;
  }
  chosen_.clear();
  if (!try_alternatives(events, budget)) return verdict;
  // The driver's search treats "is the companion" as one more value on which events must agree.
  if (std::ranges::any_of(events, [](const Demand* demand) { return demand->needs.has_value(); }) &&
      std::ranges::any_of(events, [](const Demand* demand) { return demand->provides.has_value(); })) {
    return {Fault::alternative};
  }
  events = chosen_;
  return {};
}

Verdict Scheduler::opens(Lineup group, Companions companions) {
  opened_.clear();
  for (const Demand* demand : group) {
    if (!demand->refusal.empty()) return {Fault::refused, opened_.size()};
    opened_.push_back(demand);
    trial_ = opened_;
    if (const Verdict verdict = schedule(trial_, {}, companions); !verdict.ok()) return verdict;
    opened_.back() = trial_.back();  // An event keeps the code that it was given when it was opened.
  }
  return {};
}

Scheduler::Budget Scheduler::run_time_budget(Lineup events) const {
  // Where only the tables give counters, the PMU has at least those that these events list.
  unsigned general = general_;
  if (!rules_.general) {
    CounterMask listed = 0;
    for (const Demand* demand : events) listed |= demand->counters;
    general = weight(listed);
  }
  const unsigned usable = general - std::min(leave_free_, general);
  const bool halved = halved_ || (smt_ && std::ranges::any_of(events, &Demand::erratum));
  if (halved && general / 2 < usable) return {general / 2, Fault::erratum};
  return {usable, Fault::reserved};
}

Verdict Scheduler::runs(Lineup events, std::vector<Seat>* seats) {
  trial_ = residents_;
  trial_.insert(trial_.end(), events.begin(), events.end());
  const Verdict verdict = schedule(trial_, run_time_budget(trial_), Companions::assumed);
  if (!verdict.ok() || seats == nullptr) return verdict;

  seats->clear();
  auto claim = claims_.begin();
  for (std::size_t i = 0; i < trial_.size(); ++i) {
    const auto end = claim + std::ssize(trial_[i]->claims);
    if (i > 0 || !watchdog_) seats->push_back({counters_[i], trial_[i], {claim, end}});
    claim = end;
  }
  return verdict;
}

bool Scheduler::runs_without_watchdog(Lineup events) {
  trial_.assign(residents_.begin() + (watchdog_ ? 1 : 0), residents_.end());
  trial_.insert(trial_.end(), events.begin(), events.end());
  return schedule(trial_, run_time_budget(trial_), Companions::assumed).ok();
}

bool Scheduler::fits(Lineup group) {
  unsigned general_only = 0;
  for (const Demand* demand : group) general_only += demand->reach() <= kAnyGeneral ? 1U : 0U;
  return general_only <= general_ && runs(group).ok() && opens(group).ok();
}

/// For each set of counters: the events that can go nowhere else, over the room that one group has there.
std::size_t Scheduler::fewest_groups(Lineup events) const {
  std::vector<CounterMask> sets{0};
  for (const Lineup list : {events, Lineup(residents_)}) {
    for (const Demand* demand : list) {
      sets.front() |= demand->reach();
      if (std::find(sets.begin() + 1, sets.end(), demand->reach()) == sets.end())
        sets.push_back(demand->reach());
    }
  }
  std::size_t fewest = 1;
  for (const CounterMask set : sets) {
    const auto confined = [&](const Demand* demand) { return (demand->reach() & ~set) == 0; };
    const unsigned general =
        std::min(weight(set & kAnyGeneral), halved_ ? general_ / 2 : general_ - leave_free_);
    const auto room = general + weight(set & ~kAnyGeneral) - std::ranges::count_if(residents_, confined);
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
