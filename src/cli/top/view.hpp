// The latest interval in each aggregation, and the part of it that the user chose to see.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "cli/shared/counting/query_flags.hpp"
#include "grid.hpp"
#include "terminal.hpp"

namespace pmukit::commands {

class View {
 public:
  /// `sort` names a column, or is empty for the order of the CPUs.
  View(int fd, Aggregation per, std::string sort) : palette_(fd), per_(per), sort_name_(std::move(sort)) {}

  void add_note(std::string_view note);
  /// Fails if there is no column to sort by.
  Result<void> take(Grid grid);
  void press(Key key);

  /// With no size: all of it, with neither keys nor notes.
  [[nodiscard]] std::vector<std::string> render(std::optional<ScreenSize> size);

 private:
  /// A column that fits on the screen.
  struct Shown {
    std::size_t column, width;
  };

  [[nodiscard]] const Grid* grid_of(Aggregation per) const;
  [[nodiscard]] std::vector<const Grid::Line*> sorted(const Grid& grid) const;
  [[nodiscard]] std::vector<Shown> fit_columns(const Grid& grid, std::size_t room) const;
  [[nodiscard]] std::string title(const Grid& grid) const;
  [[nodiscard]] std::string row(const Grid::Line& line, std::size_t label_width,
                                std::span<const Shown> shown) const;
  void add_heading(std::vector<std::string>& out, const Grid& grid, std::size_t label_width,
                   std::span<const Shown> shown) const;
  [[nodiscard]] std::vector<std::string> footer(const Grid& grid, const Grid& totals,
                                                std::optional<ScreenSize> size) const;

  cli::Palette palette_;
  std::vector<Grid> grids_;
  std::vector<std::string> notes_;
  Aggregation per_;
  std::string sort_name_;  // Until the columns are known.
  std::size_t sort_ = 0;   // A column, from 1; 0 for the labels.
  bool reversed_ = false;
  std::size_t first_line_ = 0;
  std::size_t page_ = 1;
};

}  // namespace pmukit::commands
