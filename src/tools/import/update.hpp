// A whole catalog with other tables of Linux's, for `catalog update`.
#pragma once

#include <string>

#include "base/error.hpp"
#include "events/catalog/catalog.hpp"
#include "events/catalog/draft.hpp"

namespace pmukit::import {

/// Everything in `shipped`, with the corrected tables under `tree` in place of its own from Linux. A model
/// that `tree` lacks keeps the table that it had.
Result<catalog::Draft> with_linux_tables(const catalog::Catalog& shipped, const std::string& tree);

}  // namespace pmukit::import
