// The call graphs under the rows of `perf report --stdio`.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "profile/aggregate/rows.hpp"

namespace pmukit::commands {

/// What -g says.
struct PerfGraphStyle {
  enum class Shape : std::uint8_t { none, graph, fractal, flat, folded };
  enum class Figure : std::uint8_t { percent, period, count };

  Shape shape = Shape::graph;
  Figure figure = Figure::percent;
  double least_percent = 0.5;
  std::optional<bool> callers_first;

  /// Reads such as "graph,0.5,caller".
  static Result<PerfGraphStyle> parse(std::string_view text);
};

/// The lines under each row. With `children`, a row has the stacks that pass through it besides its own.
[[nodiscard]] std::vector<std::string> draw_perf_graphs(const profile::Profile& profile,
                                                        profile::EventId event,
                                                        std::span<const profile::Row> rows,
                                                        const PerfGraphStyle& style, bool children);

}  // namespace pmukit::commands
