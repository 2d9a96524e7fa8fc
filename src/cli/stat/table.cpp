// The layout for people: a value, its name, and beside it whatever qualifies it.
#include <algorithm>
#include <cmath>
#include <set>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "cli/shared/counting/query_flags.hpp"
#include "layout.hpp"

namespace pmukit::commands {
namespace {

constexpr std::size_t kValueWidth = 18;
constexpr std::size_t kWidestName = 48;

class StatTable final : public StatLayout {
 public:
  explicit StatTable(const Context& context) : StatLayout(context), palette_(fd_) {}

  Result<void> write(const Results& results) override {
    text_.clear();
    if (names_.empty()) measure(results);
    time_ = results.time ? format("{:10.3f} ", *results.time) : "";
    if (!results.time) add_title(results);
    std::optional<bool> after_metric;
    for (std::size_t i = 0; i < results.values.size(); ++i) {
      const Row row(results, i);
      if (!lists(row)) continue;
      if (!results.time && after_metric == !row.is_metric()) text_ += '\n';
      add_row(results, row, names_[i % names_.size()]);
      after_metric = row.is_metric();
    }
    if (!results.time) add_footer(results);
    return write_all(fd_, text_, "the output");
  }

  [[nodiscard]] bool has_regions() const override { return true; }

  Result<void> write_regions(const Results& regions) override {
    text_ = time_.empty() ? "" : "\n";
    time_.clear();
    measure(regions);
    for (std::size_t i = 0; i < regions.values.size(); ++i) {
      const Row row(regions, i);
      if (row.aggregate.thread >= 0 && !style_.verbose) continue;
      if (i % names_.size() == 0) add_region_title(regions, row.aggregate);
      if (lists(row)) add_row(regions, row, names_[i % names_.size()]);
    }
    return write_all(fd_, text_ + '\n', "the output");
  }

 private:
  [[nodiscard]] std::string label_of(const Row& row) const {
    return row.aggregate.region.empty() ? cli::label_of(row.aggregate, query_.aggregation) : "";
  }

  void add_region_title(const Results& regions, const Aggregate& at) {
    std::string title = "Region " + utf8::printable(at.region);
    if (at.thread >= 0) append(title, ", thread {}-{}", utf8::printable(at.comm), at.thread);
    if (at.rank >= 0) append(title, ", rank {}", at.rank);
    append(text_, "{} {} {:L} call{}", &at == regions.aggregates.data() ? "" : "\n",
           palette_(cli::Palette::bold, title + ":"), at.calls, at.calls == 1 ? "" : "s");
    if (at.threads > 1) append(text_, " on {:L} threads", at.threads);
    append(text_, ", {:.6f} seconds{}\n", at.seconds, at.threads > 1 ? " in all" : "");
    if (at.threads > 1 || regions.ranks != 0) add_spread_heading();
  }

  /// The dozens of events under a top-down tree would bury it.
  [[nodiscard]] bool lists(const Row& row) const {
    const bool under_tree = row.subject.kind == Subject::Kind::input && query_.topdown_level != 0;
    return shows(row) && (!under_tree || style_.verbose);
  }

  /// The lines that join node `index` of the top-down tree to its ancestors.
  static std::string branches(std::span<const Subject> subjects, std::size_t index) {
    std::string lines;
    const int depth = subjects[index].level;
    for (int level = 2; level <= depth; ++level) {
      const auto rest = subjects.subspan(index + 1);
      const auto next =
          std::ranges::find_if(rest, [&](const Subject& later) { return later.level <= level; });
      const bool more = next != rest.end() && next->level == level;
      lines += level == depth ? (more ? "├─ " : "└─ ") : (more ? "│  " : "   ");
    }
    return lines;
  }

  /// Works out names and widths once, so that intervals line up.
  void measure(const Results& results) {
    names_.clear();
    label_width_ = 0;
    for (std::size_t i = 0; i < results.subjects.size(); ++i)
      names_.push_back(branches(results.subjects, i) + utf8::printable(name_of(results.subjects[i])));
    const auto widen = [](std::size_t& width, std::string_view text) {
      width = std::max(width, std::min(utf8::display_width(utf8::printable(text)), kWidestName));
    };
    for (std::size_t i = 0; i < results.values.size(); ++i) {
      const Row row(results, i);
      if (!lists(row)) continue;
      widen(name_width_, names_[i % names_.size()]);
      widen(unit_width_, unit_of(row.subject));
      widen(label_width_, label_of(row));
      widen(cgroup_width_, row.aggregate.cgroup);
    }
  }

