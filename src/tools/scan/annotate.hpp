// What can be said of a sweep's points once they are counted. Pure.
#pragma once

#include <span>

#include "tools/scan/scan.hpp"

namespace pmukit::scan {

/// Fills Point::names.
Result<void> add_names(const Platform& platform, const Sweep& sweep, std::span<Point> points);

/// Fills Point::sum_of, for the swept fields that can be masks.
void mark_sums(const Sweep& sweep, std::span<Point> points);

}  // namespace pmukit::scan
