#include "grid.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/utf8.hpp"

namespace pmukit::commands {
namespace {

using utf8::printable;

/// Three digits and a prefix: 950, 1.20K, 34.5M.
std::string abbreviate(double value) {
  if (value == 0) return "0";
  if (std::abs(value) < 0.01 || std::abs(value) >= 999.5e15) return format("{:.1e}", value);
  std::string_view prefixes = " KMGTP";
  for (; std::abs(value) >= 999.5; prefixes.remove_prefix(1)) value /= 1000;
  const int decimals = std::abs(value) >= 99.95 ? 0 : std::abs(value) >= 9.995 ? 1 : 2;
  return format("{:.{}f}{}", value, decimals, prefixes.front() == ' ' ? "" : prefixes.substr(0, 1));
}

bool is_rate(const Subject& subject) { return subject.kind == Subject::Kind::event && subject.adds_up; }

/// Nanoseconds a second are shown as a percentage of one CPU.
bool is_time(const Subject& subject) { return is_rate(subject) && subject.unit == "ns"; }

Grid::Column column_of(const Subject& subject) {
  return {printable(subject.name),
          is_time(subject) ? "%" : printable(subject.unit) + (is_rate(subject) ? "/s" : "")};
}

Grid::Cell cell_of(const Subject& subject, const Value& value, double seconds) {
  if (!value.applies) return {.text = "-"};
  if (value.status == Status::unsupported) return {.text = "n/s"};
  if (!value.value) return {.text = value.status == Status::not_counted ? "n/c" : "n/v"};
  const double number = *value.value / (is_rate(subject) ? seconds : 1) * (is_time(subject) ? 1e-7 : 1);
  const bool estimated = value.status == Status::estimated;
  return {number, (estimated ? "~" : "") + abbreviate(number), estimated};
}

std::string_view mark_of(const Value& value) {
  if (value.value) return "~ estimated";
  if (value.status == Status::unsupported) return "n/s not supported";
  return value.status == Status::not_counted ? "n/c not counted" : "n/v no value";
}

/// Only the first use of each mark is explained.
bool lacks_mark(const std::vector<std::string>& legend, std::string_view mark) {
  return std::ranges::none_of(legend, [&](const std::string& line) { return line.starts_with(mark); });
}

}  // namespace

Grid::Cell Grid::Cell::amount(std::optional<double> value) {
  return {value, value ? abbreviate(*value) : "-"};
}

Grid::Cell Grid::Cell::percent(std::optional<double> value, int decimals) {
  return {value, value ? format("{:.{}f}", *value, decimals) : "-"};
}

Grid::Cell Grid::Cell::whole(std::optional<std::uint64_t> value) {
  return value ? Cell{static_cast<double>(*value), std::to_string(*value)} : Cell{.text = "-"};
}

void Grid::add_columns(const Results& results) {
  for (const Subject& subject : results.subjects) {
    if (subject.kind != Subject::Kind::input) columns.push_back(column_of(subject));
  }
}

void Grid::add_cells(Line& line, const Results& results, std::size_t aggregate) {
  for (std::size_t column = 0; column < results.subjects.size(); ++column) {
    const Subject& subject = results.subjects[column];
    if (subject.kind == Subject::Kind::input) continue;
    const Value& value = results.at(aggregate, column);
    line.cells.push_back(cell_of(subject, value, results.times.elapsed));
    const bool has_mark = value.applies && !(value.value && value.status == Status::exact);
    if (has_mark && lacks_mark(legend, mark_of(value)))
      legend.push_back(printable(format("{}, as {}: {}", mark_of(value), subject.name, value.reason)));
  }
}

void Grid::add_uncounted(Line& line, std::string_view reason) {
  if (line.cells.size() == columns.size()) return;
  line.cells.resize(columns.size(), {.text = "n/c"});
  constexpr std::size_t kMostReasons = 4;
  const std::string text = printable(format("n/c not counted: {}", reason));
  if (legend.size() < kMostReasons && lacks_mark(legend, text)) legend.push_back(text);
}

}  // namespace pmukit::commands