  void add_title(const Results& results) {
    std::string title = style_.source.empty() ? "Counts for " : "Counts from ";
    cli::append_printable(title, style_.source.empty() ? target() : style_.source);
    if (style_.rank >= 0) append(title, ", rank {}", style_.rank);
    if (results.ranks != 0) append(title, " ({} ranks: sums of counts, means of ratios)", results.ranks);
    if (results.runs.size() > 1) append(title, " (mean of {} runs)", results.runs.size());
    append(text_, "\n {}\n\n", palette_(cli::Palette::bold, title + ":"));
    if (results.ranks != 0) add_spread_heading();
  }

  void add_spread_heading() {
    add_padded("", label_width_);
    text_.append(counts_cpus() ? 5 : 0, ' ').append(kValueWidth + 2, ' ');
    for (const std::size_t width : {unit_width_, name_width_, cgroup_width_}) add_padded("", width);
    text_ += palette_(cli::Palette::bold,
                      format("{1:>{0}}{2:>{0}}{3:>{0}}  IMBALANCE", kValueWidth, "MIN", "MEAN", "MAX"));
    text_ += '\n';
  }

  void add_spread(const Row& row, const Spread& spread, std::string_view over) {
    for (const double figure : {spread.min, spread.mean, spread.max})
      append(text_, " {:>{}}", digits_of(row, row.subject.is_clock ? figure / 1e6 : figure, {}),
             kValueWidth - 1);
    append(text_, " {:9.1f}%", 100 * spread.imbalance());
    if (spread.max > spread.min && spread.max_at >= 0) append(text_, " ({} {})", over, spread.max_at);
  }

  [[nodiscard]] std::string number(const Row& row) const {
    const std::optional<double> value = row.number();
    if (!value) {
      if (row.value.status == Status::unsupported) return "<not supported>";
      return row.value.status == Status::not_counted ? "<not counted>" : "<no value>";
    }
    return digits_of(row, *value, row.whole());
  }

  [[nodiscard]] std::string digits_of(const Row& row, double value,
                                      std::optional<std::uint64_t> whole) const {
    const double size = std::abs(value);
    const std::string_view unit = unit_of(row.subject);
    int decimals = size != 0 && size < 1 && unit != "%" && unit != "msec" ? 4 : 2;
    if (!row.is_metric() && (unit.empty() || unit == "ns") && size >= 100) decimals = 0;
    if (!row.is_metric() && unit.empty() && row.value.spread && value == std::round(value)) decimals = 0;
    if (size != 0 && size < 1e-3) return format("{:.2e}", value);
    const std::string digits = whole ? std::to_string(*whole) : format("{:.{}f}", value, decimals);
    return style_.plain_numbers ? digits : group_digits(digits, ",");
  }

  void add_padded(std::string_view text, std::size_t width) {
    if (width == 0) return;
    const std::string shown = utf8::printable(text);
    text_.append(shown).append(width - std::min(width, utf8::display_width(shown)) + 1, ' ');
  }

  void add_remark(cli::Palette::Style style, std::string_view remark) {
    text_.append("  ").append(palette_(style, remark));
  }

  void add_row(const Results& results, const Row& row, const std::string& name) {
    text_ += time_;
    add_padded(label_of(row), label_width_);
    if (counts_cpus()) append(text_, "{:4} ", row.aggregate.cpus);
    const std::string value = number(row);
    text_.append(kValueWidth - std::min(kValueWidth, value.size()), ' ');
    text_.append(row.value.value || !palette_.enabled() ? value : palette_(cli::Palette::dim, value)) += ' ';
    add_padded(unit_of(row.subject), unit_width_);
    text_ += ' ';
    add_padded(name, name_width_);
    add_padded(row.aggregate.cgroup, cgroup_width_);
    if (row.value.spread) add_spread(row, *row.value.spread, results.ranks != 0 ? "rank" : "thread");
    if (const std::optional<Ratio> ratio = row.ratio())
      append(text_, " # {:8.3f} {:<17}", ratio->value, ratio->unit);
    add_remarks(results, row.subject, row.value);
    text_.erase(text_.find_last_not_of(' ') + 1) += '\n';
  }

  [[nodiscard]] std::string estimate_of(const Value& value) const {
    if (value.partial) return "[partial]";
    std::string remark =
        format("[{} {:.1f}% of the time", query_.scale ? "estimated from" : "only", 100 * value.coverage);
    if (value.error && value.value > 0) {
      const double percent = 100 * *value.error / value.value.value_or(1);
      append(remark, ", error {:.{}f}%", percent, percent < 1 ? 2 : 1);
    }
    return remark + "]";
  }

