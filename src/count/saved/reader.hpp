// Opens saved counts, or the output of perf's -x or -j. Which it is, the text tells.
#pragma once

#include "base/file.hpp"
#include "count/saved/counts.hpp"

namespace pmukit::saved {

/// "-" is standard input. Saved counts are read as they are asked for, so a file may have any length.
Result<std::unique_ptr<Source>> open_counts(const std::string& path);
/// The same for text in memory.
Result<std::unique_ptr<Source>> open_counts(std::string name, std::string text);

/// Whether `stat record` wrote the file.
[[nodiscard]] bool is_saved_counts(const std::string& path);

/// Reads Header::machine.
Result<SavedMachine> parse_machine(std::string_view record);

}  // namespace pmukit::saved
