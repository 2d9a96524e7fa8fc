// Vendors' JSON files, read as lists of flat rows.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "events/catalog/draft.hpp"

namespace pmukit::import {

/// An object's plain members in the order written, each as trimmed text. `null` is left out.
struct JsonRow {
  std::vector<catalog::DraftAttribute> fields;
  catalog::Origin origin;

  /// Empty if there is no such member. Keys ignore letter case.
  [[nodiscard]] std::string_view operator[](std::string_view key) const;
};

struct JsonFile {
  /// Whatever stands outside the rows: the members of a top-level object, and of its "Header".
  JsonRow header;
  /// The objects of a top-level array, or of the array "Events" of a top-level object.
  std::vector<JsonRow> rows;
  /// The keys of the top-level object's other lists and objects, which tell what kind of file it is.
  std::vector<std::string> parts;

  [[nodiscard]] bool has_part(std::string_view key) const;
};

/// `name` is for messages and origins. Nesting deeper than 16 is refused.
Result<JsonFile> parse_json_rows(std::string_view text, const std::string& name);
Result<JsonFile> read_json_rows(const std::string& path);

/// A whole file, for those that aren't flat. Every plain value is text, and `null` is left out.
Result<catalog::DraftNode> parse_json_tree(std::string_view text, const std::string& name);
Result<catalog::DraftNode> read_json_tree(const std::string& path);

/// The node at a path of keys; an empty one if there is none.
[[nodiscard]] const catalog::DraftNode& node_at(const catalog::DraftNode& node,
                                                std::initializer_list<std::string_view> keys);
/// Empty unless the node is text.
[[nodiscard]] std::string_view text_of(const catalog::DraftNode& node);
[[nodiscard]] inline std::string_view text_at(const catalog::DraftNode& node, std::string_view key) {
  return text_of(node_at(node, {key}));
}

}  // namespace pmukit::import
