// Prints rows as a table, CSV or JSON.
#pragma once

#include <span>

#include "cli/report/helper/keyed_writer.hpp"

namespace pmukit::commands {

Result<void> print_rows(ReportOutput output, const ReportRequest& request, const profile::Profile& profile,
                        std::span<const profile::EventId> events);

/// The recording's threads, as `perf report --tasks` lists them.
Result<void> print_tasks(ReportOutput output, const ReportRequest& request);

/// The events side by side, with metrics.
Result<void> print_group(ReportOutput output, const ReportRequest& request, const profile::Profile& profile,
                         std::span<const profile::EventId> events);

Result<void> print_differences(ReportOutput output, const ReportRequest& request,
                               const profile::Profile& baseline, const profile::Profile& profile,
                               std::span<const profile::EventId> events);

}  // namespace pmukit::commands
