// `stat report`: saved counts, or perf's, shown again, with other metrics, or merged.
#pragma once

#include "stat.hpp"

namespace pmukit::commands {

Result<int> report_saved_counts(StatInvocation invocation, StatFrontEnd& front_end);

}  // namespace pmukit::commands
