// The view by function, with the callers, callees and annotation of each.
#pragma once

#include "cli/top/source.hpp"
#include "profile/record/settings.hpp"

namespace pmukit::commands {

Result<record::Settings> sampling_settings(const TopJob& job);

Result<std::unique_ptr<Source>> open_functions(SourceRequest request);

}  // namespace pmukit::commands
