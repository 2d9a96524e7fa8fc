#pragma once

#include <span>
#include <string>

#include "base/error.hpp"
#include "events/machine/machine.hpp"
#include "profile/perfdata/writer.hpp"
#include "profile/record/sampler.hpp"

namespace pmukit::record {

/// The header's description of the machine, of the command line and of the events. Without that of a
/// tracepoint, perf refuses its samples.
Result<perfdata::Features> describe_recording(const Machine& machine,
                                              std::span<const std::string> command_line,
                                              const Sampler& sampler);

}  // namespace pmukit::record
