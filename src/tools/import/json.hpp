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
};

/// `name` is for messages and origins. Nesting deeper than 16 is refused.
Result<JsonFile> parse_json_rows(std::string_view text, const std::string& name);
Result<JsonFile> read_json_rows(const std::string& path);

}  // namespace pmukit::import
