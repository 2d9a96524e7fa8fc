// A plan as reads and writes of x86 model-specific registers, for drivers and bare metal.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "events/plan/plan.hpp"

namespace pmukit::plan {

enum class Phase : std::uint8_t { prepare, enable, disable, read, release };

[[nodiscard]] std::string_view to_string(Phase phase);

struct RegisterAccess {
  Phase phase = Phase::prepare;
  std::string name;
  std::uint64_t address = 0;
  std::optional<std::uint64_t> value;  // What to write; none for a read.
  std::string purpose;
};

/// What counts one turn on one core PMU.
struct RegisterProgram {
  const Pmu* pmu = nullptr;
  std::uint32_t turn = 0;
  unsigned width = 0;  // Of a counter, in bits.
  std::uint64_t largest_period = 0;
  std::string_view note;
  std::vector<RegisterAccess> accesses;  // In the order to make them.
};

/// A program for each turn of each core PMU; other PMUs' events are left out. `options` must be the plan's.
/// Fails for a PMU whose registers aren't described, and for an event that they can't express.
Result<std::vector<RegisterProgram>> program_registers(const Platform& platform, const Plan& plan,
                                                       const Options& options);

}  // namespace pmukit::plan
