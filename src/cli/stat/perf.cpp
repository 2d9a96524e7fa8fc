// The layouts of `perf stat -x` and `perf stat -j`, field for field, for scripts that read them.
#include <array>
#include <charconv>

#include "base/file.hpp"
#include "base/format.hpp"
#include "cli/shared/counting/query_flags.hpp"
#include "layout.hpp"

namespace pmukit::commands {
namespace {

class StatPerf final : public StatLayout {
 public:
  using StatLayout::StatLayout;

  Result<void> write(const Results& results) override {
    text_.clear();
    time_.clear();
    if (results.time) append(time_, "{:{}.9f}", *results.time, style_.perf_json ? 1 : 16);
    if (!results.time && schedule_.interval && !style_.perf_json && style_.marks_summary)
      append(time_, "{:>16}", "summary");
    if (!time_.empty()) time_ += style_.separator;
    while (subjects_.size() < results.subjects.size())
      subjects_.push_back(words_of(results.subjects[subjects_.size()]));
    for (std::size_t i = 0; i < results.values.size(); ++i) {
      const std::size_t index = index_in_perf_order(results, i);
      const Row row(results, index);
      if (!shows(row)) continue;
      words_ = &subjects_[index % results.subjects.size()];
      style_.perf_json ? add_object(results, row) : add_fields(results, row);
    }
    if (results.turns > 1 && !style_.perf_json) append(text_, "# {}\n", describe_differences(results));
    return write_all(fd_, text_, "the output");
  }

 private:
  /// What is the same in all of a subject's lines.
  struct Words {
    std::string name;
    std::string fields;  // Its unit and name, between separators.
  };

  [[nodiscard]] Words words_of(const Subject& subject) const {
    Words words{name_of(subject), style_.separator};
    for (const std::string_view field : {unit_of(subject), std::string_view(words.name)})
      add_field(words.fields, field);
    return words;
  }

  void add_field(std::string& out, std::string_view text) const {
    if (!style_.perf_json) cli::append_separated(out, text, style_.separator);
    out += style_.separator;
  }

  static double variance(const Results& results, const Row& row) {
    return spread_percent(row.value.value.value_or(0), row.value.stddev.value_or(0), results.runs.size());
  }

  /// Polling writes two of these for each event, so they bypass the parsing of a format.
  void add_number(std::uint64_t number) {
    std::array<char, 20> digits{};
    text_.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr);
  }

  void add_value(const Row& row) {
    if (const std::optional<std::uint64_t> whole = row.whole()) {
      add_number(*whole);
      if (style_.perf_json) text_ += ".000000";
    } else if (const std::optional<double> number = row.number()) {
      const bool plain_count = unit_of(row.subject).empty() || unit_of(row.subject) == "ns";
      append(text_, "{:.{}f}", *number, style_.perf_json || row.is_metric() ? 6 : plain_count ? 0 : 2);
    } else {
      text_ += row.value.status == Status::unsupported ? "<not supported>" : "<not counted>";
    }
  }

  /// The last two fields: a metric's own value and name, or an event's ratio.
  std::optional<Ratio> figure_of(const Row& row) {
    if (!row.is_metric()) return row.ratio();
    if (!row.value.value) return std::nullopt;
    figure_unit_ = row.subject.unit.empty() ? words_->name : format("{}  {}", row.subject.unit, words_->name);
    return Ratio{*row.value.value, figure_unit_};
  }

  void add_fields(const Results& results, const Row& row) {
    const std::string& separator = style_.separator;
    text_ += time_;
    if (query_.aggregation != Aggregation::all)
      add_field(text_, cli::label_of(row.aggregate, query_.aggregation));
    if (counts_cpus()) append(text_, "{}{}", row.aggregate.cpus, separator);
    add_value(row);
    text_ += words_->fields;
    if (has_cgroups()) add_field(text_, row.aggregate.cgroup);
    if (schedule_.repeats != 1) append(text_, "{:.2f}%{}", variance(results, row), separator);
    add_number(row.value.running);
    // The layout has no field for a status, so a partial count says so in the figure's place.
    const std::optional<Ratio> figure = row.value.partial ? std::nullopt : figure_of(row);
    const bool simulated = row.value.status == Status::simulated;
    if (row.value.coverage == 1 && !figure && !row.value.partial && !simulated) {
      text_ += usual_end_;
      return;
    }
    append(text_, "{0}{1:.2f}{0}", separator, 100 * row.value.coverage);
    if (figure) append(text_, "{:.3f}", figure->value);
    text_ += separator;
    if (figure) cli::append_separated(text_, figure->unit, separator);
    if (row.value.partial) text_ += "partial count";
    if (simulated) text_ += figure || row.value.partial ? " (simulated)" : "simulated";
    text_ += '\n';
  }

  void add_text_member(std::string_view key, std::string_view text) {
    text_.append("\"").append(key).append("\" : ");
    cli::append_json(text_, text);
    text_ += ", ";
  }

  void add_object(const Results& results, const Row& row) {
    text_ += '{';
    if (!time_.empty()) text_.append("\"interval\" : ").append(time_).append(", ");
    if (query_.aggregation == Aggregation::cpu) {
      append(text_, R"("cpu" : "{}", )", row.aggregate.cpu);
    } else if (query_.aggregation != Aggregation::all) {
      add_text_member(cli::name_of(query_.aggregation), cli::label_of(row.aggregate, query_.aggregation));
    }
    if (counts_cpus()) append(text_, R"("aggregate-number" : {}, )", row.aggregate.cpus);
    text_ += R"("counter-value" : ")";
    add_value(row);
    text_ += "\", ";
    add_text_member("unit", unit_of(row.subject));
    add_text_member("event", words_->name);
    if (has_cgroups()) add_text_member("cgroup", row.aggregate.cgroup);
    if (schedule_.repeats != 1) append(text_, R"("variance" : {:.2f}, )", variance(results, row));
    if (row.value.partial || row.value.status == Status::simulated)
      add_text_member("status", to_string(row.value.status));
    if (row.value.partial) add_text_member("reason", row.value.reason);
    const Ratio figure = figure_of(row).value_or(Ratio{});
    append(text_,
           R"("event-runtime" : {}, "pcnt-running" : {:.2f}, "metric-value" : {:.6f}, "metric-unit" : )",
           row.value.running, 100 * row.value.coverage, figure.value);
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

std::unique_ptr<StatLayout> make_stat_perf(const StatLayout::Context& context) {
  return std::make_unique<StatPerf>(context);
}

}  // namespace pmukit::commands
