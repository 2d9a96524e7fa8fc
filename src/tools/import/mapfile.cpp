#include "tools/import/mapfile.hpp"

#include <optional>

#include "base/text.hpp"
#include "base/user_file.hpp"

namespace pmukit::import {
namespace {

/// None if a quote is left open. Inside quotes, a comma is text and two quotes are one.
std::optional<std::vector<std::string>> cells_of(std::string_view line) {
  std::vector<std::string> cells(1);
  bool is_quoted = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (is_quoted && line.substr(at).starts_with("\"\"")) {
      cells.back() += line[at++];
    } else if (line[at] == '"') {
      is_quoted = !is_quoted;
    } else if (line[at] == ',' && !is_quoted) {
      cells.emplace_back();
    } else {
      cells.back() += line[at];
    }
  }
  if (is_quoted) return std::nullopt;
  for (std::string& cell : cells) cell = std::string(trim(cell));
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

}  // namespace

Result<std::vector<MapfileRow>> parse_mapfile(std::string_view text, const std::string& name) {
  std::vector<MapfileRow> rows;
  catalog::Origin origin{name, 0};
  for (const std::string_view line : lines(text)) {
    ++origin.line;
    if (trim(line).starts_with('#')) continue;
    std::optional<std::vector<std::string>> cells = cells_of(line);
    if (!cells)
      return fail(ErrorKind::bad_input, "a quote is never closed", "close it on this line", origin.text());
    if (cells->empty() || cells->front().starts_with('#') || same_name(cells->front(), "Family-model"))
      continue;
    rows.push_back({std::move(*cells), origin});
  }
  return rows;
}

Result<std::vector<MapfileRow>> read_mapfile(const std::string& folder) {
  const std::string path = folder + "/mapfile.csv";
  return parse_mapfile(PMUKIT_TRY(read_user_file(path)), path);
}

}  // namespace pmukit::import
