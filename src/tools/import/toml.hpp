// Descriptors and events written in TOML. One schema serves data/ and users' files; docs/catalog.md gives it.
#pragma once

#include "base/error.hpp"
#include "events/catalog/draft.hpp"
#include "events/toml/reader.hpp"

namespace pmukit::import {

/// Call once, after the last file. Resolves `extends`, checks the `cpu` and `pmu` documents, turns `ids` into
/// CPU rules, and turns the `event` documents into tables of the source "pmukit".
/// `extends` and `pmus` may also name the documents of `known`: those of the installed catalog.
Result<void> finish_toml(catalog::Draft& draft, const catalog::DraftNode& known = {});

}  // namespace pmukit::import
