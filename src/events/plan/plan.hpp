// From events to groups that the kernel accepts and can run. Pure: nothing is opened.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "events/encode/event.hpp"
#include "events/platform/platform.hpp"

namespace pmukit::plan {

/// Events that should be measured over the same time, such as a metric's. Unlike a user's braces, a bundle
/// that doesn't fit is split. Bundles share an event by naming the same item.
struct Bundle {
  std::string name;
  std::vector<std::uint32_t> items;  // Values of Event::item.
  std::string constraint;            // The metric's "MetricConstraint", such as "NO_GROUP_EVENTS_NMI".
};

struct Options {
  std::optional<bool> watchdog;      // Whether the NMI watchdog holds a counter. Default: as on the machine.
  std::optional<bool> smt;           // Default: as on the machine.
  std::optional<unsigned> counters;  // The core's general counters, if not those of the model or of CPUID.
  unsigned leave_free = 0;           // General counters of the core to leave to others.
  /// Limits the groups that the planner forms. The default keeps any read within the kernel's 16 KiB.
  unsigned largest_group = 512;
  unsigned breakpoint_slots = 4;
  /// Counting CPUs, not tasks. POWER then has fewer alternative codes, and SMT siblings count the same
  /// events.
  bool system_wide = false;
  /// Keep to the counters that a table's row lists even where the driver allows more, as bare metal must.
  bool obey_tables = false;
  /// Samples will carry PERF_SAMPLE_DATA_SRC, for which Golden Cove's load latency event needs a companion.
  bool data_source = false;
};

struct Member {
  std::uint32_t event = 0;  // An index into Plan::events.
  /// "gp2", "fixed1", "PMC5"; "any" where the PMU's counters are unknown; empty if it takes none.
  std::string counter;
  /// It counts only under its group's leader, as a top-down event does under `slots`. Whoever splits the
  /// group must open a copy of the leader in front of it.
  bool needs_leader = false;
};

/// What is opened under one leader, on one PMU instance.
struct Group {
  const Pmu* pmu = nullptr;     // Of PmuKind::software, or "tool" (never opened), if nothing is multiplexed.
  std::vector<Member> members;  // In the order to open them, the leader first.
  std::string reason;           // Why these are not in an earlier group of that PMU; empty for its first.
  bool written = false;         // The user's own braces.
  bool impossible = false;      // The driver should refuse it, or never give it counters; `reason` says why.
  bool miscounts = false;       // It is impossible, but would open and count something else: never open it.
  /// Groups of one turn can count at the same time. None for a group that fits beside every turn.
  std::optional<std::uint32_t> turn;
};

/// Plan::groups[group].members[member]
struct Place {
  std::uint32_t group = 0;
  std::uint32_t member = 0;
};

struct BundlePlan {
  std::vector<Place> places;  // Where to read each instance of each of its items, in the order of the events.
  std::string split;          // Why its events on one PMU are in several groups; empty if they aren't.
};

struct Plan {
  /// The request, and then any event that a driver demands besides, such as `slots` to lead top-down events.
  /// Those have items of their own, and are not for output.
  Events events;
  std::size_t requested = 0;
  /// Every event is in a group. One that several bundles share may be in several: never add those copies.
  std::vector<Group> groups;
  std::vector<Place> places;        // For each event, the one copy to report.
  std::vector<BundlePlan> bundles;  // For each bundle of the request.
  std::uint32_t turns = 1;          // Runs needed to count everything unscaled. More than 1: multiplexing.
};

/// Fails with ErrorKind::conflict if a user's group can't fit, unless it is weak (`:W`).
/// A request without hardware events doesn't read the catalog.
Result<Plan> make_plan(const Platform& platform, Events events, std::span<const Bundle> bundles = {},
                       const Options& options = {});

struct Conflict {
  std::vector<std::uint32_t> events;  // Indices of a set that doesn't fit, though it would without any one.
  std::string reason;                 // Names them, and the resource at fault.
  /// The driver accepts the group, but a rule of run time (the watchdog, an SMT erratum) starves it.
  bool opens = false;
  bool watchdog = false;  // It would fit if the NMI watchdog were off.
};

/// Why `events`, in this order, can't count as one group; none if they can, or if their PMU is unknown.
Result<std::optional<Conflict>> find_conflict(const Platform& platform, std::span<const Event> events,
                                              const Options& options = {});

/// The counters that the event may take, named as in Member::counter; empty if none or unknown.
Result<std::vector<std::string>> allowed_counters(const Platform& platform, const Event& event,
                                                  const Options& options = {});

}  // namespace pmukit::plan
