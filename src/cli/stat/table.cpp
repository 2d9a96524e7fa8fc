// The layout for people: a value, its name, and beside it whatever qualifies it.
#include <algorithm>
#include <cmath>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "layout.hpp"

namespace pmukit::commands {
namespace {

constexpr std::size_t kValueWidth = 18;
constexpr std::size_t kWidestName = 48;

class StatTable final : public StatLayout {
 public:
  StatTable(int fd, const stat::Request& request, const StatStyle& style)
      : StatLayout(fd, request, style), palette_(fd) {}

  Result<void> write(const stat::Report& report) override {
    text_.clear();
    if (names_.empty()) measure(report);
    time_ = report.time ? format("{:10.3f} ", *report.time) : "";
    if (!report.time) add_title(report);
    const stat::Row* previous = nullptr;
    for (std::size_t i = 0; i < report.rows.size(); ++i) {
      const stat::Row& row = report.rows[i];
      if (!lists(row)) continue;
      if (!report.time && previous != nullptr && is_metric(*previous) != is_metric(row)) text_ += '\n';
      add_row(report, row, names_[i % names_.size()]);
      previous = &row;
    }
    if (!report.time) add_footer(report);
    return write_all(fd_, text_, "the output");
  }

 private:
  static bool is_metric(const stat::Row& row) { return row.subject->kind == stat::Subject::Kind::metric; }
  static std::size_t columns(std::string_view text) {
    return static_cast<std::size_t>(std::ranges::count_if(text, [](char c) { return (c & 0xc0) != 0x80; }));
  }

  /// The dozens of events under a top-down tree would bury it.
  [[nodiscard]] bool lists(const stat::Row& row) const {
    const bool under_tree = row.subject->kind == stat::Subject::Kind::input && request_.topdown_level != 0;
    return shows(row) && (!under_tree || style_.verbose);
  }

  /// The lines that join node `index` of the top-down tree to its ancestors.
  static std::string branches(std::span<const stat::Row> rows, std::size_t index) {
    std::string lines;
    const int depth = rows[index].subject->level;
    for (int level = 2; level <= depth; ++level) {
      const auto rest = rows.subspan(index + 1);
      const auto next =
          std::ranges::find_if(rest, [&](const stat::Row& row) { return row.subject->level <= level; });
      const bool more = next != rest.end() && next->subject->level == level;
      lines += level == depth ? (more ? "├─ " : "└─ ") : (more ? "│  " : "   ");
    }
    return lines;
  }

  /// Works out names and widths once, so that intervals line up.
  void measure(const stat::Report& report) {
    const auto first = std::span(report.rows).first(report.subjects);
    for (std::size_t i = 0; i < first.size(); ++i) {
      std::string name;
      append_name(name, *first[i].subject);
      cli::append_printable(names_.emplace_back(branches(first, i)), name);
    }
    for (std::size_t i = 0; i < report.rows.size(); ++i) {
      const stat::Row& row = report.rows[i];
      if (!lists(row)) continue;
      name_width_ = std::max(name_width_, std::min(columns(names_[i % names_.size()]), kWidestName));
      unit_width_ = std::max(unit_width_, columns(row.subject->unit));
      label_width_ = std::max(label_width_, columns(row.aggregate->label));
      cgroup_width_ = std::max(cgroup_width_, columns(row.aggregate->cgroup));
    }
  }

  [[nodiscard]] std::string target() const {
    if (!request_.scope) return "'" + join(request_.command, " ") + "'";
    const count::Scope& scope = *request_.scope;
    if (style_.hide_idle) return "every thread";
    if (!scope.follows_tasks())
      return scope.cpus.empty() ? "the whole system" : "CPU " + format_cpu_list(scope.cpus);
    std::vector<std::string> tasks;
    for (const int process : scope.processes) tasks.push_back(format("process {}", process));
    for (const int thread : scope.threads) tasks.push_back(format("thread {}", thread));
    return join(tasks, ", ");
  }

  void add_title(const stat::Report& report) {
    std::string title = "Counts for ";
    cli::append_printable(title, target());
    if (report.repeats > 1) append(title, " (mean of {} runs)", report.repeats);
    append(text_, "\n {}\n\n", palette_(cli::Palette::bold, title + ":"));
  }

