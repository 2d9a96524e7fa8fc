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

namespace pmukit::catalog {

/// A fault in `node`, placed at its file and line.
[[nodiscard]] Failure fault_in(const DraftNode& node, std::string cause, std::string remedy = {});

/// The members of a table or an array; none for a plain value.
[[nodiscard]] std::span<const DraftNode> members(const DraftNode& node);
[[nodiscard]] std::span<DraftNode> members(DraftNode& node);
/// The member of a table, in any letter case; null if there is none.
[[nodiscard]] const DraftNode* member(const DraftNode& node, std::string_view key);

/// Whether `node` is a table with members. An empty one can't be told from an empty array.
[[nodiscard]] bool has_keys(const DraftNode& node);
[[nodiscard]] bool is_false(const DraftNode& node);

Result<void> expect_table(const DraftNode& node);
Result<std::string> expect_text(const DraftNode& node);
/// One text or an array of them.
Result<std::vector<std::string>> expect_texts(const DraftNode& node);
/// An integer that isn't negative, or text such as "0xffffffffffffffff", which TOML's integers can't hold.
Result<std::uint64_t> expect_unsigned(const DraftNode& node);
/// A number above zero.
Result<double> expect_scale(const DraftNode& node);

/// Refuses a table with any key that isn't in `keys`, a list separated by spaces.
Result<void> expect_keys(const DraftNode& node, std::string_view keys);

}  // namespace pmukit::catalog
