#pragma once

#include <string>
#include <vector>

#include "base/file.hpp"

namespace pmukit::sysfs {

/// Opens tracefs's `events` folder. Where tracefs isn't mounted, root gets a mount that no one else sees.
Result<Fd> open_trace_events(const std::string& root);

/// Every tracepoint's "subsystem:event", which is far quicker than reading their ids.
Result<std::vector<std::string>> read_tracepoint_names(const std::string& root);

}  // namespace pmukit::sysfs
