#pragma once

#include <cstdint>

#include "base/error.hpp"
#include "events/machine/machine.hpp"

namespace pmukit {

/// What Intel's MSR_PKG_POWER_INFO says of a package, in milliwatts.
struct PowerLimits {
  std::uint64_t thermal_design = 0;
  std::uint64_t minimum = 0;
  std::uint64_t maximum = 0;
};

/// No perf event gives these, so they are read from /dev/cpu/N/msr, which needs root and the msr module.
Result<PowerLimits> read_power_limits(const Machine& machine, int cpu);

}  // namespace pmukit