  void add_remarks(const Results& results, const Subject& subject, const Value& value) {
    if (value.value && value.stddev)
      append(text_, "  (+- {:.2f}%)", spread_percent(*value.value, *value.stddev, results.runs.size()));
    if (value.status == Status::simulated)
      add_remark(cli::Palette::cyan, value.partial ? "[simulated, partial]" : "[simulated]");
    if (value.status == Status::estimated && (value.partial || value.coverage < 1))
      add_remark(cli::Palette::yellow, estimate_of(value));
    if (value.value && value.time_share && !value.partial)
      add_remark(cli::Palette::cyan, format("[ran there {:.1f}% of the time]", 100 * *value.time_share));
    if (subject.system_wide) add_remark(cli::Palette::cyan, "[system-wide]");
    if (value.out_of_range) add_remark(cli::Palette::yellow, "[out of range]");
    if (value.bottleneck) add_remark(cli::Palette::red, "<== bottleneck");
    if (value.over_threshold && !value.bottleneck) add_remark(cli::Palette::yellow, "[high]");
    // What is unsupported or missing has a note of its own.
    const bool multiplexed =
        value.value && value.coverage < 1 && (value.error || subject.kind == Subject::Kind::metric);
    const bool has_gap = value.partial && value.coverage == 0;
    if (value.reason.empty() || value.status == Status::unsupported || (multiplexed && !value.partial) ||
        has_gap)
      return;
    add_remark(cli::Palette::dim, "(" + utf8::printable(value.reason) + ")");
  }

  void add_footer(const Results& results) {
    const Times& times = results.times;
    if (!style_.times_only) text_ += '\n';
    if (style_.lists_runs && !std::isnan(times.elapsed)) text_ += list_runs(results, 6);
    if (!std::isnan(times.elapsed)) append(text_, "{:{}.6f} seconds elapsed", times.elapsed, kValueWidth);
    if (!std::isnan(times.elapsed) && results.ranks != 0) text_ += " on the slowest rank";
    if (results.elapsed_stddev && !std::isnan(times.elapsed)) {
      append(text_, "  (+- {:.2f}%)",
             spread_percent(times.elapsed, *results.elapsed_stddev, results.runs.size()));
    }
    if (times.user) append(text_, "\n{:{}.6f} seconds user", *times.user, kValueWidth);
    if (times.system) append(text_, "\n{:{}.6f} seconds system", *times.system, kValueWidth);
    if (results.turns > 1) {
      text_ += "\n\n Exact: ";
      cli::append_printable(text_, describe_differences(results));
    }
    text_.erase(text_.find_last_not_of('\n') + 1) += "\n\n";
    add_advice(results);
  }

  /// What each bottleneck means, and how to find where it happens.
  void add_advice(const Results& results) {
    constexpr std::size_t kWidth = 100;
    std::set<std::string_view> said;
    const auto paragraph = [&](std::string_view key, const std::string& text) {
      if (key.empty() || !said.insert(key).second) return false;
      cli::append_wrapped(text_, text, 1, kWidth);
      return true;
    };
    for (std::size_t i = 0; i < results.values.size(); ++i) {
      const Subject& subject = Row(results, i).subject;
      if (!results.values[i].bottleneck ||
          !paragraph(subject.name, format("{}: {}", subject.name, subject.meaning)))
        continue;
      const std::string events = shell_word(join(subject.sample_events, ","));
      append(text_, " To find where:\n   {}\n\n",
             utf8::printable(format("pmukit record -g -e {} {}", events, record_target())));
    }
    for (const Subject& subject : results.subjects) {
      if (paragraph(subject.method, subject.method)) text_ += '\n';
    }
  }

  /// One word for a shell.
  static std::string shell_word(std::string_view word) {
    const auto is_plain = [](char c) {
      return is_letter(c) || is_digit(c) || std::string_view("_-./:,=").find(c) != std::string_view::npos;
    };
    if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
    std::string text = "'";
    for (const char c : word) text += c == '\'' ? "'\\''" : std::string(1, c);
    return text + "'";
  }

  [[nodiscard]] std::string record_target() const {
    std::vector<std::string> words;
    if (const std::optional<Target>& target = query_.target) {
      for (const int process : target->processes) words.push_back(format("-p {}", process));
      for (const int thread : target->threads) words.push_back(format("-t {}", thread));
      for (const std::string& cgroup : target->cgroups) words.push_back("-G " + shell_word(cgroup));
      if (!target->cpus.empty()) words.push_back("-C " + format_cpu_list(target->cpus));
      if (words.empty()) words.emplace_back("-a");
    }
    if (!query_.command.empty()) words.emplace_back("--");
    for (const std::string& word : query_.command) words.push_back(shell_word(word));
    return words.empty() ? "-- COMMAND" : join(words, " ");
  }

  cli::Palette palette_;
  std::string text_;
  std::string time_;
  std::vector<std::string> names_;  // One for each subject.
  std::size_t name_width_ = 1;
  std::size_t unit_width_ = 0;
  std::size_t label_width_ = 0;
  std::size_t cgroup_width_ = 0;
};

}  // namespace

std::unique_ptr<StatLayout> make_stat_table(const StatLayout::Context& context) {
  return std::make_unique<StatTable>(context);
}

}  // namespace pmukit::commands
