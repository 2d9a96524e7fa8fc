// The layouts of `perf stat -x` and `perf stat -j`, field for field, for scripts that read them.
#include <array>
#include <charconv>

#include "base/file.hpp"
#include "base/format.hpp"
#include "layout.hpp"

namespace pmukit::commands {
namespace {

class StatPerf final : public StatLayout {
 public:
  using StatLayout::StatLayout;

  Result<void> write(const stat::Report& report) override {
    text_.clear();
    time_.clear();
    if (report.time) append(time_, "{:{}.9f}", *report.time, style_.perf_json ? 1 : 16);
    if (!report.time && request_.interval && !style_.perf_json) append(time_, "{:>16}", "summary");
    if (!time_.empty()) time_ += style_.separator;
    while (subjects_.size() < report.subjects)
      subjects_.push_back(words_of(*report.rows[subjects_.size()].subject));
    // perf lists CPUs and threads within each event, and events within any other aggregate.
    const bool by_event = request_.per == count::Per::cpu || request_.per == count::Per::thread;
    const std::size_t subjects = report.subjects;
    const std::size_t aggregates = report.rows.size() / subjects;
    for (std::size_t i = 0; i < report.rows.size(); ++i) {
      const std::size_t index = by_event ? i % aggregates * subjects + i / aggregates : i;
      const stat::Row& row = report.rows[index];
      if (!shows(row)) continue;
      words_ = &subjects_[index % subjects];
      style_.perf_json ? add_object(report, row) : add_fields(report, row);
    }
    if (report.turns > 1 && !style_.perf_json) append(text_, "# {}\n", describe_differences(report));
    return write_all(fd_, text_, "the output");
  }

 private:
  /// What is the same in all of a subject's lines.
  struct Words {
    std::string name;
    std::string fields;  // Its unit and name, between separators.
  };

  [[nodiscard]] Words words_of(const stat::Subject& subject) const {
    Words words;
    append_name(words.name, subject);
    words.fields = format("{0}{1}{0}{2}{0}", style_.separator, subject.unit, words.name);
    return words;
  }

  static bool is_metric(const stat::Row& row) { return row.subject->kind == stat::Subject::Kind::metric; }

  static double variance(const stat::Report& report, const stat::Row& row) {
    return spread_percent(row.value.value_or(0), row.stddev.value_or(0), report.repeats);
  }

  /// Polling writes two of these for each event, so they bypass the parsing of a format.
  void add_number(std::uint64_t number) {
    std::array<char, 20> digits{};
    text_.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr);
  }

  void add_value(const stat::Row& row) {
    if (!row.value) {
      text_ += row.status == Status::unsupported ? "<not supported>" : "<not counted>";
    } else if (row.whole) {
      add_number(*row.whole);
      if (style_.perf_json) text_ += ".000000";
    } else {
      const bool plain_count = row.subject->unit.empty() || row.subject->unit == "ns";
      append(text_, "{:.{}f}", *row.value, style_.perf_json || is_metric(row) ? 6 : plain_count ? 0 : 2);
    }
  }

  /// The last two fields: a metric's own value and name, or an event's ratio.
  std::optional<stat::Ratio> figure_of(const stat::Row& row) {
    if (!is_metric(row)) return row.ratio;
    if (!row.value) return std::nullopt;
    figure_unit_ =
        row.subject->unit.empty() ? words_->name : format("{}  {}", row.subject->unit, words_->name);
    return stat::Ratio{*row.value, figure_unit_};
  }

  /// perf quotes nothing, so text that others choose must not pass for more fields or lines.
  void add_guarded(std::string_view text) {
    std::size_t at = text_.size();
    cli::append_printable(text_, text);
    const std::string& separator = style_.separator;
    for (; (at = text_.find(separator, at)) != std::string::npos; ++at)
      text_.replace(at, separator.size(), "_");
  }

  void add_fields(const stat::Report& report, const stat::Row& row) {
    const std::string& separator = style_.separator;
    text_ += time_;
    if (request_.per == count::Per::thread) {
      add_guarded(row.aggregate->label);
      text_ += separator;
    } else if (request_.per != count::Per::all) {
      text_.append(row.aggregate->label).append(separator);
    }
    if (counts_cpus()) append(text_, "{}{}", row.aggregate->cpus, separator);
    add_value(row);
    text_ += words_->fields;
    if (has_cgroups()) text_.append(row.aggregate->cgroup).append(separator);
    if (request_.repeats != 1) append(text_, "{:.2f}%{}", variance(report, row), separator);
    add_number(row.running);
    const std::optional<stat::Ratio> figure = figure_of(row);
    if (row.coverage == 1 && !figure) {
      text_ += usual_end_;
      return;
    }
    append(text_, "{0}{1:.2f}{0}", separator, 100 * row.coverage);
    if (figure) append(text_, "{:.3f}", figure->value);
    text_.append(separator).append(figure ? figure->unit : "") += '\n';
  }

  void add_text_member(std::string_view key, std::string_view text) {
    text_.append("\"").append(key).append("\" : ");
    cli::append_json(text_, text);
    text_ += ", ";
  }

  void add_object(const stat::Report& report, const stat::Row& row) {
    text_ += '{';
    if (!time_.empty()) text_.append("\"interval\" : ").append(time_).append(", ");
    if (request_.per == count::Per::cpu) {
      append(text_, R"("cpu" : "{}", )", row.aggregate->bucket.cpu);
    } else if (request_.per != count::Per::all) {
      add_text_member(aggregate_key(), row.aggregate->label);
    }
    if (counts_cpus()) append(text_, R"("aggregate-number" : {}, )", row.aggregate->cpus);
    text_ += R"("counter-value" : ")";
    add_value(row);
    text_ += "\", ";
    add_text_member("unit", row.subject->unit);
    add_text_member("event", words_->name);
    if (has_cgroups()) add_text_member("cgroup", row.aggregate->cgroup);
    if (request_.repeats != 1) append(text_, R"("variance" : {:.2f}, )", variance(report, row));
    const stat::Ratio figure = figure_of(row).value_or(stat::Ratio{});
    append(text_,
           R"("event-runtime" : {}, "pcnt-running" : {:.2f}, "metric-value" : {:.6f}, "metric-unit" : )",
           row.running, 100 * row.coverage, figure.value);
    cli::append_json(text_, figure.unit);
    text_ += "}\n";
  }

  std::string text_;
  std::string time_;
  std::vector<Words> subjects_;
  const Words* words_ = nullptr;  // Of the row that is being written.
  const std::string usual_end_ = format("{0}100.00{0}{0}\n", style_.separator);
  std::string figure_unit_;
};

}  // namespace

std::unique_ptr<StatLayout> make_stat_perf(int fd, const stat::Request& request, const StatStyle& style) {
  return std::make_unique<StatPerf>(fd, request, style);
}

}  // namespace pmukit::commands
