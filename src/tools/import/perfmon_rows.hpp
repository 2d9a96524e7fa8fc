// The rows of one perfmon file.
#pragma once

#include <vector>

#include "tools/import/json_rows.hpp"

namespace pmukit::import {

/// Adds an event, under the PMU and the code that Linux's driver has for it.
Result<void> add_perfmon_row(const RowContext& context, JsonRow row);

/// Adds OFFCORE_RESPONSE.REQUEST.RESPONSE for each pair of a matrix file that the table doesn't name already.
Result<void> add_offcore_matrix(const RowContext& context, const std::vector<JsonRow>& rows);

}  // namespace pmukit::import
