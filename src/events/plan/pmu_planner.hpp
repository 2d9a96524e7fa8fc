// Plans the events of one PMU instance that has counters to share.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "events/plan/conflict.hpp"
#include "events/plan/packing.hpp"
#include "events/plan/plan.hpp"
#include "events/plan/scheduler.hpp"

namespace pmukit::plan {

/// The events to open on one PMU and one set of CPUs.
struct PmuEvents {
  const Pmu* pmu = nullptr;
  std::string cpus;              // The specs' `cpu=` term, if they have one.
  std::vector<Indices> written;  // The user's braces, which may hold software events too.
  Indices loose;                 // The events outside braces.
  /// Pinned events of this PMU on another set of CPUs that overlaps this one. They hold counters here too.
  Indices pinned_nearby;
  /// For each bundle with loose events here: its place in the request, and those events.
  std::vector<std::pair<std::size_t, Indices>> bundles;
};

/// Remembers packings, so that the boxes of an uncore cost one search and get the same groups.
using PackingCache =
    std::map<std::pair<std::vector<const Constraint*>, std::vector<EventSet>>, std::vector<EventSet>>;

/// The groups, with turns numbered from 0. Appends the companions that it needs to `plan.events`, and writes
/// in `plan.bundles` why a bundle isn't kept whole. Fails if pinned events leave no room for a written group.
Result<std::vector<Group>> plan_pmu(PmuEvents events, std::span<const Bundle> bundles, const Options& options,
                                    Scheduler& scheduler, PackingCache& cache, Plan& plan);

/// Of a group with members: the earliest of its events in the request.
[[nodiscard]] std::uint32_t first_event(const Group& group);

}  // namespace pmukit::plan
