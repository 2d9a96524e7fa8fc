// Plain rows for libpfm4's names, so that they work wherever any table's do.
#pragma once

#include "compat/libpfm/dialect/tables.hpp"
#include "compat/libpfm/import/library.hpp"
#include "compat/libpfm/import/placement.hpp"

namespace pmukit::import::pfm {

/// Adds a row, named EVENT or EVENT.MASK, for each name of the PMU that needs nothing more.
/// Gives each event's disputed masks. An error if the section encodes any of them otherwise than libpfm4
/// does.
Result<std::vector<libpfm::MaskSet>> add_rows(catalog::Draft& draft, const Library& library,
                                              const libpfm::Tables& tables, const libpfm::PmuRecord& pmu,
                                              const Placement& placement);

}  // namespace pmukit::import::pfm
