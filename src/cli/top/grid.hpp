// One interval as a grid: a line for each CPU, process, cgroup or function, and a column for each figure.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pmukit/results.hpp"

namespace pmukit::commands {

/// All of its text is printable.
struct Grid {
  struct Column {
    std::string name;
    std::string unit;
    std::size_t least_width = 8;  // "~1.2e-03"
  };
  struct Cell {
    std::optional<double> value;  // An event's is a rate.
    std::string text;             // With no value, a mark that the legend explains.
    bool estimated = false;

    /// Three digits and a prefix: 950, 1.20K, 34.5M. These three give "-" for no value.
    static Cell amount(std::optional<double> value);
    static Cell percent(std::optional<double> value, int decimals = 1);
    static Cell whole(std::optional<std::uint64_t> value);
  };
  struct Line {
    std::string label;
    std::vector<Cell> cells;
    std::string key;  // What it stands for, from one interval to the next. It may hold any bytes.
  };

  std::string title;    // "per CPU"
  std::string heading;  // Over the labels.
  std::string page;     // Grids of one page share their order and their place on the screen.
  std::vector<Column> columns;
  std::vector<Line> totals;  // They stay above the lines.
  std::vector<Line> lines;
  std::vector<std::string> legend;  // What its marks mean, and what it lacks.

  std::size_t sort = 0;              // The column that orders it at first, from 1; 0 for its own order.
  bool has_fixed_order = false;      // As a listing of code has.
  std::optional<std::size_t> start;  // The line that is chosen at first. None: no line can be chosen.
  bool labels_come_last = false;
  std::string keys;  // Those that apply to it alone, for the foot of the screen.

  /// One for each event and metric.
  void add_columns(const Results& results);
  void add_cells(Line& line, const Results& results, std::size_t aggregate);
  /// Fills the rest of the line with the mark of what was not counted.
  void add_uncounted(Line& line, std::string_view reason);
};

}  // namespace pmukit::commands
