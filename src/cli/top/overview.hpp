// What each view counts when nothing is asked for.
#pragma once

#include <optional>

#include "events/platform/platform.hpp"
#include "flags.hpp"
#include "os/kernel/kernel.hpp"
#include "pmukit/query.hpp"

namespace pmukit::commands {

/// Adds a few events and metrics that can be counted here, which may be none. Returns why hardware events are
/// not among them, if they aren't.
std::optional<Error> add_overview(Query& query, By by, kernel::Kernel& kernel, const Platform& platform);

/// Why this user may not count whole CPUs, if they may not.
std::optional<Error> refusal_of_cpus(kernel::Kernel& kernel, const Platform& platform);

}  // namespace pmukit::commands
