#pragma once

#include <span>

#include "cli/shared/output.hpp"
#include "tools/verify/verify.hpp"

namespace pmukit::commands {

/// A table is headed by the machine; in CSV and JSON each row names it, so that any one can be quoted alone.
Result<void> print_findings(const Platform& platform, std::span<const verify::Finding> findings,
                            cli::Format format, bool verbose);

}  // namespace pmukit::commands
