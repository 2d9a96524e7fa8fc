// Gives counters to a list of events the way the kernel's drivers do, so that it fails where they fail.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "events/plan/demand.hpp"
#include "events/plan/plan.hpp"
#include "events/plan/rules.hpp"

namespace pmukit::plan {

using Lineup = std::span<const Demand* const>;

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

struct Verdict {
  Fault fault = Fault::none;
  std::size_t which = 0;  // The shared register; or, for `refused` and `companion`, the event's position.

  [[nodiscard]] bool ok() const { return fault == Fault::none; }
};

struct Seat {
  unsigned counter = 0;
  const Demand* demand = nullptr;  // The event's own, or the alternative that was chosen.
  std::vector<Claim> claims;       // With the spare registers, where they were taken.
};

/// For one family of PMUs.
class Scheduler {
 public:
  Scheduler(const Rules& rules, const Platform& platform, const Pmu& pmu, const Options& options);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  [[nodiscard]] const Rules& rules() const { return rules_; }
  const Demand* demand(const Event& event) { return demands_.of(platform_, event); }

  enum class Companions : std::uint8_t { required, assumed };
  /// What perf_event_open checks: each prefix of the group, on an empty PMU.
  Verdict opens(Lineup group, Companions companions = Companions::required);
  /// Whether all can be on the PMU at once, beside its residents. If so, fills `seats`: one for each pinned
  /// event, and then one for each of these.
  Verdict runs(Lineup events, std::vector<Seat>* seats = nullptr);
  /// Whether each event has the companion that it needs.
  [[nodiscard]] Verdict find_companions(Lineup events) const;
  /// Both opens and runs; quick to say no.
  bool fits(Lineup group);

  /// No packing of these distinct events has fewer groups.
  [[nodiscard]] std::size_t fewest_groups(Lineup events) const;

  /// What holds counters all the time: the watchdog, then pinned events.
  [[nodiscard]] const std::vector<const Demand*>& residents() const { return residents_; }
  [[nodiscard]] bool has_watchdog() const { return watchdog_; }
  /// Whether the events would run if it weren't for the watchdog.
  bool runs_without_watchdog(Lineup events);
  [[nodiscard]] bool has_smt() const { return smt_; }
  /// Makes the event a resident. False if too little is known of the PMU to keep a counter for it.
  bool pin(const Demand* demand);
  /// The sibling thread will count an erratum event, which costs this one half its counters too.
  void expect_erratum() { halved_ = smt_; }
  void reset();

 private:
  struct Budget {
    unsigned general = kFirstFixed;
    Fault beyond = Fault::counters;
  };
  [[nodiscard]] Budget run_time_budget(Lineup events) const;
  Verdict schedule(std::vector<const Demand*>& events, Budget budget, Companions companions);
  bool try_alternatives(Lineup events, Budget budget);
  Verdict allocate(Lineup events, Budget budget);
  Verdict claim_registers(Lineup events);

  const Rules& rules_;
  const Platform& platform_;
  unsigned general_;
  DemandTable demands_;
  Demand any_general_{.counters = (CounterMask{1} << general_) - 1};  // Stands for an unknown pinned event.
  unsigned leave_free_ = 0;
  bool smt_;
  bool watchdog_ = false;
  bool halved_ = false;
  std::vector<const Demand*> residents_;

  // Scratch, kept so that the search allocates nothing. The last two are what `allocate` last decided.
  std::vector<const Demand*> opened_, trial_, chosen_;
  std::vector<std::uint32_t> order_;
  std::vector<unsigned> counters_;
  std::vector<Claim> claims_;
};

/// One scheduler for each family of PMUs.
class Schedulers {
 public:
  Schedulers(const Platform& platform, const Options& options) : platform_(platform), options_(options) {}
  /// With no resident but the watchdog.
  Result<Scheduler*> of(const Pmu& pmu);
  [[nodiscard]] const Platform& platform() const { return platform_; }

 private:
  const Platform& platform_;
  const Options& options_;
  std::map<std::string, std::unique_ptr<Scheduler>> families_;
};

}  // namespace pmukit::plan
