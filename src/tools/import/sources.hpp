// Bookkeeping that every importer does.
#pragma once

#include <string>
#include <string_view>

#include "base/error.hpp"
#include "events/catalog/draft.hpp"

namespace pmukit::import {

/// Records a source, unless the draft has it already.
void add_source(catalog::Draft& draft, catalog::DraftSource source);

/// The draft's table of that source for `model`, added if it is missing. Valid until the next call.
catalog::DraftTable& table_for(catalog::Draft& draft, std::string_view model, std::string_view source);

/// Adds a rule whose pattern is a regular expression that is cheap to compile; refuses any other.
Result<void> add_cpu_rule(catalog::Draft& draft, catalog::DraftCpuRule rule, const catalog::Origin& origin);

/// Makes the origins that lie under `folder` relative to it, so that a catalog doesn't depend on where it was
/// built.
void shorten_origins(catalog::Draft& draft, const std::string& folder);

}  // namespace pmukit::import
