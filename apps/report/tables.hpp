// Prints rows as a table, CSV or JSON.
#pragma once

#include <span>

#include "request.hpp"

namespace pmukit::commands {

Result<void> print_rows(int fd, const ReportRequest& request, const report::Profile& profile,
                        std::span<const report::Id> events);

Result<void> print_differences(int fd, const ReportRequest& request, const report::Profile& baseline,
                               const report::Profile& profile, std::span<const report::Id> events);

}  // namespace pmukit::commands
