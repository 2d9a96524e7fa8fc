// Breakpoints compete for a few slots, which the kernel reserves when they are opened and never multiplexes.
#pragma once

#include "events/plan/conflict.hpp"

namespace pmukit::plan {

/// False on Arm, which has separate slots for code and data, and no file that tells how many.
[[nodiscard]] bool knows_breakpoint_slots(const Platform& platform);

/// Adds groups for the `loose` breakpoints, and gives a turn to each group that has breakpoints. A group that
/// is pinned or has hardware events keeps its slots in every turn.
void plan_breakpoints(Plan& plan, const Indices& loose, const Platform& platform, std::size_t slots);

}  // namespace pmukit::plan
