// Intel's top-down metric events count only in a group that `slots` leads. The driver names them in sysfs, so
// they can be planned on a model that the catalog has no rules for.
#pragma once

#include "events/plan/rules.hpp"

namespace pmukit::plan {

/// Adds a rule for `slots` and for each metric event of the PMU, unless `rules` has one.
void add_topdown_rules(Rules& rules, const Pmu& pmu);

}  // namespace pmukit::plan
