// What `record` does with files besides writing records: compression, --switch-output's names, and the cache.
#pragma once

#include <chrono>
#include <string>

#include "profile/perfdata/writer.hpp"
#include "profile/record/cache.hpp"

namespace pmukit::commands {

/// Has the writer compress with a new zstd stream.
Result<void> set_compression(perfdata::WriteOptions& options, int level);

/// Renames a file to FILE.YYYYMMDDhhmmsscc, as perf does, and never over another. Returns the new name.
Result<std::string> rename_by_time(const std::string& path);

/// Applies the update at once if that adds little to a recording of this length, or else in the background.
Result<void> keep_binaries(const record::CacheUpdate& update, std::chrono::nanoseconds recorded);

}  // namespace pmukit::commands
