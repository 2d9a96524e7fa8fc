// Prints rows as a table, CSV or JSON.
#pragma once

#include <span>

#include "cli/report/helper/request.hpp"

namespace pmukit::commands {

Result<void> print_rows(int fd, const ReportRequest& request, const profile::Profile& profile,
                        std::span<const profile::EventId> events);

Result<void> print_differences(int fd, const ReportRequest& request, const profile::Profile& baseline,
                               const profile::Profile& profile, std::span<const profile::EventId> events);

}  // namespace pmukit::commands
