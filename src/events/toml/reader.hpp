// From TOML text to plain trees.
#pragma once

#include <string>
#include <string_view>

#include "base/error.hpp"
#include "events/catalog/draft.hpp"

namespace pmukit::catalog {

/// Adds each `[KIND.NAME]` of a file to `draft.documents`, in the order written. Files add up as if they were
/// one: they may share a table, but not a value.
Result<void> read_toml(Draft& draft, const std::string& path);
/// The same for text that is at hand. `name` is for messages and origins.
Result<void> parse_toml(Draft& draft, std::string_view text, const std::string& name);

}  // namespace pmukit::catalog
