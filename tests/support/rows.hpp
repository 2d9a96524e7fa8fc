#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace pmukit::test {

/// A row of a tab-separated file of expected values.
struct Row {
  std::string place;  // "file:line", for the failure message.
  std::map<std::string, std::string, std::less<>> cells;

  /// The cell under a heading; empty if the row is too short.
  const std::string& operator[](const std::string& heading) const { return cells.at(heading); }
};

/// Reads a file of the checkout. Lines that start with '#' are comments; the first other one has the
/// headings.
std::vector<Row> read_rows(std::string_view relative);

}  // namespace pmukit::test
