#pragma once

#include <optional>

#include "events/machine/machine.hpp"

namespace pmukit {

/// The general counters that this very x86 CPU reports: fewer than its model's in some virtual machines, and
/// more with SMT off in the firmware. None for another machine, an absent PMU or a hybrid CPU.
[[nodiscard]] std::optional<unsigned> live_general_counters(const Machine& machine, const Pmu& core);

}  // namespace pmukit
