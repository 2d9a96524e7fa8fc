// Finds the few events at fault in a group that doesn't fit, and says what they compete for.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "events/plan/plan.hpp"
#include "events/plan/scheduler.hpp"

namespace pmukit::plan {

/// Positions in a list of events.
using Indices = std::vector<std::uint32_t>;

/// For `group`, whose events are on the scheduler's PMU and have `constraints`, none of them unknown.
std::optional<Conflict> explain_conflict(Scheduler& scheduler, std::span<const Event> events,
                                         const Indices& group, Constraints constraints,
                                         Scheduler::Companions companions = Scheduler::Companions::required);

/// For a group as a user wrote it, with any mix of PMUs. Only what is known to fail is a conflict.
Result<std::optional<Conflict>> check_written(Schedulers& schedulers, std::span<const Event> events,
                                              const Indices& group, const Options& options);

/// Whether a written group may be split (`:W`).
[[nodiscard]] bool is_weak(std::span<const Event> events, const Indices& group);
/// The error for a written group that can't fit.
[[nodiscard]] Failure refuse_group(const Conflict& conflict);

[[nodiscard]] inline bool takes_counter(const Event& event) { return event.pmu->kind != PmuKind::software; }

}  // namespace pmukit::plan
