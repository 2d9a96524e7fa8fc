#pragma once

#include <string>

#include "base/file.hpp"

namespace pmukit::sysfs {

/// Opens tracefs's `events` folder. Where tracefs isn't mounted, root gets a mount that no one else sees.
Result<Fd> open_trace_events(const std::string& root);

}  // namespace pmukit::sysfs