  [[nodiscard]] std::string number(const stat::Row& row) const {
    if (!row.value) {
      return row.status == Status::unsupported   ? "<not supported>"
             : row.status == Status::not_counted ? "<not counted>"
                                                 : "<no value>";
    }
    const double size = std::abs(*row.value);
    const std::string& unit = row.subject->unit;
    int decimals = size != 0 && size < 1 && unit != "%" && unit != "msec" ? 4 : 2;
    if (!is_metric(row) && (unit.empty() || unit == "ns") && size >= 100) decimals = 0;
    if (size != 0 && size < 1e-3) return format("{:.2e}", *row.value);
    std::string digits = row.whole ? std::to_string(*row.whole) : format("{:.{}f}", *row.value, decimals);
    if (style_.plain_numbers) return digits;
    const std::size_t sign = digits.starts_with('-') ? 1 : 0;
    for (std::size_t at = std::min(digits.find('.'), digits.size()); at > sign + 3;)
      digits.insert(at -= 3, 1, ',');
    return digits;
  }

  void add_padded(std::string_view text, std::size_t width) {
    if (width == 0) return;
    cli::append_printable(text_, text);
    text_.append(width - std::min(width, columns(text)) + 1, ' ');
  }

  void add_remark(cli::Palette::Style style, std::string_view remark) {
    text_.append("  ").append(palette_(style, remark));
  }

  void add_row(const stat::Report& report, const stat::Row& row, const std::string& name) {
    text_ += time_;
    add_padded(row.aggregate->label, label_width_);
    if (counts_cpus()) append(text_, "{:4} ", row.aggregate->cpus);
    const std::string value = number(row);
    text_.append(kValueWidth - std::min(kValueWidth, value.size()), ' ');
    text_.append(row.value || !palette_.enabled() ? value : palette_(cli::Palette::dim, value)) += ' ';
    add_padded(row.subject->unit, unit_width_);
    text_ += ' ';
    add_padded(name, name_width_);
    add_padded(row.aggregate->cgroup, cgroup_width_);
    if (row.ratio) append(text_, " # {:8.3f} {:<17}", row.ratio->value, row.ratio->unit);
    add_remarks(report, row);
    text_.erase(text_.find_last_not_of(' ') + 1) += '\n';
  }

  void add_remarks(const stat::Report& report, const stat::Row& row) {
    if (row.value && row.stddev)
      append(text_, "  (+- {:.2f}%)", spread_percent(*row.value, *row.stddev, report.repeats));
    if (row.status == Status::estimated) {
      std::string remark =
          format("[{} {:.1f}% of the time", request_.scale ? "estimated from" : "only", 100 * row.coverage);
      if (row.error && row.value && *row.value > 0) {
        const double percent = 100 * *row.error / *row.value;
        append(remark, ", error {:.{}f}%", percent, percent < 1 ? 2 : 1);
      }
      add_remark(cli::Palette::yellow, remark + "]");
    }
    if (row.subject->system_wide) add_remark(cli::Palette::cyan, "[system-wide]");
    if (row.bottleneck) add_remark(cli::Palette::red, "<== bottleneck");
    if (row.over_threshold && !row.bottleneck) add_remark(cli::Palette::yellow, "[high]");
    // What is unsupported was explained before the run.
    const bool self_evident = row.status == Status::estimated && row.value && (row.error || is_metric(row));
    if (row.reason.empty() || row.status == Status::unsupported || self_evident) return;
    std::string reason;
    cli::append_printable(reason, row.reason);
    add_remark(cli::Palette::dim, "(" + reason + ")");
  }

  void add_footer(const stat::Report& report) {
    const stat::Times& times = report.times;
    append(text_, "\n{:{}.6f} seconds elapsed", times.elapsed, kValueWidth);
    if (report.elapsed_stddev) {
      append(text_, "  (+- {:.2f}%)", spread_percent(times.elapsed, *report.elapsed_stddev, report.repeats));
    }
    if (times.user) append(text_, "\n{:{}.6f} seconds user", *times.user, kValueWidth);
    if (times.system) append(text_, "\n{:{}.6f} seconds system", *times.system, kValueWidth);
    if (report.turns > 1) {
      text_ += "\n\n Exact: ";
      cli::append_printable(text_, describe_differences(report));
    }
    text_ += "\n\n";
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

std::unique_ptr<StatLayout> make_stat_table(int fd, const stat::Request& request, const StatStyle& style) {
  return std::make_unique<StatTable>(fd, request, style);
}

}  // namespace pmukit::commands
