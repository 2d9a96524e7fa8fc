// Facts about a machine that only metrics' formulas ask for.
#pragma once

#include <optional>

#include "events/machine/machine.hpp"

namespace pmukit {

/// The frequency of x86's time-stamp counter.
[[nodiscard]] std::optional<double> tsc_hertz(const Machine& machine);

[[nodiscard]] bool has_persistent_memory(const Machine& machine);

/// How many chips, or cores on each, a POWER hypervisor's 24x7 counters cover; 1 if it doesn't say.
[[nodiscard]] unsigned hypervisor_domains(const Machine& machine, bool chips);

}  // namespace pmukit
