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

/// Finds a set of the events that fails, but would fit without any one of them.
class ConflictFinder {
 public:
  ConflictFinder(Scheduler& scheduler, Constraints constraints, bool opens)
      : scheduler_(scheduler), constraints_(constraints), opens_(opens) {}

  Fit check(const Indices& positions) {
    picked_.clear();
    for (const std::uint32_t position : positions) picked_.push_back(constraints_[position]);
    return opens_ ? scheduler_.runs(picked_) : scheduler_.opens(picked_, Scheduler::Companions::assumed);
  }

  Indices find() {
    Indices kept;
    do {
      kept.push_back(static_cast<std::uint32_t>(kept.size()));
    } while (kept.size() < constraints_.size() && check(kept).ok());

    // Two events that clash say more than a full PMU does.
    const std::uint32_t last = kept.back();
    if (!check({last}).ok()) return {last};
    for (std::uint32_t other = 0; other < last; ++other) {
      if (!check({other, last}).ok()) return {other, last};
    }
    for (std::uint32_t spare = last; spare-- > 0;) {
      Indices fewer = kept;
      std::erase(fewer, spare);
      if (!check(fewer).ok()) kept = std::move(fewer);
    }
    return kept;
  }

 private:
  Scheduler& scheduler_;
  Constraints constraints_;
  bool opens_;
  std::vector<const Constraint*> picked_;
};

std::string describe_shortage(const Rules& rules, const std::string& names, Constraints conflicting) {
  CounterMask counters = 0;
  for (const Constraint* constraint : conflicting) {
    counters |=
        constraint->all_counters() | (constraint->pair ? (constraint->counters & kAnyGeneral) << 1 : 0);
  }
  const std::string which = rules.counter_names(counters);
  if (conflicting.size() == 1) return format("{} needs {}", names, which);
  if (std::has_single_bit(counters)) return format("{} both need counter {}", names, which);
  return format("{} compete for {} counters ({}){}", names, std::popcount(counters), which,
                std::ranges::any_of(conflicting, &Constraint::pair) ? ", and some take a pair" : "");
}

std::string_view describe_always_on(const Scheduler& scheduler) {
  if (!scheduler.has_watchdog()) return ", beside the pinned events";
  if (scheduler.always_on().size() == 1) return ", while the NMI watchdog holds a counter";
  return ", beside the NMI watchdog and the pinned events";
}

std::string describe_fault(const Rules& rules, Fit fit, const std::string& names, Constraints conflicting) {
  switch (fit.fault) {
    case Fault::refused:
      return format("{} can't be counted: {}", names, conflicting.front()->refusal);
    case Fault::companion: {
      const Companion& companion = rules[conflicting.front()->needs.value_or(CompanionIndex())];
      return format("{} needs {} {}", names, companion.title,
                    companion.leads ? "as its group's leader" : "earlier in its group");
    }
    case Fault::shared:
      return format("{} need different values in {}", names, rules[fit.shared].title);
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
      return describe_shortage(rules, names, conflicting);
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
  std::vector<const Constraint*> constraints;
  bool has_other_leader = false;  // One that isn't among the known events.
  for (const std::uint32_t index : group) {
    if (takes_counter(events[index]) && events[index].pmu != pmu) continue;
    const Constraint* constraint =
        takes_counter(events[index]) ? scheduler.constraint(events[index]) : nullptr;
    if (constraint == nullptr || constraint->unknown) {
      has_other_leader = has_other_leader || known.empty();
      continue;
    }
    if (constraint->needs && rules[*constraint->needs].leads && has_other_leader) {
      return Conflict{{index},
                      describe_fault(rules, {Fault::companion}, events[index].label, {&constraint, 1})};
    }
    known.push_back(index);
    constraints.push_back(constraint);
  }
  // Even where the counters are left to the kernel, it is known that a missing companion fails.
  if (!rules.exact && scheduler.find_companions(constraints).ok()) return std::nullopt;
  return explain_conflict(scheduler, events, known, constraints);
}

}  // namespace

std::optional<Conflict> explain_conflict(Scheduler& scheduler, std::span<const Event> events,
                                         const Indices& group, Constraints constraints,
                                         Scheduler::Companions companions) {
  Fit fit = scheduler.opens(constraints, companions);
  Conflict conflict{.opens = fit.ok()};
  // POWER9 overlooks a missing companion while it tries other codes, but not when it next schedules the
  // group.
  if (conflict.opens && companions == Scheduler::Companions::required)
    fit = scheduler.find_companions(constraints);
  if (group.empty() || (fit.ok() && scheduler.runs(constraints).ok())) return std::nullopt;

  Indices positions{static_cast<std::uint32_t>(fit.position)};
  if (fit.fault != Fault::refused && fit.fault != Fault::companion) {
    ConflictFinder search(scheduler, constraints, conflict.opens);
    positions = search.find();
    fit = search.check(positions);
  }
  std::vector<const Constraint*> conflicting;
  for (const std::uint32_t position : positions) {
    conflict.events.push_back(group[position]);
    conflicting.push_back(constraints[position]);
  }
  conflict.reason = describe_fault(scheduler.rules(), fit, list_labels(events, conflict.events), conflicting);
  if (conflict.opens && !scheduler.always_on().empty() &&
      (fit.fault == Fault::counters || fit.fault == Fault::shared)) {
    conflict.reason += describe_always_on(scheduler);
  }
  conflict.watchdog =
      conflict.opens && fit.fault != Fault::companion && scheduler.runs_without_watchdog(constraints);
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
  for (CounterMask left = scheduler.constraint(event)->all_counters(); left != 0; left &= left - 1) {
    names.push_back(scheduler.rules().counter_name(static_cast<unsigned>(std::countr_zero(left))));
  }
  return names;
}

}  // namespace pmukit::plan
