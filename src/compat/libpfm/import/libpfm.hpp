// libpfm4's events, enumerated through its API.
#pragma once

#include "base/error.hpp"
#include "events/catalog/draft.hpp"

namespace pmukit::import {

/// Adds the section that libpfm4's dialect reads, a table of the source "libpfm4" for each model, and its
/// PMUs' names as aliases of the models. Call it last, since these rows yield to all others. It takes the
/// `[libpfm.NAME]` documents out of the draft, and sets libpfm4's environment variables.
/// The PMUs that the installed libpfm4 lacks come from `newer_folder`, as cmake/fetch-newer-names leaves it,
/// unless that is empty.
Result<void> read_libpfm(catalog::Draft& draft, const std::string& newer_folder);

}  // namespace pmukit::import
