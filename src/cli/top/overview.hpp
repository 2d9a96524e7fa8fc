// What a live view counts when nothing is asked for.
#pragma once

#include <optional>

#include "events/platform/platform.hpp"
#include "os/kernel/kernel.hpp"
#include "pmukit/query.hpp"

namespace pmukit::commands {

/// Adds a few events and metrics that can be counted here. Returns why hardware events are not among them, if
/// they aren't.
std::optional<Error> add_overview(Query& query, kernel::Kernel& kernel, const Platform& platform);

}  // namespace pmukit::commands
