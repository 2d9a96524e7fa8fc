// A grid on the screen: the part of it that the user chose to see, in the order that they chose.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/shared/output.hpp"
#include "grid.hpp"
#include "terminal.hpp"

namespace pmukit::commands {

/// What stands around a grid.
struct Surroundings {
  double time = 0;     // Seconds from the start to the interval's end.
  std::string status;  // The end of the title.
  std::span<const std::string> notes;
};

class View {
 public:
  explicit View(int fd) : palette_(fd) {}

  void take(Grid grid);
  /// Fails if the grid has no such column.
  Result<void> sort_by(std::string_view column);
  /// Takes the keys that sort and move.
  void press(Key key);
  /// The key of the chosen line; empty if there is none.
  [[nodiscard]] std::string chosen() const;

  /// With no size: all of it, with neither keys nor notes.
  [[nodiscard]] std::vector<std::string> render(const Surroundings& around, std::optional<ScreenSize> size);

 private:
  /// Where the user is in one page.
  struct Position {
    std::size_t sort = 0;  // As Grid::sort.
    bool reversed = false;
    std::size_t first_line = 0;
    std::size_t cursor = 0;
    bool follows_line = false;  // The user has moved the cursor, so it stays with its line as that moves.
  };
  /// A column that fits on the screen.
  struct Shown {
    std::size_t column, width;
  };
  struct Widths {
    std::size_t label = 0;
    std::vector<Shown> shown;
  };

  void sort_lines();
  [[nodiscard]] Widths fit(std::size_t columns) const;
  [[nodiscard]] std::string title(const Surroundings& around, const Widths& widths) const;
  [[nodiscard]] std::string joined(std::string_view label, std::string_view cells) const;
  [[nodiscard]] std::string label(std::string_view text, const Widths& widths) const;
  [[nodiscard]] std::string row(const Grid::Line& line, const Widths& widths, bool is_chosen) const;
  void add_heading(std::vector<std::string>& out, const Widths& widths) const;
  [[nodiscard]] std::vector<std::string> footer(const Surroundings& around,
                                                std::optional<ScreenSize> size) const;

  cli::Palette palette_;
  std::optional<Grid> grid_;
  std::vector<std::size_t> order_;  // Of its lines.
  Position at_;
  std::map<std::string, Position> left_at_;  // By page.
  std::size_t page_lines_ = 1;
};

}  // namespace pmukit::commands
