// The layouts of perf 6.12 for counts, column for column, besides those of -x and -j that `stat` has itself.
#include <langinfo.h>

#include <algorithm>
#include <clocale>
#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "cli/compat/counting/tools.hpp"
#include "cli/shared/counting/query_flags.hpp"

namespace pmukit::commands {
namespace {

constexpr std::size_t kPerfValueWidth = 18;
constexpr std::size_t kPerfNameWidth = 32;
constexpr std::size_t kPerfFigureWidth = 38;
constexpr std::size_t kIntervalsUnderHeading = 25;

/// perf groups digits as the locale does. Our decimal point is always a dot, so a dot never groups.
std::string thousands_separator() {
  const locale_t locale = newlocale(LC_NUMERIC_MASK, "", nullptr);
  if (locale == nullptr) return {};
  const std::string separator = nl_langinfo_l(THOUSEP, locale);
  freelocale(locale);
  return separator == "." ? "" : separator;
}

/// What comes before, between and after the rows, which all of perf's tables share.
class PerfFrame : public StatLayout {
 public:
  PerfFrame(const Context& context, std::string source) : StatLayout(context), source_(std::move(source)) {}

 protected:
  [[nodiscard]] std::size_t label_width() const {
    switch (query_.aggregation) {
      case Aggregation::core:
        return 18;
      case Aggregation::cluster:
        return 20;
      case Aggregation::cache:
        return 22;
      case Aggregation::die:
        return 12;
      default:
        return 6;
    }
  }

  void add_prefix(const Results& results, const Aggregate& aggregate) {
    if (results.time) append(text_, "{:16.9f} ", *results.time);
    if (query_.aggregation == Aggregation::all) return;
    if (query_.aggregation == Aggregation::thread)
      return append(text_, "{:>16}-{:<7} ", utf8::printable(aggregate.comm), aggregate.thread);
    append(text_, "{:<{}} ", cli::label_of(aggregate, query_.aggregation), label_width());
    if (counts_cpus()) append(text_, "{:4} ", aggregate.cpus);
  }

  void add_prefix_heading(const Results& results) {
    if (results.time) append(text_, "#{:>15} ", "time");
    if (query_.aggregation == Aggregation::all) return;
    if (query_.aggregation == Aggregation::thread) return append(text_, "{:>16}-{:<7} ", "comm", "pid");
    append(text_, "{:<{}} {}", cli::name_of(query_.aggregation), label_width(), counts_cpus() ? "cpus " : "");
  }

  void add_title(const Results& results) {
    if (schedule_.interval) return;
    append(text_, "\n Performance counter stats for {}",
           utf8::printable(source_.empty() ? target() : source_));
    if (results.runs.size() > 1) append(text_, " ({} runs)", results.runs.size());
    text_ += ":\n\n";
  }

  void add_spread(double percent) {
    if (percent != 0) append(text_, "  ( +-{:6.2f}% )", percent);
  }

  void add_footer(const Results& results) {
    const Times& times = results.times;
    if (!style_.times_only) text_ += '\n';
    if (results.runs.size() > 1 && results.elapsed_stddev) {
      const double percent = spread_percent(times.elapsed, *results.elapsed_stddev, results.runs.size());
      const double error = times.elapsed * percent / 100;
      const int decimals =
          2 + (error > 1 ? 0 : static_cast<int>(std::ceil(-std::log10(std::max(error, 1e-9)))));
      if (style_.lists_runs) text_ += list_runs(results, decimals);
      append(text_, "{0:18.{2}f} +- {1:.{2}f} seconds time elapsed", times.elapsed, error, decimals);
      add_spread(percent);
    } else {
      append(text_, "{:18.9f} seconds time elapsed", times.elapsed);
      if (times.user && times.system && !query_.target)
        append(text_, "\n\n{:18.9f} seconds user\n{:18.9f} seconds sys\n", *times.user, *times.system);
    }
    text_ += "\n\n";
  }

  std::string text_;

 private:
  [[nodiscard]] std::string target() const {
    if (!query_.target) return format("'{}'", join(query_.command, " "));
    const Target& target = *query_.target;
    std::vector<std::string> ids;
    for (const int id : target.processes.empty() ? target.threads : target.processes)
      ids.push_back(std::to_string(id));
    if (!ids.empty())
      return format("{} id '{}'", target.processes.empty() ? "thread" : "process", join(ids, ","));
    return target.cpus.empty() ? "'system wide'" : format("'CPU(s) {}'", format_cpu_list(target.cpus));
  }

  const std::string source_;
};

class PerfTable final : public PerfFrame {
 public:
  using PerfFrame::PerfFrame;

