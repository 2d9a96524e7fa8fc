// The terms and attributes of a row that is being imported.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "events/catalog/draft.hpp"

namespace pmukit::import {

using Terms = std::vector<catalog::DraftTerm>;

/// Text such as "event=0x24,umask=0x3f,edge". A field without a value is 1.
Result<Terms> parse_terms(std::string_view text);
/// The same, from a TOML value that must hold at least one.
Result<Terms> expect_terms(const catalog::DraftNode& node);
[[nodiscard]] std::string terms_text(const Terms& terms);

/// 0 if the field isn't set.
[[nodiscard]] std::uint64_t term_value(const Terms& terms, std::string_view field);
/// The field's value, added as 0 if it is missing.
std::uint64_t& term_slot(Terms& terms, std::string_view field);

/// Adds `value` to the attribute `key`, after what it already says.
void add_attribute(std::vector<catalog::DraftAttribute>& attributes, std::string_view key,
                   std::string_view value);

}  // namespace pmukit::import
