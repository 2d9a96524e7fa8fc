// The steps of finish_toml.
#pragma once

#include "base/error.hpp"
#include "events/catalog/draft.hpp"

namespace pmukit::import {

/// Replaces each document of `kind` by its bases, in order, overlaid with its own keys. A sub-table is
/// overlaid key by key; anything deeper is replaced whole; `false` removes an inherited key.
/// `known` holds other documents of the kind that may be extended; it may be null.
Result<void> resolve_extends(catalog::DraftNode& kind, const catalog::DraftNode* known);

/// Checks the `cpu` and `pmu` documents, and adds a CPU rule for each of `ids`.
Result<void> finish_descriptors(catalog::Draft& draft, const catalog::DraftNode& known);

/// Makes a table of each `[event.MODEL]`.
Result<void> add_event_tables(catalog::Draft& draft, const catalog::DraftNode& models);

}  // namespace pmukit::import
