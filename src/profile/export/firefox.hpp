// The Firefox Profiler's "processed" format, version 60, which later versions of it upgrade as they load.
// src/types/profile.ts, in github.com/firefox-devtools/profiler, defines it.
#pragma once

#include <string>
#include <string_view>

#include "profile/export/timeline.hpp"

namespace pmukit::profile {

/// Gzipped JSON. All of the timeline's tracks must be of `event`.
Result<std::string> to_firefox(const Timeline& timeline, EventId event, std::string_view command);

}  // namespace pmukit::profile
