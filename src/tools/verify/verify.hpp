// Tests whether counters count what they should.
#pragma once

#include <optional>
#include <vector>

#include "os/kernel/kernel.hpp"
#include "tools/verify/checks.hpp"
#include "tools/verify/judge.hpp"
#include "tools/verify/measure.hpp"

namespace pmukit::verify {

struct Finding {
  Check check;
  Judgement judgement;
  std::vector<std::string> counters;  // For each event that was measured.
  std::optional<int> cpu;             // Where it was measured.
};

/// One finding for each check, in order, and then one for each event that turned out to be another's alias.
/// The calling thread does the work, on one CPU of each core type. A failure is believed only if it repeats.
Result<std::vector<Finding>> run_checks(kernel::Kernel& kernel, const Platform& platform,
                                        std::vector<Check> checks, const Rig& rig = {});

/// Whether a machine is accepted: nothing failed, and something passed.
[[nodiscard]] bool is_accepted(std::span<const Finding> findings);

}  // namespace pmukit::verify
