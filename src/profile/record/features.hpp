#pragma once

#include <span>
#include <string>

#include "base/error.hpp"
#include "events/machine/machine.hpp"
#include "profile/perfdata/writer.hpp"

namespace pmukit::sample {

/// The header's description of the machine, of the command line, and of tracepoints such as
/// "sched:sched_switch", without which perf refuses their samples.
Result<perfdata::Features> describe_recording(const Machine& machine,
                                              std::span<const std::string> command_line,
                                              std::span<const std::string> tracepoints);

}  // namespace pmukit::sample
