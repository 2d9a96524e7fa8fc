// What `pmukit plan` prints.
#pragma once

#include <span>

#include "cli/shared/output.hpp"
#include "events/metrics/metrics.hpp"
#include "events/plan/registers.hpp"

namespace pmukit::commands {

/// Leaves out the groups that are impossible. `metrics` are those of the plan's bundles.
Result<void> show_groups(const Platform& platform, const plan::Plan& plan,
                         std::span<const metrics::Metric> metrics, cli::Format format);

Result<void> show_registers(std::span<const plan::RegisterProgram> programs, cli::Format format);

}  // namespace pmukit::commands
