#include "events/plan/conflict.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/plan/breakpoints.hpp"

namespace pmukit::plan {
namespace {

/// A group read has three words of header and at least one for each event, in at most 16 KiB.
constexpr std::size_t kMostEventsInRead = 16 * 1024 / 8 - 3;

/// "a, b and c"
std::string list_labels(std::span<const Event> events, const Indices& indices) {
  std::string text;
  for (std::size_t i = 0; i < indices.size(); ++i) {
    if (i > 0) text += i + 1 == indices.size() ? " and " : ", ";
    text += events[indices[i]].label;
  }
  return text;
}

/// Shrinks a failing lineup to one that fails and has no event to spare.
class Culprits {
 public:
  Culprits(Scheduler& scheduler, Lineup demands, bool opens)
      : scheduler_(scheduler), demands_(demands), opens_(opens) {}

  Verdict judge(const Indices& positions) {
    picked_.clear();
    for (const std::uint32_t position : positions) picked_.push_back(demands_[position]);
    return opens_ ? scheduler_.runs(picked_) : scheduler_.opens(picked_, Scheduler::Companions::assumed);
  }

  Indices find() {
    Indices kept;
    do {
      kept.push_back(static_cast<std::uint32_t>(kept.size()));
    } while (kept.size() < demands_.size() && judge(kept).ok());

    // Two events that clash say more than a full PMU does.
    const std::uint32_t last = kept.back();
    if (!judge({last}).ok()) return {last};
    for (std::uint32_t other = 0; other < last; ++other) {
      if (!judge({other, last}).ok()) return {other, last};
    }
    for (std::uint32_t spare = last; spare-- > 0;) {
      Indices fewer = kept;
      std::erase(fewer, spare);
      if (!judge(fewer).ok()) kept = std::move(fewer);
    }
    return kept;
  }

