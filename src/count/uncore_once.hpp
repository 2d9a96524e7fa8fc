// In a parallel job, only the first rank of a node counts its uncore.
#pragma once

#include "count/resolved.hpp"

namespace pmukit::count {

/// For a rank that isn't the first of its node. An uncore counts for the whole node, and has few counters, so
/// this drops each event and metric that needs one. The elapsed time stands in if that is all of them.
Result<void> leave_out_uncore(Resolved& resolved, const Query& query);

}  // namespace pmukit::count
