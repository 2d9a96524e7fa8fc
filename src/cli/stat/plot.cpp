#include "plot.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/html/html.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "cli/shared/counting/query_flags.hpp"

namespace pmukit::commands {
namespace {

/// Writes what page/plot.js describes.
class StatPlot final : public StatLayout {
 public:
  using StatLayout::StatLayout;

  Result<void> write(const Results& results) override {
    if (!results.time && !has_started_)
      return fail(ErrorKind::usage, "there are no intervals to plot", "count with -I");
    // A program's regions have totals only, which are not the command's.
    if (std::ranges::any_of(results.aggregates, [](const Aggregate& at) { return !at.region.empty(); }))
      return {};
    std::string text = std::exchange(has_started_, true) ? "" : start_of_page();
    std::vector<std::string> series, values, notes;
    for (std::size_t i = 0; i < results.values.size(); ++i) {
      const Row row(results, i);
      const bool is_under_tree = row.subject.kind == Subject::Kind::input && query_.topdown_level != 0;
      if (!shows(row) || (is_under_tree && !style_.verbose)) continue;
      const std::size_t subject = i % results.subjects.size();
      const std::string label(
          trim(cli::label_of(row.aggregate, results.aggregation) + ' ' + row.aggregate.cgroup));
      const auto [entry, is_new] = series_.try_emplace({subject, label}, series_.size());
      if (is_new) series.push_back(series_of(row, subject, label));
      values.push_back(value_of(row, entry->second));
    }
    notes.reserve(results.notes.size());
    for (const std::string& note : results.notes) notes.push_back(string_of(note));
    const std::string json = format(R"({{"time":{},"elapsed":{},"series":[{}],"values":[{}],"notes":[{}]}})",
                                    number_of(results.time), number_of(results.times.elapsed),
                                    join(series, ","), join(values, ","), join(notes, ","));
    append(text, "<p class=\"results\" hidden>{}</p>\n", html::text(json));
    return write_all(fd_, text, "the results");
  }

 private:
  [[nodiscard]] std::string start_of_page() const {
    // These are on the stack because pointers in static data are relocated at every start of the program.
    const std::string_view styles[] = {
#include "plot_styles.inc"
    };
    const std::string_view scripts[] = {
#include "plot_scripts.inc"
    };
    const std::string_view body[] = {
#include "plot_body.inc"
    };
    std::string title = style_.source.empty() ? "Counts for " + target() : "Counts from " + style_.source;
    if (style_.rank >= 0) append(title, ", rank {}", style_.rank);
    return html::head(title, styles).append(body[0]).append(html::script(scripts));
  }

  static std::string string_of(std::string_view text) {
    std::string json;
    cli::append_json(json, utf8::printable(text));
    return json;
  }

  static std::string number_of(std::optional<double> number) {
    return number && std::isfinite(*number) ? format("{}", *number) : "null";
  }

  static std::string series_of(const Row& row, std::size_t subject, std::string_view label) {
    return format(
        R"({{"subject":{},"name":{},"unit":{},"isMetric":{},"addsUp":{},"isSystemWide":{},"label":{}}})",
        subject, string_of(name_of(row.subject)), string_of(unit_of(row.subject)), row.is_metric(),
        row.subject.adds_up, row.subject.system_wide, string_of(label));
  }

  static std::string value_of(const Row& row, std::size_t series) {
    const Value& value = row.value;
    if (value.status == Status::exact && value.reason.empty() && !value.partial && !value.out_of_range)
      return format("[{},{}]", series, number_of(row.number()));
    std::optional<double> error = value.error;
    if (error && row.subject.is_clock) *error /= 1e6;
    return format(
        R"([{},{},{{"status":"{}","coverage":{},"error":{},"isPartial":{},"isOutOfRange":{},"reason":{}}}])",
        series, number_of(row.number()), to_string(value.status), number_of(value.coverage), number_of(error),
        value.partial, value.out_of_range, string_of(value.reason));
  }

  bool has_started_ = false;
  std::map<std::pair<std::size_t, std::string>, std::size_t> series_;  // By subject and aggregate.
};

}  // namespace

std::unique_ptr<StatLayout> make_stat_plot(const StatLayout::Context& context) {
  return std::make_unique<StatPlot>(context);
}

}  // namespace pmukit::commands
