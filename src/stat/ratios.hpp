// The figures beside well-known events: CPUs utilized, GHz, instructions per cycle, miss rates.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "stat/selection.hpp"

namespace pmukit::stat {

class Ratios {
 public:
  explicit Ratios(std::span<const Line> lines);

  /// Fills in Row::ratio. `rows` has one row for each line, for one aggregate after another.
  void apply(std::span<Row> rows, double seconds) const;

 private:
  struct Rule {
    std::size_t line = 0;
    std::optional<std::size_t> base;  // The line to divide by. None: the elapsed seconds.
    double factor = 1;
    std::string_view unit;  // Empty: a rate, with a prefix to suit its size.
  };
  std::size_t lines_;
  std::vector<Rule> rules_;
};

}  // namespace pmukit::stat
