// One interval as a grid: a line for each CPU or socket, and a column for each event or metric.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pmukit/results.hpp"

namespace pmukit::commands {

struct Grid {
  struct Column {
    std::string name;
    std::string unit;
  };
  struct Cell {
    std::optional<double> value;  // An event's is a rate.
    std::string text;             // With no value, a mark that the legend explains.
    bool estimated = false;
  };
  struct Line {
    std::string label;
    std::vector<Cell> cells;
  };

  Aggregation per = Aggregation::all;
  double time = 0;  // Seconds from the start to the interval's end.
  std::vector<Column> columns;
  std::vector<Line> lines;
  std::vector<std::string> legend;  // What its marks mean.

  /// All of its text is printable.
  static Grid of(const Results& results);
};

}  // namespace pmukit::commands
