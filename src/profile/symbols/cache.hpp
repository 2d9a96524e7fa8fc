// What a report adds to the build-id cache, because it is slow to make: see perfdata/kept.hpp.
#pragma once

#include <string>
#include <string_view>

namespace pmukit::profile {

/// Where a build id's file is or would be; empty if there is no cache.
[[nodiscard]] std::string path_in_cache(std::string_view build_id, std::string_view name);

/// Writes that file whole, for this user alone. False if it can't, or if the cache is another user's.
bool keep_in_cache(const std::string& path, std::string_view bytes);

}  // namespace pmukit::profile
