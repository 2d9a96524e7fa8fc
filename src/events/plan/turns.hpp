// Which of one PMU's groups can count at the same time.
#pragma once

#include <span>

#include "events/plan/conflict.hpp"

namespace pmukit::plan {

/// Renumbers the turn of each group that has one, and names the counter that each member then gets.
/// `pinned` lists the events that the scheduler keeps always on, in its order.
void assign_turns(std::span<Group> groups, std::span<const Event> events, const Indices& pinned,
                  Scheduler& scheduler);

}  // namespace pmukit::plan
