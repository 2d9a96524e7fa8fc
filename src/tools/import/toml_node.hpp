// Reading and checking the plain trees that TOML files give.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "events/catalog/draft.hpp"

namespace pmukit::import {

/// A fault in `node`, placed at its file and line.
[[nodiscard]] Failure fault_in(const catalog::DraftNode& node, std::string cause, std::string remedy = {});

/// The members of a table or an array; none for a plain value.
[[nodiscard]] std::span<const catalog::DraftNode> members(const catalog::DraftNode& node);
[[nodiscard]] std::span<catalog::DraftNode> members(catalog::DraftNode& node);
/// The member of a table, in any letter case; null if there is none.
[[nodiscard]] const catalog::DraftNode* member(const catalog::DraftNode& node, std::string_view key);

/// Whether `node` is a table with members. An empty one can't be told from an empty array.
[[nodiscard]] bool has_keys(const catalog::DraftNode& node);
[[nodiscard]] bool is_false(const catalog::DraftNode& node);

Result<void> expect_table(const catalog::DraftNode& node);
Result<std::string> expect_text(const catalog::DraftNode& node);
/// One text or an array of them.
Result<std::vector<std::string>> expect_texts(const catalog::DraftNode& node);
/// An integer that isn't negative, or text such as "0xffffffffffffffff", which TOML's integers can't hold.
Result<std::uint64_t> expect_unsigned(const catalog::DraftNode& node);
/// A number above zero.
Result<double> expect_scale(const catalog::DraftNode& node);
/// Text such as "event=0x24,umask=0x3f,edge". A field without a value is 1.
Result<std::vector<catalog::DraftTerm>> expect_terms(const catalog::DraftNode& node);

/// Refuses a table with any key that isn't in `keys`, a list separated by spaces.
Result<void> expect_keys(const catalog::DraftNode& node, std::string_view keys);

}  // namespace pmukit::import
