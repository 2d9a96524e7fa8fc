#include "view.hpp"

#include <algorithm>
#include <numeric>

#include "base/format.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"

namespace pmukit::commands {
namespace {

constexpr std::size_t kGap = 2;
constexpr std::size_t kHeadingLines = 3;
/// A screen with fewer lines has no room for the grid's own keys.
constexpr std::size_t kLinesForAllKeys = 12;
constexpr std::string_view kCommonKeys = "q quit  c CPUs  p processes  g cgroups  f functions  space pause";

/// As much of the start as fits in `width` columns.
std::string clipped(std::string_view text, std::size_t width) {
  if (text.size() <= width) return std::string(text);
  std::size_t end = 0;
  for (std::size_t used = 0; end < text.size();) {
    const std::size_t size = utf8::first_character(text.substr(end)).size;
    used += utf8::display_width(text.substr(end, size));
    if (used > width) break;
    end += size;
  }
  return std::string(text.substr(0, end));
}

std::string flush_right(std::string_view text, std::size_t width) {
  return format("{:>{}}", clipped(text, width), width + kGap);
}

}  // namespace

void View::take(Grid grid) {
  std::string followed;
  if (grid_ && grid_->page == grid.page) {
    if (at_.follows_line) followed = chosen();
  } else {
    if (grid_) left_at_[grid_->page] = at_;
    const auto known = left_at_.find(grid.page);
    at_ = known != left_at_.end() ? known->second
                                  : Position{.sort = grid.sort, .cursor = grid.start.value_or(0)};
    if (known == left_at_.end()) at_.first_line = at_.cursor - std::min(at_.cursor, page_lines_ / 2);
  }
  grid_ = std::move(grid);
  if (at_.sort > grid_->columns.size()) at_.sort = grid_->sort;
  sort_lines();
  const auto same =
      std::ranges::find_if(order_, [&](std::size_t i) { return grid_->lines[i].key == followed; });
  if (!followed.empty() && same != order_.end()) at_.cursor = static_cast<std::size_t>(same - order_.begin());
}

Result<void> View::sort_by(std::string_view column) {
  if (!grid_) return {};
  Suggester suggester(column);
  for (std::size_t i = 0; i < grid_->columns.size(); ++i) {
    suggester.consider(grid_->columns[i].name);
    if (!same_name(grid_->columns[i].name, column)) continue;
    at_.sort = i + 1;
    sort_lines();
    return {};
  }
  return fail(ErrorKind::usage, format("there is no column '{}' to sort by", column),
              suggester.remedy("name one of the view's, or add it with -e or -M"));
}

void View::sort_lines() {
  if (!grid_) return;
  order_.resize(grid_->lines.size());
  std::iota(order_.begin(), order_.end(), std::size_t{0});
  at_.cursor = std::min(at_.cursor, std::max<std::size_t>(order_.size(), 1) - 1);
  if (at_.sort == 0) {
    if (at_.reversed) std::ranges::reverse(order_);
    return;
  }
  // What has no value comes last in either order.
  std::ranges::stable_sort(order_, {}, [&](std::size_t line) {
    const std::optional<double> value = grid_->lines[line].cells[at_.sort - 1].value;
    return std::pair(!value, value.value_or(0) * (at_.reversed ? 1 : -1));
  });
}

std::string View::chosen() const {
  return grid_ && grid_->start && at_.cursor < order_.size() ? grid_->lines[order_[at_.cursor]].key : "";
}

void View::press(Key key) {
  if (!grid_) return;
  if (key == Key::left || key == Key::right || key == Key::reverse) {
    if (grid_->has_fixed_order) return;
    const std::size_t stops = grid_->columns.size() + 1;
    const std::size_t step = key == Key::reverse ? 0 : key == Key::right ? 1 : stops - 1;
    at_ = {.sort = (at_.sort + step) % stops, .reversed = at_.reversed != (key == Key::reverse)};
    return sort_lines();
  }
  if (key < Key::up || order_.empty()) return;
  std::size_t& place = grid_->start ? at_.cursor : at_.first_line;
  const std::size_t step = key <= Key::down ? 1 : key <= Key::page_down ? page_lines_ : order_.size();
  const bool goes_up = key == Key::up || key == Key::page_up || key == Key::home;
  place = goes_up ? place - std::min(place, step) : std::min(place + step, order_.size() - 1);
  at_.follows_line = key != Key::home;
}

/// The first columns that fit, or the first run of them that has the one to sort by.
View::Widths View::fit(std::size_t columns) const {
  const Grid& grid = grid_.value();  // NOLINT(*-optional-access): only `render` leads here.
  Widths widths{.label = grid.heading.size()};
  for (const auto* lines : {&grid.totals, &grid.lines}) {
    for (const Grid::Line& line : *lines)
      widths.label = std::max(widths.label, utf8::display_width(line.label));
  }
  widths.label = std::min(widths.label, columns / 2);
  const std::size_t room = columns - widths.label;
  std::vector<Shown>& shown = widths.shown;
  std::size_t used = 0;
  for (std::size_t i = 0; i < grid.columns.size() && room >= Grid::Column().least_width + kGap; ++i) {
    const Grid::Column& column = grid.columns[i];
    const std::size_t width =
        std::min(std::max({column.least_width, column.name.size(), column.unit.size()}), room - kGap);
    if (used + width + kGap > room && i >= at_.sort) break;
    shown.push_back({i, width});
    for (used += width + kGap; used > room; shown.erase(shown.begin())) used -= shown.front().width + kGap;
  }
  if (grid.labels_come_last) widths.label = columns - std::min(columns, used + kGap);
  return widths;
}

std::string View::title(const Surroundings& around, const Widths& widths) const {
  const Grid& grid = grid_.value();  // NOLINT(*-optional-access): only `render` leads here.
  std::string text = format("{:.1f} s, {}", around.time, grid.title);
  if (at_.sort != 0 && (at_.sort != grid.sort || at_.reversed))
    append(text, ", {} {} first", at_.reversed ? "lowest" : "highest", grid.columns[at_.sort - 1].name);
  if (page_lines_ < order_.size())
    append(text, "; lines {}-{} of {}", at_.first_line + 1, at_.first_line + page_lines_, order_.size());
  if (widths.shown.size() < grid.columns.size())
    append(text, "; {} of {} columns", widths.shown.size(), grid.columns.size());
  return text + around.status;
}

std::string View::label(std::string_view text, const Widths& widths) const {
  std::string out = clipped(text, widths.label);
  if (grid_ && !grid_->labels_come_last) out.append(widths.label - utf8::display_width(out), ' ');
  return out;
}

std::string View::joined(std::string_view label, std::string_view cells) const {
  return grid_ && grid_->labels_come_last ? format("{}  {}", cells, label) : format("{}{}", label, cells);
}

void View::add_heading(std::vector<std::string>& out, const Widths& widths) const {
  const Grid& grid = grid_.value();  // NOLINT(*-optional-access): only `render` leads here.
  std::string names;
  std::string units;
  for (const auto [column, width] : widths.shown) {
    names += palette_(column + 1 == at_.sort ? cli::Palette::cyan : cli::Palette::bold,
                      flush_right(grid.columns[column].name, width));
    units += flush_right(grid.columns[column].unit, width);
  }
  units = joined(label({}, widths), units);
  units.erase(units.find_last_not_of(' ') + 1);
  out.push_back(joined(palette_(cli::Palette::bold, label(grid.heading, widths)), names));
  out.push_back(palette_(cli::Palette::dim, units));
}

std::string View::row(const Grid::Line& line, const Widths& widths, bool is_chosen) const {
  std::string cells;
  for (const auto [column, width] : widths.shown) {
    const Grid::Cell& cell = line.cells[column];
    const std::string padded = format("{:>{}}", cell.text, width + kGap);
    const bool is_plain = is_chosen || cell.text.empty() || (cell.value && !cell.estimated);
    cells += is_plain ? padded : palette_(cell.value ? cli::Palette::yellow : cli::Palette::dim, padded);
  }
  const std::string text = joined(label(line.label, widths), cells);
  return is_chosen ? format("\x1b[7m{}\x1b[0m", text) : text;  // Reverse video is no colour.
}

/// The legend and the notes, in at most a third of the screen; and the keys.
std::vector<std::string> View::footer(const Surroundings& around, std::optional<ScreenSize> size) const {
  const Grid& grid = grid_.value();  // NOLINT(*-optional-access): only `render` leads here.
  if (!size) return grid.legend;
  std::string wrapped;
  for (const std::span<const std::string> texts : {std::span(grid.legend), around.notes}) {
    for (const std::string& text : texts) cli::append_wrapped(wrapped, text, 0, size->columns);
  }
  std::vector<std::string> out;
  for (const std::string_view line : split(wrapped, '\n')) {
    if (out.size() < size->lines / 3)
      out.push_back(palette_(cli::Palette::dim, clipped(line, size->columns)));
  }
  if (size->lines >= kLinesForAllKeys)
    out.push_back(palette_(cli::Palette::bold, clipped(grid.keys, size->columns)));
  out.push_back(palette_(cli::Palette::bold, clipped(kCommonKeys, size->columns)));
  return out;
}

std::vector<std::string> View::render(const Surroundings& around, std::optional<ScreenSize> size) {
  const auto [columns, height] = size.value_or(ScreenSize());
  if (!grid_) return {clipped("Counting the first interval; q quits", columns)};

  const std::vector<std::string> below = footer(around, size);
  const std::size_t fixed = kHeadingLines + grid_->totals.size() + below.size();
  page_lines_ = std::min(height > fixed ? height - fixed : 1, order_.size());
  const bool has_cursor = size && grid_->start && !order_.empty();
  if (has_cursor)
    at_.first_line =
        std::clamp(at_.first_line, at_.cursor + 1 - std::min(at_.cursor + 1, page_lines_), at_.cursor);
  at_.first_line = std::min(at_.first_line, order_.size() - page_lines_);

  const Widths widths = fit(columns);
  std::vector<std::string> out = {clipped(title(around, widths), columns)};
  add_heading(out, widths);
  for (const Grid::Line& line : grid_->totals) out.push_back(row(line, widths, false));
  for (std::size_t i = at_.first_line; i < at_.first_line + page_lines_; ++i)
    out.push_back(row(grid_->lines[order_[i]], widths, has_cursor && i == at_.cursor));
  if (size && out.size() + below.size() < height) out.resize(height - below.size());
  out.insert(out.end(), below.begin(), below.end());
  out.resize(std::min(out.size(), height));
  return out;
}

}  // namespace pmukit::commands