  Result<void> write(const Results& results) override {
    text_.clear();
    if (!results.time) add_title(results);
    if (results.time && intervals_++ % kIntervalsUnderHeading == 0) {
      add_prefix_heading(results);
      append(text_, "{:>{}} unit events\n", "counts", kPerfValueWidth);
    }
    for (const Subject& subject : results.subjects) {
      if (subject.kind != Subject::Kind::metric) unit_width_ = std::max(unit_width_, unit_of(subject).size());
    }
    for (std::size_t i = 0; i < results.values.size(); ++i) {
      const Row row(results, index_in_perf_order(results, i));
      if (shows(row)) add_row(results, row);
    }
    if (!results.time) add_footer(results);
    return write_all(fd_, text_, "the output");
  }

 private:
  [[nodiscard]] std::string number(const Row& row) const {
    const std::optional<double> value = row.number();
    if (!value) return row.value.status == Status::unsupported ? "<not supported>" : "<not counted>";
    const std::string_view unit = unit_of(row.subject);
    const std::optional<std::uint64_t> whole = row.whole();
    return group_digits(
        whole ? std::to_string(*whole) : format("{:.{}f}", *value, unit.empty() || unit == "ns" ? 0 : 2),
        separator_);
  }

  static std::string figure_of(const Row& row) {
    if (row.is_metric()) {
      const std::string& unit = row.subject.unit;
      const std::string value =
          row.value.value ? format("{:.{}f}", *row.value.value, unit.empty() ? 2 : 1) : "nan";
      return format(" # {:>8} {}{}{}", value, unit, unit.empty() ? "" : "  ", name_of(row.subject));
    }
    const std::optional<Ratio> ratio = row.ratio();
    if (!ratio) return {};
    if (ratio->unit.starts_with('%')) return format(" # {:7.2f}{}", ratio->value, ratio->unit);
    if (ratio->unit == "insn per cycle") return format(" # {:7.2f}  {}", ratio->value, ratio->unit);
    return format(" # {:8.3f} {}", ratio->value, ratio->unit);
  }

  void add_row(const Results& results, const Row& row) {
    add_prefix(results, row.aggregate);
    // A metric has a line of its own, as perf gives to all but an event's first.
    const bool is_event = !row.is_metric();
    append(text_, "{:>{}} ", is_event ? number(row) : "", kPerfValueWidth);
    append_padded(text_, is_event ? unit_of(row.subject) : "", unit_width_ + 1);
    append_padded(text_, is_event ? name_of(row.subject) : "", kPerfNameWidth);
    if (has_cgroups()) append_padded(text_ += ' ', row.aggregate.cgroup, 16);
    append_padded(text_, figure_of(row), kPerfFigureWidth);
    const Value& value = row.value;
    if (value.value && value.stddev)
      add_spread(spread_percent(*value.value, *value.stddev, results.runs.size()));
    if (value.partial) {
      text_ += "  (partial count)";
    } else if (value.status != Status::unsupported && value.coverage < 1) {
      append(text_, "  ({:.2f}%)", 100 * value.coverage);
    }
    text_ += '\n';
  }

  const std::string separator_ = style_.plain_numbers ? "" : thousands_separator();
  std::size_t unit_width_ = 4;
  std::size_t intervals_ = 0;
};

class PerfMetricColumns final : public PerfFrame {
 public:
  using PerfFrame::PerfFrame;

  Result<void> write(const Results& results) override {
    text_.clear();
    const bool is_table = style_.separator.empty() && !style_.perf_json;
    const bool is_first = lines_ == 0;
    if (is_first) choose_columns(results);
    if (is_table && !results.time) add_title(results);
    if (is_table ? lines_ % kIntervalsUnderHeading == 0 : is_first && !style_.perf_json) add_heading(results);
    ++lines_;
    for (std::size_t i = 0; i < results.aggregates.size(); ++i) add_line(results, i);
    if (is_table && !results.time) add_footer(results);
    return write_all(fd_, text_, "the output");
  }

 private:
  struct Column {
    std::size_t subject;
    std::string title;

    [[nodiscard]] std::size_t width() const { return std::max<std::size_t>(title.size(), 20); }
  };

  /// Without metrics, the figures beside the events stand for them, except rates.
  void choose_columns(const Results& results) {
    const bool has_metrics = std::ranges::count(results.subjects, Subject::Kind::metric, &Subject::kind) != 0;
    for (std::size_t i = 0; i < results.subjects.size() && !results.aggregates.empty(); ++i) {
      const Row row(results, i);
      const std::string& unit = row.subject.unit;
      if (row.is_metric()) {
        columns_.push_back(
            {i, utf8::printable(unit.empty() ? row.subject.name : unit + "  " + row.subject.name)});
      } else if (!has_metrics && row.value.ratio && row.value.ratio->unit != "/sec" &&
                 !row.subject.is_clock) {
        columns_.push_back({i, std::string(row.value.ratio->unit)});
      }
    }
  }

