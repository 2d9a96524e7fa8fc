#include "grid.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/utf8.hpp"
#include "cli/shared/counting/query_flags.hpp"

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

/// Explains the first use of each mark.
void explain_mark(std::vector<std::string>& legend, const Subject& subject, const Value& value) {
  if (!value.applies || (value.value && value.status == Status::exact)) return;
  const std::string_view mark = mark_of(value);
  if (std::ranges::any_of(legend, [&](const std::string& line) { return line.starts_with(mark); })) return;
  legend.push_back(printable(format("{}, as {}: {}", mark, subject.name, value.reason)));
}

}  // namespace

Grid Grid::of(const Results& results) {
  Grid grid{.per = results.aggregation, .time = results.time.value_or(0)};
  for (std::size_t i = 0; i < results.aggregates.size(); ++i) {
    const Aggregate& aggregate = results.aggregates[i];
    const std::string label = cli::label_of(aggregate, results.aggregation);
    grid.lines.push_back({printable(format("{}{}{}", aggregate.cgroup, aggregate.cgroup.empty() ? "" : ":",
                                           label.empty() ? "all" : label))});
    for (std::size_t column = 0; column < results.subjects.size(); ++column) {
      const Subject& subject = results.subjects[column];
      if (subject.kind == Subject::Kind::input) continue;
      if (i == 0) grid.columns.push_back(column_of(subject));
      grid.lines.back().cells.push_back(cell_of(subject, results.at(i, column), results.times.elapsed));
      explain_mark(grid.legend, subject, results.at(i, column));
    }
  }
  return grid;
}

}  // namespace pmukit::commands
