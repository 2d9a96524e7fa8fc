// Gives counters to a list of events the way the kernel's drivers do, so that it fails where they fail.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "events/plan/constraint.hpp"
#include "events/plan/plan.hpp"
#include "events/plan/rules.hpp"

namespace pmukit::plan {

using Constraints = std::span<const Constraint* const>;

enum class Fault : std::uint8_t {
  none,
  refused,      // One event is invalid.
  counters,     // There are too few of those that the events may use.
  shared,       // They disagree on a shared register.
  companion,    // One lacks the event that it needs.
  alternative,  // They need another code, which the driver won't look for beside a companion.
  erratum,      // At run time, an SMT erratum leaves half the general counters.
  reserved,     // The rest are to be left free.
};

struct Fit {
  Fault fault = Fault::none;
  std::size_t position = 0;  // For `refused` and `companion`: that of the event at fault.
  SharedIndex shared{};      // For `shared`: the register.

  [[nodiscard]] bool ok() const { return fault == Fault::none; }
};

struct Assignment {
  unsigned counter = 0;
  const Constraint* constraint = nullptr;    // The event's own, or the alternative that was chosen.
  std::vector<RegisterValue> shared_values;  // With the spare registers, where they were taken.
};

/// For one family of PMUs.
class Scheduler {
 public:
  Scheduler(const Rules& rules, const Platform& platform, const Pmu& pmu, const Options& options);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  [[nodiscard]] const Rules& rules() const { return rules_; }
  const Constraint* constraint(const Event& event) { return constraints_.of(platform_, event); }

  enum class Companions : std::uint8_t { required, assumed };
  /// What perf_event_open checks: each prefix of the group, on an empty PMU.
  Fit opens(Constraints group, Companions companions = Companions::required);
  /// Whether all can be on the PMU at once, beside those that are always on. If so, fills `assignments`: one
  /// for each pinned event, and then one for each of these.
  Fit runs(Constraints events, std::vector<Assignment>* assignments = nullptr);
  /// Whether each event has the companion that it needs.
  [[nodiscard]] Fit find_companions(Constraints events) const;
  /// Both opens and runs; quick to say no.
  bool fits(Constraints group);

  /// No packing of these distinct events has fewer groups.
  [[nodiscard]] std::size_t fewest_groups(Constraints events) const;

  /// What holds counters all the time: the watchdog, then pinned events.
  [[nodiscard]] const std::vector<const Constraint*>& always_on() const { return always_on_; }
  [[nodiscard]] bool has_watchdog() const { return watchdog_; }
  /// Whether the events would run if it weren't for the watchdog.
  bool runs_without_watchdog(Constraints events);
  [[nodiscard]] bool has_smt() const { return smt_; }
  /// Keeps a counter for the event from now on. False if too little is known of the PMU to keep a counter for
  /// it.
  bool pin(const Constraint* constraint);
  /// The sibling thread will count an erratum event, which costs this one half its counters too.
  void expect_erratum() { halved_ = smt_; }
  void reset();

 private:
  struct Budget {
    unsigned general = kFirstFixed;
    Fault beyond = Fault::counters;
  };
  [[nodiscard]] Budget run_time_budget(Constraints events) const;
  Fit schedule(std::vector<const Constraint*>& events, Budget budget, Companions companions);
  bool try_alternatives(Constraints events, Budget budget);
  Fit allocate(Constraints events, Budget budget);
  Fit assign_shared_registers(Constraints events);

  const Rules& rules_;
  const Platform& platform_;
  unsigned general_;
  ConstraintTable constraints_;
  Constraint any_general_{.counters =
                              (CounterMask{1} << general_) - 1};  // Stands for an unknown pinned event.
  unsigned leave_free_ = 0;
  bool smt_;
  bool watchdog_ = false;
  bool halved_ = false;
  std::vector<const Constraint*> always_on_;

  // Scratch, kept so that the search allocates nothing. The last two are what `allocate` last decided.
  std::vector<const Constraint*> opened_, trial_, chosen_;
  std::vector<std::uint32_t> order_;
  std::vector<unsigned> counters_;
  std::vector<RegisterValue> shared_values_;
};

/// One scheduler for each family of PMUs.
class Schedulers {
 public:
  Schedulers(const Platform& platform, const Options& options) : platform_(platform), options_(options) {}
  /// With nothing always on but the watchdog.
  Result<Scheduler*> of(const Pmu& pmu);
  [[nodiscard]] const Platform& platform() const { return platform_; }

 private:
  const Platform& platform_;
  const Options& options_;
  std::map<std::string, std::unique_ptr<Scheduler>> families_;
};

}  // namespace pmukit::plan