  void add_separated(std::string_view text) {
    cli::append_separated(text_, text, style_.separator);
    text_ += style_.separator;
  }

  void add_heading(const Results& results) {
    if (style_.separator.empty()) {
      add_prefix_heading(results);
      for (const Column& column : columns_) append(text_, "{:>{}} ", column.title, column.width());
    } else {
      if (results.time) add_separated("time");
      if (query_.aggregation != Aggregation::all) add_separated(cli::name_of(query_.aggregation));
      if (counts_cpus()) add_separated("cpus");
      for (const Column& column : columns_) add_separated(column.title);
    }
    text_ += '\n';
  }

  void add_line(const Results& results, std::size_t index) {
    const Aggregate& aggregate = results.aggregates[index];
    std::vector<std::pair<std::string_view, std::string>> cells;
    if (results.time) cells.emplace_back("interval", format("{:.9f}", *results.time));
    if (query_.aggregation != Aggregation::all)
      cells.emplace_back(cli::name_of(query_.aggregation), cli::label_of(aggregate, query_.aggregation));
    if (counts_cpus()) cells.emplace_back("aggregate-number", std::to_string(aggregate.cpus));
    const bool is_table = style_.separator.empty() && !style_.perf_json;
    if (is_table) add_prefix(results, aggregate);
    for (const Column& column : columns_) {
      const Row row(results, index * results.subjects.size() + column.subject);
      const std::optional<double> value = row.is_metric()   ? row.value.value
                                          : row.value.ratio ? std::optional(row.value.ratio->value)
                                                            : std::nullopt;
      // No cell has room for a status, so a partial value is left out.
      const bool has_value = value && !row.value.partial;
      cells.emplace_back(column.title,
                         has_value ? format("{:.{}f}", *value, row.subject.unit.empty() ? 2 : 1) : "");
      if (is_table) append(text_, "{:>{}} ", has_value ? cells.back().second : "nan", column.width());
    }
    if (has_cgroups()) cells.emplace_back("cgroup", aggregate.cgroup);
    if (is_table) cli::append_printable(text_, aggregate.cgroup);
    if (style_.perf_json) add_object(cells);
    for (const auto& cell : cells) {
      if (!style_.separator.empty()) text_.append(utf8::printable(cell.second)).append(style_.separator);
    }
    text_ += '\n';
  }

  void add_object(std::span<const std::pair<std::string_view, std::string>> cells) {
    text_ += '{';
    for (const auto& [key, text] : cells) {
      if (text_.back() != '{') text_ += ", ";
      cli::append_json(text_, key);
      text_ += " : ";
      if (key == "interval" || key == "aggregate-number") {
        text_ += text;
      } else {
        cli::append_json(text_, text.empty() ? "none" : text);
      }
    }
    text_ += '}';
  }

  std::vector<Column> columns_;
  std::size_t lines_ = 0;
};

class PerfScriptCounts final : public StatLayout {
 public:
  using StatLayout::StatLayout;

  Result<void> write(const Results& results) override {
    std::string text;
    constexpr std::string_view kLine = "{:>3} {:>8} {:>15} {:>15} {:>15} {:>15} {}\n";
    if (!std::exchange(has_heading_, true))
      append(text, kLine, "CPU", "THREAD", "VAL", "ENA", "RUN", "TIME", "EVENT");
    for (std::size_t i = 0; i < results.values.size(); ++i) {
      const Row row(results, i);
      const Value& value = row.value;
      if (row.is_metric() || !shows(row) || !value.count || value.coverage == 0) continue;
      // VAL is as it was read, before scaling.
      const bool was_scaled = query_.scale && value.coverage < 1;
      const auto read =
          was_scaled ? rounded(static_cast<double>(*value.count) * value.coverage) : *value.count;
      append(text, kLine, row.aggregate.cpu, row.aggregate.thread, read,
             rounded(static_cast<double>(value.running) / value.coverage), value.running,
             rounded(1e9 * results.time.value_or(results.times.elapsed)),
             utf8::printable(name_of(row.subject)));
    }
    return write_all(fd_, text, "the output");
  }

 private:
  static std::uint64_t rounded(double number) { return static_cast<std::uint64_t>(std::round(number)); }

  bool has_heading_ = false;
};

}  // namespace

std::unique_ptr<StatLayout> make_perf_table(const StatLayout::Context& context, std::string source) {
  return std::make_unique<PerfTable>(context, std::move(source));
}

std::unique_ptr<StatLayout> make_perf_metric_columns(const StatLayout::Context& context, std::string source) {
  return std::make_unique<PerfMetricColumns>(context, std::move(source));
}

std::unique_ptr<StatLayout> make_perf_script_counts(const StatLayout::Context& context) {
  return std::make_unique<PerfScriptCounts>(context);
}

}  // namespace pmukit::commands
