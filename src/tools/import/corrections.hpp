// [correction.NAME]: repairs to rows that other sources give.
#pragma once

#include "base/error.hpp"
#include "events/catalog/draft.hpp"

namespace pmukit::import {

/// Applies the corrections among `documents` to the draft's tables. A repaired event gets the attribute
/// "Corrected". A row that no longer has the stated wrong value is left alone, with a note.
Result<void> apply_corrections(catalog::Draft& draft, const catalog::DraftNode& documents);

}  // namespace pmukit::import
