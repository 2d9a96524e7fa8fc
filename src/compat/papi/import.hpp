// PAPI's presets as names in the catalog.
#pragma once

#include <map>
#include <string>

#include "base/error.hpp"
#include "events/catalog/draft.hpp"

namespace pmukit::papi {

/// By model: a papi_events.csv that gives PAPI on the drop-in libpfm the presets that it lacks there.
using SupplementaryTables = std::map<std::string, std::string>;

/// Adds a table of the source "papi" to each model, with a metric for each preset that is sound there, and
/// says in `[papi_dropped.MODEL]` why the others aren't. Call it after libpfm4's import, since presets use
/// its names. It takes the `[papi.NAME]` documents out of the draft.
///
/// `installed_table` is the installed PAPI's papi_events.csv. The PMUs that it lacks come from
/// `newer_folder`, as cmake/fetch-newer-names leaves it. Either may be empty.
Result<SupplementaryTables> import_presets(catalog::Draft& draft, const std::string& installed_table,
                                           const std::string& newer_folder);

}  // namespace pmukit::papi
