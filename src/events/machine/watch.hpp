// What changes under a program that counts for months: CPUs come and go.
#pragma once

#include <string>

#include "events/machine/machine.hpp"

namespace pmukit {

/// Text that changes whenever a CPU goes offline or comes online, even if it has done both since the last
/// call.
[[nodiscard]] std::string hotplug_stamp(const Machine& machine);

}  // namespace pmukit
