// A scan as a picture, and as the draft of a table.
#pragma once

#include <string>
#include <string_view>

#include "tools/scan/scan.hpp"

namespace pmukit::scan {

/// 16 by 16 cells, shaded by the logarithm of the count. Past 256 points, a cell shows the largest of
/// several.
[[nodiscard]] std::string heat_map(const Sweep& sweep, const Scan& scan, bool colour);

/// TOML for `catalog import`: an unverified event for each value that counted and isn't a sum of others.
/// With no `model` it is the platform's own; a CPU that the catalogs don't know also gets a descriptor.
Result<std::string> draft_table(const Platform& platform, const Sweep& sweep, const Scan& scan,
                                std::string_view model);

}  // namespace pmukit::scan
