#include "sheet.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "cli/shared/output.hpp"

namespace pmukit::commands {
namespace {

std::string printable(std::string_view text) {
  std::string out;
  cli::append_printable(out, text);
  return out;
}

/// Three digits and a prefix: 950, 1.20K, 34.5M.
std::string abbreviate(double value) {
  if (value == 0) return "0";
  if (std::abs(value) < 0.01 || std::abs(value) >= 999.5e15) return format("{:.1e}", value);
  std::string_view prefixes = " KMGTP";
  for (; std::abs(value) >= 999.5; prefixes.remove_prefix(1)) value /= 1000;
  const int decimals = std::abs(value) >= 99.95 ? 0 : std::abs(value) >= 9.995 ? 1 : 2;
  return format("{:.{}f}{}", value, decimals, prefixes.front() == ' ' ? "" : prefixes.substr(0, 1));
}

bool is_rate(const stat::Subject& subject) {
  return subject.kind == stat::Subject::Kind::event && !subject.snapshot;
}

/// Nanoseconds a second are shown as a percentage of one CPU.
bool is_time(const stat::Subject& subject) { return is_rate(subject) && subject.unit == "ns"; }

Sheet::Column column_of(const stat::Subject& subject) {
  return {printable(subject.label),
          is_time(subject) ? "%" : printable(subject.unit) + (is_rate(subject) ? "/s" : "")};
}

Sheet::Cell cell_of(const stat::Row& row, double seconds) {
  if (!row.applies) return {.text = "-"};
  if (!row.value) {
    return {.text = row.status == Status::unsupported   ? "n/s"
                    : row.status == Status::not_counted ? "n/c"
                                                        : "n/v"};
  }
  const double value =
      *row.value / (is_rate(*row.subject) ? seconds : 1) * (is_time(*row.subject) ? 1e-7 : 1);
  const bool estimated = row.status == Status::estimated;
  return {value, (estimated ? "~" : "") + abbreviate(value), estimated};
}

/// Explains the first use of each mark.
void explain_mark(std::vector<std::string>& legend, const Sheet::Cell& cell, const stat::Row& row) {
  if (!row.applies || (cell.value && !cell.estimated)) return;
  const std::string_view mark = cell.estimated                      ? "~ estimated"
                                : row.status == Status::unsupported ? "n/s not supported"
                                : row.status == Status::not_counted ? "n/c not counted"
                                                                    : "n/v no value";
  if (std::ranges::any_of(legend, [&](const std::string& line) { return line.starts_with(mark); })) return;
  legend.push_back(printable(format("{}, as {}: {}", mark, row.subject->label, row.reason)));
}

}  // namespace

Sheet Sheet::of(const stat::Report& report) {
  Sheet sheet{.per = report.per, .time = report.time.value_or(0)};
  for (std::size_t i = 0; i < report.rows.size(); ++i) {
    const stat::Row& row = report.rows[i];
    if (i % report.subjects == 0) {
      const stat::Aggregate& aggregate = *row.aggregate;
      sheet.lines.push_back({printable(format("{}{}{}", aggregate.cgroup, aggregate.cgroup.empty() ? "" : ":",
                                              aggregate.label.empty() ? "all" : aggregate.label))});
    }
    if (row.subject->kind == stat::Subject::Kind::input) continue;
    if (i < report.subjects) sheet.columns.push_back(column_of(*row.subject));
    explain_mark(sheet.legend, sheet.lines.back().cells.emplace_back(cell_of(row, report.times.elapsed)),
                 row);
  }
  return sheet;
}

}  // namespace pmukit::commands
