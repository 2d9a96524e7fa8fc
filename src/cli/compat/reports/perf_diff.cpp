// `perf diff`: any number of recordings, each compared with the first.
#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "cli/compat/reports/perf_columns.hpp"
#include "cli/compat/reports/readers.hpp"
#include "cli/shared/pager.hpp"
#include "profile/aggregate/diff.hpp"

namespace pmukit::commands {
namespace {

class PerfDiffer {
 public:
  explicit PerfDiffer(const CommandLine& line) : line_(line), files_(line.operands) {
    if (files_.empty()) files_ = {"perf.data"};
    if (files_.size() == 1) files_.insert(files_.begin(), "perf.data.old");
  }

  Result<std::string> run() && {
    PMUKIT_TRY(read_own_flags());
    const std::vector<profile::Key> keys = with_implied_keys(shown_);
    flags_.stream.naming.lines = has_key(keys, profile::Key::srcline);
    for (const std::string& file : files_) {
      const profile::Profile& added =
          profiles_.emplace_back(PMUKIT_TRY(read_recordings(flags_, {&file, 1}, {.keys = keys})));
      for (profile::FrameId id{}; id != added.frames.end_id(); ++id) {
        if (added.frames[id].in_kernel) kernel_dsos_.emplace(added.frames.dso(id));
      }
    }
    for (const profile::EventId event : PMUKIT_TRY(profiles_[0].find_events({})))
      PMUKIT_TRY(add_event(event));
    return std::move(text_);
  }

 private:
  /// A row in each recording. Its share is in percent.
  struct Side {
    profile::Weight weight;
    double share = 0;
  };
  using Line = std::pair<std::vector<std::string>, std::vector<Side>>;

  Result<void> read_own_flags() {
    flags_ = PMUKIT_TRY(recording_flags_of(line_));
    const std::string sort = line_.value("--sort").value_or("dso,symbol");
    for (const std::string_view name : split(sort, ',')) shown_.push_back(PMUKIT_TRY(parse_perf_key(name)));
    method_ = line_.value("--compute").value_or("delta-abs");
    if (method_ != "delta" && method_ != "delta-abs" && method_ != "ratio")
      return fail(ErrorKind::usage, format("--compute {} is not supported", method_),
                  "use delta, delta-abs or ratio");
    const auto last = static_cast<double>(files_.size() - 1);
    order_ = static_cast<std::size_t>(PMUKIT_TRY(number_of_flag(line_, "--order", 0, last)).value_or(1));
    return {};
  }

  Result<std::vector<Line>> lines_of(profile::EventId event) const {
    const profile::Profile& baseline = profiles_[0];
    std::map<std::vector<std::string>, std::vector<Side>> joined;
    for (std::size_t i = 1; i < profiles_.size(); ++i) {
      const profile::Profile& other = profiles_[i];
      Result<profile::EventId> same = counterpart(other, baseline.events[event]);
      if (!same)
        return fail(ErrorKind::usage, format("it didn't sample {}", baseline.events[event].name),
                    "record each with the same events", files_[i]);
      for (const profile::Difference& row :
           PMUKIT_TRY(compare(baseline, event, other, *same, {.filter = flags_.frames}))) {
        std::vector<Side>& sides = joined.try_emplace(row.keys, profiles_.size()).first->second;
        sides[0] = {row.before, row.before.percent_of(baseline.events[event].total)};
        sides[i] = {row.after, row.after.percent_of(other.events[*same].total)};
      }
    }
    std::vector<Line> lines(joined.begin(), joined.end());
    if (line_.has("--baseline-only"))
      std::erase_if(lines, [](const Line& line) { return line.second[0].weight.samples == 0; });
    std::ranges::stable_sort(lines, std::greater(), [&](const Line& line) { return rank(line.second); });
    return lines;
  }

  static double ratio_of(const Side& side, const Side& base) {
    return base.weight.period == 0
               ? 0
               : static_cast<double>(side.weight.period) / static_cast<double>(base.weight.period);
  }

  /// As in perf, rows that the ordering recording lacks come last.
  [[nodiscard]] std::pair<bool, double> rank(std::span<const Side> sides) const {
    const Side& side = sides[order_];
    if (order_ == 0 || side.weight.samples == 0) return {false, sides[0].share};
    const double delta = side.share - sides[0].share;
    return {true, method_ == "ratio"   ? ratio_of(side, sides[0])
                  : method_ == "delta" ? delta
                                       : std::abs(delta)};
  }

  [[nodiscard]] std::vector<std::string> cells_of(const Line& line) const {
    const Side& base = line.second[0];
    std::vector<std::string> cells;
    for (const Side& side : line.second) {
      const bool has_row = side.weight.samples != 0;
      cells.push_back(!has_row                   ? ""
                      : &side == &base           ? format("{:.2f}%", base.share)
                      : method_ != "ratio"       ? format("{:+.2f}%", side.share - base.share)
                      : base.weight.samples == 0 ? "N/A"
                                                 : format("{:.6f}", ratio_of(side, base)));
      if (line_.has("--period")) cells.push_back(has_row ? std::to_string(side.weight.period) : "");
    }
    const std::vector<profile::Key>& keys = profiles_[0].options.keys;
    const bool in_kernel = has_key(keys, profile::Key::dso) &&
                           kernel_dsos_.contains(perf_key_cell(profile::Key::dso, keys, line.first, false));
    for (const profile::Key key : shown_) cells.push_back(perf_key_cell(key, keys, line.first, in_kernel));
    return cells;
  }

  void add_heading(const profile::Event& event) {
    append(text_, "{}# Event '{}'\n#\n", text_.empty() ? "" : "\n", utf8::printable(event.name));
    if (files_.size() == 2) return;
    text_ += "# Data files:\n";
    for (std::size_t i = 0; i < files_.size(); ++i)
      append(text_, "#  [{}] {} {}\n", i, utf8::printable(files_[i]), i == 0 ? "(Baseline)" : "");
    text_ += "#\n";
  }

  Result<void> add_event(profile::EventId event) {
    PerfColumns columns(line_);
    const std::string title = method_ == "ratio" ? "Ratio" : method_ == "delta" ? "Delta" : "Delta Abs";
    for (std::size_t i = 0; i < files_.size(); ++i) {
      const std::string number = files_.size() > 2 ? format("/{}", i) : "";
      columns.add_figure((i == 0 ? "Baseline" : title) + number, i > 0 && method_ == "ratio" ? 14 : 7);
      if (line_.has("--period")) columns.add_figure((i == 0 ? "Base period" : "Period") + number, 14);
    }
    for (const profile::Key key : shown_) columns.add_key(key);
    for (const Line& line : PMUKIT_TRY(lines_of(event))) columns.add_row(cells_of(line));
    if (!line_.has("--quiet")) add_heading(profiles_[0].events[event]);
    columns.append_to(text_);
    return {};
  }

  const CommandLine& line_;
  std::vector<std::string> files_;
  RecordingFlags flags_;
  std::vector<profile::Key> shown_;
  std::string method_;
  std::size_t order_ = 1;
  std::vector<profile::Profile> profiles_;
  std::set<std::string> kernel_dsos_;
  std::string text_;
};

}  // namespace

Result<int> run_perf_diff(CommandLine& line) {
  PMUKIT_TRY(cli::print_paged(PMUKIT_TRY(PerfDiffer(line).run())));
  return 0;
}

}  // namespace pmukit::commands