 private:
  Scheduler& scheduler_;
  Lineup demands_;
  bool opens_;
  std::vector<const Demand*> picked_;
};

std::string describe_shortage(const Rules& rules, const std::string& names, Lineup culprits) {
  CounterMask counters = 0;
  for (const Demand* demand : culprits) {
    counters |= demand->reach() | (demand->pair ? (demand->counters & kAnyGeneral) << 1 : 0);
  }
  const std::string which = rules.counter_names(counters);
  if (culprits.size() == 1) return format("{} needs {}", names, which);
  if (std::has_single_bit(counters)) return format("{} both need counter {}", names, which);
  return format("{} compete for {} counters ({}){}", names, std::popcount(counters), which,
                std::ranges::any_of(culprits, &Demand::pair) ? ", and some take a pair" : "");
}

std::string_view describe_residents(const Scheduler& scheduler) {
  if (!scheduler.has_watchdog()) return ", beside the pinned events";
  if (scheduler.residents().size() == 1) return ", while the NMI watchdog holds a counter";
  return ", beside the NMI watchdog and the pinned events";
}

std::string describe_fault(const Rules& rules, Verdict verdict, const std::string& names, Lineup culprits) {
  switch (verdict.fault) {
    case Fault::refused:
      return format("{} can't be counted: {}", names, culprits.front()->refusal);
    case Fault::companion: {
      const Companion& companion = rules.companions[culprits.front()->needs.value_or(0)];
      return format("{} needs {} {}", names, companion.title,
                    companion.leads ? "as its group's leader" : "earlier in its group");
    }
    case Fault::shared:
      return format("{} need different values in {}", names, rules.shared[verdict.which].title);
    case Fault::alternative:
      return format("{} fit only by an alternative code, which the driver won't use beside {}", names,
                    rules.companions.front().title);
    case Fault::erratum:
      return format(
          "{} need more than half the general counters, which is all that the SMT erratum of events "
          "0xd0 to 0xd3 leaves",
          names);
    case Fault::reserved:
      return format("{} would take general counters that are to be left free", names);
    default:
      return describe_shortage(rules, names, culprits);
  }
}

/// Core types, or boxes of one family, are separate PMUs that one pair of braces may stand for.
std::optional<Conflict> mixes_pmus(std::span<const Event> events, const Indices& group) {
  std::optional<std::uint32_t> first;
  for (const std::uint32_t index : group) {
    if (!takes_counter(events[index])) continue;
    if (!first) first = index;
    const Pmu& a = *events[*first].pmu;
    const Pmu& b = *events[index].pmu;
    if (a.kind == b.kind && (a.kind == PmuKind::core || a.family == b.family)) continue;
    const Indices both{*first, index};
    return Conflict{both,
                    format("{} are on different PMUs, {} and {}", list_labels(events, both), a.name, b.name)};
  }
  return std::nullopt;
}

/// A letter after the braces reaches every member, and then stands for the leader's.
std::optional<Conflict> pins_member(std::span<const Event> events, const Indices& group) {
  for (const std::uint32_t index : group) {
    const Modifiers& leader = events[group.front()].modifiers;
    const Modifiers& own = events[index].modifiers;
    if ((own.pinned && !leader.pinned) || (own.exclusive && !leader.exclusive)) {
      return Conflict{{index},
                      format("{} is {}, which only a group's leader may be", events[index].label,
                             own.pinned && !leader.pinned ? "pinned" : "exclusive")};
    }
  }
  return std::nullopt;
}

std::optional<Conflict> exceeds_software_limits(const Platform& platform, std::span<const Event> events,
                                                const Indices& group, const Options& options) {
  Indices breakpoints;
  std::size_t software = 0;
  for (const std::uint32_t index : group) {
    if (!takes_counter(events[index]) && ++software > kMostEventsInRead) {
      return Conflict{group,
                      format("one read of a group returns at most 16 KiB, or {} events", kMostEventsInRead)};
    }
    if (events[index].kind != EventKind::breakpoint) continue;
    breakpoints.push_back(index);
    if (breakpoints.size() <= options.breakpoint_slots || !knows_breakpoint_slots(platform)) continue;
    return Conflict{breakpoints, format("{} compete for {} breakpoint slots",
                                        list_labels(events, breakpoints), options.breakpoint_slots)};
  }
  return std::nullopt;
}

std::optional<Conflict> check_on_pmu(Scheduler& scheduler, std::span<const Event> events,
                                     const Indices& group, const Pmu* pmu) {
  const Rules& rules = scheduler.rules();
  if (rules.unlimited) return std::nullopt;
  Indices known;
  std::vector<const Demand*> demands;
  bool has_other_leader = false;  // One that isn't among the known events.
  for (const std::uint32_t index : group) {
    if (takes_counter(events[index]) && events[index].pmu != pmu) continue;
    const Demand* demand = takes_counter(events[index]) ? scheduler.demand(events[index]) : nullptr;
    if (demand == nullptr || demand->unknown) {
      has_other_leader = has_other_leader || known.empty();
      continue;
    }
    if (demand->needs && rules.companions[*demand->needs].leads && has_other_leader) {
      return Conflict{{index}, describe_fault(rules, {Fault::companion}, events[index].label, {&demand, 1})};
    }
    known.push_back(index);
    demands.push_back(demand);
  }
  // Even where the counters are left to the kernel, it is known that a missing companion fails.
  if (!rules.exact && scheduler.find_companions(demands).ok()) return std::nullopt;
  return explain_conflict(scheduler, events, known, demands);
}

}  // namespace

std::optional<Conflict> explain_conflict(Scheduler& scheduler, std::span<const Event> events,
                                         const Indices& group, Lineup demands,
                                         Scheduler::Companions companions) {
  Verdict verdict = scheduler.opens(demands, companions);
  Conflict conflict{.opens = verdict.ok()};
  // POWER9 overlooks a missing companion while it tries other codes, but not when it next schedules the
  // group.
  if (conflict.opens && companions == Scheduler::Companions::required)
    verdict = scheduler.find_companions(demands);
  if (group.empty() || (verdict.ok() && scheduler.runs(demands).ok())) return std::nullopt;

  Indices positions{static_cast<std::uint32_t>(verdict.which)};
  if (verdict.fault != Fault::refused && verdict.fault != Fault::companion) {
    Culprits search(scheduler, demands, conflict.opens);
    positions = search.find();
    verdict = search.judge(positions);
  }
  std::vector<const Demand*> culprits;
  for (const std::uint32_t position : positions) {
    conflict.events.push_back(group[position]);
    culprits.push_back(demands[position]);
  }
  conflict.reason =
      describe_fault(scheduler.rules(), verdict, list_labels(events, conflict.events), culprits);
  if (conflict.opens && !scheduler.residents().empty() &&
      (verdict.fault == Fault::counters || verdict.fault == Fault::shared)) {
    conflict.reason += describe_residents(scheduler);
  }
  conflict.watchdog =
      conflict.opens && verdict.fault != Fault::companion && scheduler.runs_without_watchdog(demands);
  return conflict;
}

Result<std::optional<Conflict>> check_written(Schedulers& schedulers, std::span<const Event> events,
                                              const Indices& group, const Options& options) {
  if (auto conflict = mixes_pmus(events, group)) return conflict;
  if (auto conflict = pins_member(events, group)) return conflict;
  if (auto conflict = exceeds_software_limits(schedulers.platform(), events, group, options)) return conflict;
  std::vector<const Pmu*> checked;
  for (const std::uint32_t index : group) {
    const Pmu* pmu = events[index].pmu;
    if (!takes_counter(events[index]) || std::ranges::count(checked, pmu) > 0) continue;
    checked.push_back(pmu);
    if (auto conflict = check_on_pmu(*PMUKIT_TRY(schedulers.of(*pmu)), events, group, pmu)) return conflict;
  }
  return std::optional<Conflict>();
}

bool is_weak(std::span<const Event> events, const Indices& group) {
  return std::ranges::any_of(group, [&](std::uint32_t index) { return events[index].modifiers.weak_group; });
}

Failure refuse_group(const Conflict& conflict) {
  std::string remedy = "drop the braces, or add :W after them to let the group be split";
  if (conflict.watchdog) remedy += ", or free the counter with `sysctl kernel.nmi_watchdog=0`";
  return fail(ErrorKind::conflict, "the group can't fit: " + conflict.reason, std::move(remedy));
}

Result<std::optional<Conflict>> find_conflict(const Platform& platform, std::span<const Event> events,
                                              const Options& options) {
  Indices group(events.size());
  std::iota(group.begin(), group.end(), 0);
  Schedulers schedulers(platform, options);
  return check_written(schedulers, events, group, options);
}

Result<std::vector<std::string>> allowed_counters(const Platform& platform, const Event& event,
                                                  const Options& options) {
  std::vector<std::string> names;
  if (!takes_counter(event)) return names;
  Schedulers schedulers(platform, options);
  Scheduler& scheduler = *PMUKIT_TRY(schedulers.of(*event.pmu));
  for (CounterMask left = scheduler.demand(event)->reach(); left != 0; left &= left - 1) {
    names.push_back(scheduler.rules().counter_name(static_cast<unsigned>(std::countr_zero(left))));
  }
  return names;
}

}  // namespace pmukit::plan
