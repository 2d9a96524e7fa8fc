// What an import takes from the installed catalog.
#pragma once

#include <string>
#include <string_view>

#include "events/catalog/catalog.hpp"
#include "events/catalog/draft.hpp"

namespace pmukit::import {

/// The descriptors that stand in for an unknown CPU's have names that start like this.
inline constexpr std::string_view kAssumedPmuPrefix = "assumed_";

[[nodiscard]] catalog::DraftNode known_documents(const catalog::Catalog& installed);

[[nodiscard]] bool has_descriptor(const catalog::DraftNode& documents, std::string_view model);

/// The model that has `name` as an alias, or else `name` in lower case.
[[nodiscard]] std::string known_model(const catalog::DraftNode& documents, std::string_view name);

/// Gives each model without a descriptor the core PMU that its rows suggest, so that `--cpu` can encode them.
void assume_descriptors(catalog::Draft& draft, const catalog::DraftNode& known);

}  // namespace pmukit::import
