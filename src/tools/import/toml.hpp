// Descriptors and events written in TOML. One schema serves data/ and users' files; docs/catalog.md gives it.
#pragma once

#include <string>
#include <string_view>

#include "base/error.hpp"
#include "events/catalog/draft.hpp"

namespace pmukit::import {

/// Adds each `[KIND.NAME]` of a file to `draft.documents`, in the order written. Files add up as if they were
/// one: they may share a table, but not a value.
Result<void> read_toml(catalog::Draft& draft, const std::string& path);
/// The same for text that is at hand. `name` is for messages and origins.
Result<void> parse_toml(catalog::Draft& draft, std::string_view text, const std::string& name);

/// Call once, after the last file. Resolves `extends`, checks the `cpu` and `pmu` documents, turns `ids` into
/// CPU rules, and turns the `event` documents into tables of the source "pmukit".
/// `extends` and `pmus` may also name the documents of `known`: those of the installed catalog.
Result<void> finish_toml(catalog::Draft& draft, const catalog::DraftNode& known = {});

}  // namespace pmukit::import
