#include "show.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"

namespace pmukit::commands {
namespace {

using compare::Row;

constexpr std::array<std::string_view, 6> kHeadings = {"name",   "baseline", "value",
                                                       "change", "interval", "verdict"};

std::string_view verdict_of(const Row& row) {
  constexpr std::array<std::string_view, 3> kNames = {"unclear", "higher", "lower"};
  return kNames[static_cast<std::size_t>(row.change ? row.change->verdict() : compare::Verdict::unclear)];
}

std::string amount_of(double value, std::string_view unit) {
  if (unit == "ns") return value < 1e9 ? format("{:.3f} ms", value / 1e6) : format("{:.3f} s", value / 1e9);
  if (unit == "bytes") return format("{:.1f} MB", value / 1e6);
  const std::string number = value == std::round(value) || value >= 1000 ? format("{:L}", std::llround(value))
                                                                         : format("{:.4g}", value);
  return unit.empty() ? number : format("{} {}", number, unit);
}

std::string percent_of(const compare::Change& change, double amount) {
  const std::optional<double> percent = change.percent(amount);
  if (!percent) return format("{:+.4g}", amount);
  // An exact count may be `higher` by very little.
  return format("{:+.{}f}%", *percent, *percent != 0 && std::abs(*percent) < 0.05 ? 4 : 1);
}

/// One for each heading.
std::array<std::string, kHeadings.size()> words_of(const Row& row) {
  const std::string name = row.subject.name + (row.subject.user_only ? ":u" : "");
  if (!row.change) return {name, "-", "-", "-", "-", "no value: " + row.reason};
  const compare::Change& change = *row.change;
  const std::optional<compare::Change::Interval>& interval = change.interval;
  return {name,
          amount_of(change.baseline, row.subject.unit),
          amount_of(change.value, row.subject.unit),
          percent_of(change, change.difference),
          interval ? format("{} to {}", percent_of(change, interval->low), percent_of(change, interval->high))
                   : "too few runs",
          row.status == Status::exact ? std::string(verdict_of(row))
                                      : format("{} ({})", verdict_of(row), to_string(row.status))};
}

std::string runs_of(const compare::Comparison& comparison, std::size_t command) {
  const std::size_t own = comparison.runs[command];
  if (own != comparison.runs[0]) return format("{} and {} runs", own, comparison.runs[0]);
  return format("{} run{} each", own, own == 1 ? "" : "s");
}

Result<void> show_tables(const compare::Comparison& comparison, std::span<const std::string> commands) {
  for (std::size_t command = 1; command < commands.size(); ++command) {
    PMUKIT_TRY(cli::print(format("{}{}\n\n", command > 1 ? "\n" : "",
                                 utf8::printable(format("'{}' beside '{}', {}:", commands[command],
                                                        commands[0], runs_of(comparison, command))))));
    std::vector<cli::Column> columns;
    columns.reserve(kHeadings.size());
    for (const std::string_view heading : kHeadings)
      columns.push_back({heading, heading != kHeadings.front() && heading != kHeadings.back()});
    cli::RowWriter writer(STDOUT_FILENO, cli::Format::table, columns);
    for (const Row& row : comparison.rows) {
      if (row.command != command) continue;
      const auto words = words_of(row);
      std::vector<cli::Cell> cells;
      cells.reserve(words.size());
      for (const std::string_view word : words) cells.emplace_back(word);
      writer.add(cells);
    }
    PMUKIT_TRY(writer.flush());
  }
  return {};
}

/// Text that no Markdown reader takes for markup, a link or a mention.
std::string as_markdown(std::string_view text) {
  std::string out;
  for (const char c : utf8::printable(text)) {
    if (std::string_view("\\`*_[]<>|&~$@#!").find(c) != std::string_view::npos) out += '\\';
    out += c;
  }
  return out;
}

}  // namespace

Result<void> show_comparison(const compare::Comparison& comparison, std::span<const std::string> commands,
                             cli::Format format) {
  if (format == cli::Format::table) return show_tables(comparison, commands);
  cli::RowWriter writer(STDOUT_FILENO, format,
                        {{"command"},
                         {"event"},
                         {"metric"},
                         {"unit"},
                         {"baseline"},
                         {"value"},
                         {"change"},
                         {"low"},
                         {"high"},
                         {"verdict"},
                         {"runs"},
                         {"status"},
                         {"reason"},
                         {"user_only"}});
  const auto or_null = [](std::optional<double> number) {
    return number ? cli::Cell(*number) : cli::Cell(nullptr);
  };
  for (const Row& row : comparison.rows) {
    std::optional<double> baseline, value, change, low, high;
    if (row.change) {
      baseline = row.change->baseline;
      value = row.change->value;
      change = row.change->percent(row.change->difference);
    }
    if (row.change && row.change->interval) {
      low = row.change->percent(row.change->interval->low);
      high = row.change->percent(row.change->interval->high);
    }
    const cli::Cell name = std::string_view(row.subject.name);
    const bool metric = row.subject.kind == Subject::Kind::metric;
    writer.add({std::string_view(commands[row.command]), metric ? cli::Cell() : name,
                metric ? name : cli::Cell(), std::string_view(row.subject.unit), or_null(baseline),
                or_null(value), or_null(change), or_null(low), or_null(high), verdict_of(row),
                std::uint64_t{std::min(comparison.runs[0], comparison.runs[row.command])},
                to_string(row.status),
                row.reason.empty() ? cli::Cell(nullptr) : cli::Cell(std::string_view(row.reason)),
                row.subject.user_only ? cli::Cell(true) : cli::Cell()});
  }
  return writer.flush();
}

Result<void> show_comparison_as_markdown(const compare::Comparison& comparison,
                                         std::span<const std::string> commands) {
  std::string text;
  std::size_t command = 0;
  for (const Row& row : comparison.rows) {
    if (std::exchange(command, row.command) != row.command) {
      append(text, "{}**{}** beside **{}**, {}:\n\n| {} |\n|---|--:|--:|--:|--:|---|\n",
             command > 1 ? "\n" : "", as_markdown(trim(commands[command])), as_markdown(trim(commands[0])),
             runs_of(comparison, command), join(kHeadings, " | "));
    }
    for (const std::string& word : words_of(row)) append(text, "| {} ", as_markdown(word));
    text += "|\n";
  }
  return cli::print(text);
}

}  // namespace pmukit::commands
