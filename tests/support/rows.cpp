#include "support/rows.hpp"

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "support/paths.hpp"
#include "support/result.hpp"

namespace pmukit::test {

std::vector<Row> read_rows(std::string_view relative) {
  const std::string text = must(read_text_file(source_path(relative)));
  std::vector<std::string_view> headings;
  std::vector<Row> rows;
  std::size_t number = 0;
  for (std::string_view line : lines(text)) {
    ++number;
    if (line.empty() || line.starts_with('#')) continue;
    if (headings.empty()) {
      headings = split(line, '\t');
      continue;
    }
    Row& row = rows.emplace_back(Row{.place = format("{}:{}", relative, number)});
    for (const std::string_view heading : headings) {
      const auto [cell, rest] = cut(line, '\t');
      row.cells.emplace(heading, cell);
      line = rest;
    }
  }
  return rows;
}

}  // namespace pmukit::test
