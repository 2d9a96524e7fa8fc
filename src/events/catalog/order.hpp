// A table's events are stored in the order of their names, so those that start alike are neighbours.
#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "base/text.hpp"
#include "events/catalog/catalog.hpp"

namespace pmukit::catalog {

/// Orders names, ignoring letter case.
inline bool name_less(std::string_view a, std::string_view b) {
  const auto [in_a, in_b] = std::mismatch(a.begin(), a.end(), b.begin(), b.end(), [](char x, char y) {
    return x == y || to_lower(x) == to_lower(y);
  });
  return in_b != b.end() && (in_a == a.end() || to_lower(*in_a) < to_lower(*in_b));
}

/// Appends the events whose names start with `prefix`.
inline void append_starting_with(std::vector<EventRow>& out, Table table, std::string_view prefix) {
  const Views<EventRow> rows = table.events();
  std::size_t first = 0;
  for (std::size_t end = rows.size(); first < end;) {
    const std::size_t middle = first + (end - first) / 2;
    name_less(rows[middle].name(), prefix) ? first = middle + 1 : end = middle;
  }
  for (; first < rows.size() && same_name(rows[first].name().substr(0, prefix.size()), prefix); ++first)
    out.push_back(rows[first]);
}

}  // namespace pmukit::catalog
