#include "view.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"

namespace pmukit::commands {
namespace {

constexpr std::size_t kGap = 2;
constexpr std::size_t kNarrowestColumn = 8;  // "~1.2e-03"
constexpr std::size_t kHeadingLines = 3;
constexpr std::string_view kKeys = "q quit  a aggregation  < > sort  r reverse  up, down scroll";

std::string_view name_of(Aggregation per) { return per == Aggregation::cpu ? "CPU" : cli::name_of(per); }

std::string clipped(std::string_view text, std::size_t width) {
  if (text.size() <= width) return std::string(text);
  while (width > 0 && (text[width] & 0xc0) == 0x80) --width;
  return std::string(text.substr(0, width));
}

std::string flush_right(std::string_view text, std::size_t width) {
  return format("{:>{}}", clipped(text, width), width + kGap);
}

}  // namespace

void View::add_note(std::string_view note) { cli::append_printable(notes_.emplace_back(), note); }

Result<void> View::take(Grid grid) {
  if (!sort_name_.empty()) {
    const auto found = std::ranges::find_if(
        grid.columns, [&](const Grid::Column& c) { return same_name(c.name, sort_name_); });
    if (found == grid.columns.end()) {
      Suggester suggester(sort_name_);
      for (const Grid::Column& column : grid.columns) suggester.consider(column.name);
      return fail(ErrorKind::usage, format("there is no column '{}' to sort by", sort_name_),
                  suggester.remedy("add it with -e or -M"));
    }
    sort_ = static_cast<std::size_t>(found - grid.columns.begin()) + 1;
    sort_name_.clear();
  }
  std::erase_if(grids_, [&](const Grid& old) { return old.per == grid.per; });
  grids_.push_back(std::move(grid));
  return {};
}

const Grid* View::grid_of(Aggregation per) const {
  const auto found = std::ranges::find(grids_, per, &Grid::per);
  return found != grids_.end() ? &*found : nullptr;
}

void View::press(Key key) {
  const Grid* grid = grid_of(per_);
  if (grid == nullptr) return;
  const std::size_t stops = grid->columns.size() + 1;
  const std::size_t lines = key == Key::up || key == Key::down ? 1 : page_;
  if (key == Key::up || key == Key::page_up) {
    first_line_ -= std::min(first_line_, lines);
  } else if (key == Key::down || key == Key::page_down) {
    first_line_ += lines;
  } else {
    first_line_ = 0;
  }
  if (key == Key::left || key == Key::right) sort_ = (sort_ + (key == Key::right ? 1 : stops - 1)) % stops;
  if (key == Key::reverse) reversed_ = !reversed_;
  if (key != Key::aggregate) return;
  const auto& all = cli::kAggregationNames;
  auto at = static_cast<std::size_t>(std::ranges::find(all, per_, &cli::AggregationName::aggregation) -
                                     all.begin());
  do {
    per_ = all[++at % all.size()].aggregation;
  } while (grid_of(per_) == nullptr);
}

std::vector<const Grid::Line*> View::sorted(const Grid& grid) const {
  std::vector<const Grid::Line*> lines;
  for (const Grid::Line& line : grid.lines) lines.push_back(&line);
  if (sort_ == 0) {
    if (reversed_) std::ranges::reverse(lines);
    return lines;
  }
  // What has no value comes last in either order.
  std::ranges::stable_sort(lines, {}, [&](const Grid::Line* line) {
    const std::optional<double> value = line->cells[sort_ - 1].value;
    return std::pair(!value, value.value_or(0) * (reversed_ ? 1 : -1));
  });
  return lines;
}

/// The first columns that fit, or the first run of them that has the one to sort by.
std::vector<View::Shown> View::fit_columns(const Grid& grid, std::size_t room) const {
  std::vector<Shown> shown;
  std::size_t used = 0;
  for (std::size_t i = 0; i < grid.columns.size() && room >= kNarrowestColumn + kGap; ++i) {
    const Grid::Column& column = grid.columns[i];
    const std::size_t width =
        std::min(std::max({kNarrowestColumn, column.name.size(), column.unit.size()}), room - kGap);
    if (used + width + kGap > room && i >= sort_) break;
    shown.push_back({i, width});
    for (used += width + kGap; used > room; shown.erase(shown.begin())) used -= shown.front().width + kGap;
  }
  return shown;
}

std::string View::title(const Grid& grid) const {
  std::string text = format("{:.1f} s, per {}", grid.time, name_of(per_));
  if (sort_ != 0)
    append(text, ", {} {} first", reversed_ ? "lowest" : "highest", grid.columns[sort_ - 1].name);
  return text;
}

void View::add_heading(std::vector<std::string>& out, const Grid& grid, std::size_t label_width,
                       std::span<const Shown> shown) const {
  std::string names = palette_(cli::Palette::bold,
                               format("{:<{}}", clipped(to_upper(name_of(per_)), label_width), label_width));
  std::string units(label_width, ' ');
  for (const auto [column, width] : shown) {
    names += palette_(column + 1 == sort_ ? cli::Palette::cyan : cli::Palette::bold,
                      flush_right(grid.columns[column].name, width));
    units += flush_right(grid.columns[column].unit, width);
  }
  units.erase(units.find_last_not_of(' ') + 1);
  out.push_back(std::move(names));
  out.push_back(palette_(cli::Palette::dim, units));
}

std::string View::row(const Grid::Line& line, std::size_t label_width, std::span<const Shown> shown) const {
  std::string text = format("{:<{}}", clipped(line.label, label_width), label_width);
  for (const auto [column, width] : shown) {
    const Grid::Cell& cell = line.cells[column];
    const std::string padded = format("{:>{}}", cell.text, width + kGap);
    text += cell.value && !cell.estimated
                ? padded
                : palette_(cell.value ? cli::Palette::yellow : cli::Palette::dim, padded);
  }
  return text;
}

/// The legend and the notes, in at most a third of the screen.
std::vector<std::string> View::footer(const Grid& grid, const Grid& totals,
                                      std::optional<ScreenSize> size) const {
  std::vector<std::string> texts = grid.legend;
  for (const std::string& text : totals.legend) {
    const auto same_mark = [&](const std::string& other) {
      return cut(other, ' ').first == cut(text, ' ').first;
    };
    if (std::ranges::none_of(texts, same_mark)) texts.push_back(text);
  }
  if (!size) return texts;
  texts.insert(texts.end(), notes_.begin(), notes_.end());
  std::string wrapped;
  for (const std::string& text : texts) cli::append_wrapped(wrapped, text, 0, size->columns);
  std::vector<std::string> out;
  for (const std::string_view line : split(wrapped, '\n')) {
    if (out.size() < size->lines / 3)
      out.push_back(palette_(cli::Palette::dim, clipped(line, size->columns)));
  }
  return out;
}

std::vector<std::string> View::render(std::optional<ScreenSize> size) {
  const auto [columns, height] = size.value_or(ScreenSize());
  const Grid* grid = grid_of(per_);
  const Grid* totals = grid_of(Aggregation::all);
  if (grid == nullptr || totals == nullptr) return {clipped("Counting the first interval; q quits", columns)};

  std::size_t label_width = name_of(per_).size();
  for (const Grid::Line& line : grid->lines) label_width = std::max(label_width, line.label.size());
  label_width = std::min(label_width, columns / 2);
  const std::vector<Shown> shown = fit_columns(*grid, columns - label_width);
  const std::vector<std::string> below = footer(*grid, *totals, size);
  const std::vector<const Grid::Line*> lines = sorted(*grid);
  const std::size_t fixed = kHeadingLines + totals->lines.size() + below.size() + 1;
  page_ = std::min(height > fixed ? height - fixed : 1, lines.size());
  first_line_ = std::min(first_line_, lines.size() - page_);

  std::string heading = title(*grid);
  if (page_ < lines.size())
    append(heading, "; lines {}-{} of {}", first_line_ + 1, first_line_ + page_, lines.size());
  if (shown.size() < grid->columns.size())
    append(heading, "; {} of {} columns", shown.size(), grid->columns.size());
  std::vector<std::string> out = {clipped(heading, columns)};
  add_heading(out, *grid, label_width, shown);
  for (const Grid::Line& line : totals->lines) out.push_back(row(line, label_width, shown));
  for (const Grid::Line* line : std::span(lines).subspan(first_line_, page_))
    out.push_back(row(*line, label_width, shown));
  if (size && out.size() + below.size() + 1 < height) out.resize(height - below.size() - 1);
  out.insert(out.end(), below.begin(), below.end());
  if (size) out.push_back(palette_(cli::Palette::bold, clipped(kKeys, columns)));
  out.resize(std::min(out.size(), height));
  return out;
}

}  // namespace pmukit::commands
