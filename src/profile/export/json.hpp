// Writes the JSON of exports, which is mostly long arrays.
#pragma once

#include <iterator>
#include <string>
#include <string_view>

#include "base/format.hpp"

namespace pmukit::profile::json {

/// A string for people to read: what is not printable in `text` becomes an escape, as in a table.
[[nodiscard]] std::string text(std::string_view text);

/// `value` gives each item's number, or its JSON.
template <class Range, class Value>
[[nodiscard]] std::string array(const Range& items, Value value) {
  std::string out = "[";
  for (const auto& item : items) append(out, "{},", value(item));
  if (out.size() > 1) out.pop_back();
  return out += ']';
}

template <class Range>
[[nodiscard]] std::string array(const Range& items) {
  return array(items, [](const auto& item) { return item; });
}

}  // namespace pmukit::profile::json
