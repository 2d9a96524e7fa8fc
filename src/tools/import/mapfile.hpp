// The mapfile.csv of Linux's and Intel's tables.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "events/catalog/draft.hpp"

namespace pmukit::import {

struct MapfileRow {
  std::vector<std::string> cells;  // Trimmed and unquoted, without the empty ones at the end.
  catalog::Origin origin;
};

/// The rows that aren't blank, a comment or the heading. `name` is for messages and origins.
Result<std::vector<MapfileRow>> parse_mapfile(std::string_view text, const std::string& name);
/// Reads `folder`/mapfile.csv.
Result<std::vector<MapfileRow>> read_mapfile(const std::string& folder);

}  // namespace pmukit::import
