// Says how saved counts differ from the first file's.
#pragma once

#include <span>

#include "tools/compare/compare.hpp"

namespace pmukit::compare {

/// The query's events are chosen from those that were saved, and its metrics are evaluated on them.
Result<Comparison> compare_saved(std::span<const std::string> paths, const Query& query,
                                 const PlatformOptions& platform, bool ignore_failure);

}  // namespace pmukit::compare
