// An exact count joins several runs, and is only as good as they were alike.
#pragma once

#include <vector>

#include "count/tally.hpp"
#include "stat/selection.hpp"

namespace pmukit::stat {

/// Widens `differences` by the run that `tally` has just taken: its times, and each event that all runs
/// count.
void compare_run(std::vector<Difference>& differences, const Selection& selection, const count::Tally& tally,
                 const Times& times);

}  // namespace pmukit::stat
