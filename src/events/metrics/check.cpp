// Faults in a table's metrics that hold on every machine.
#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/metrics/formula.hpp"
#include "events/metrics/metrics.hpp"

namespace pmukit::metrics {
namespace {

class TableChecker {
 public:
  TableChecker(const catalog::Table& table, const NameTest& is_event)
      : rows_(table.metrics()), is_event_(is_event), references_(rows_.size()), marks_(rows_.size()) {
    for (std::size_t i = 0; i < rows_.size(); ++i) by_name_[to_lower(rows_[i].name())].push_back(i);
  }

  std::vector<Fault> run() && {
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      read(i, rows_[i].expression(), false);
      if (!rows_[i].threshold().empty()) read(i, rows_[i].threshold(), true);
    }
    for (std::size_t i = 0; i < rows_.size(); ++i) find_cycles(i);
    return std::move(faults_);
  }

 private:
  enum class Mark : std::uint8_t { unseen, on_path, done };

  void read(std::size_t row, std::string_view text, bool is_threshold) {
    const std::string_view part = is_threshold ? "threshold" : "formula";
    const Result<Formula> formula = parse_formula(text);
    if (!formula)
      return report(Fault::Kind::syntax, row, {}, format("in its {}: {}", part, formula.error().cause));
    // Linux guards a whole formula with one has_event(), since such events come and go together.
    const bool guarded = std::any_of(formula->begin(), formula->end(),
                                     [](const Step& step) { return step.op == Op::has_event; });
    std::unordered_set<std::string_view> seen;
    for (const Step& step : *formula) {
      const bool is_name = step.op == Op::name || step.op == Op::source_count || step.op == Op::scaled;
      if (!is_name || same_name(step.text, "duration_time") || !seen.insert(step.text).second) continue;
      std::string spec = spec_of(step.text);
      std::replace(spec.begin(), spec.end(), '?', '0');
      const std::optional<std::size_t> metric = find(step.text, row);
      if (metric && !is_threshold && (metric != row || !is_event_(spec))) references_[row].push_back(*metric);
      if (!metric && !guarded && !is_event_(spec))
        report(Fault::Kind::missing_event, row, spec,
               format("its {} needs {}, which is not defined", part, spec));
    }
  }

  /// The metric of that name for the same core type, or else any.
  [[nodiscard]] std::optional<std::size_t> find(std::string_view name, std::size_t from) const {
    const auto found = by_name_.find(to_lower(name));
    if (found == by_name_.end()) return std::nullopt;
    for (const std::size_t row : found->second) {
      if (rows_[row].pmu() == rows_[from].pmu()) return row;
    }
    return found->second.front();
  }

  /// Depth first, on a stack of its own, since a table may chain any number of metrics.
  void find_cycles(std::size_t start) {
    if (marks_[start] != Mark::unseen) return;
    std::vector<std::size_t> path = {start};
    while (!path.empty()) {
      std::vector<std::size_t>& pending = references_[path.back()];
      marks_[path.back()] = pending.empty() ? Mark::done : Mark::on_path;
      if (pending.empty()) {
        path.pop_back();
        continue;
      }
      const std::size_t next = pending.back();
      pending.pop_back();
      if (marks_[next] == Mark::unseen) path.push_back(next);
      if (marks_[next] == Mark::on_path)
        report_cycle({std::find(path.begin(), path.end(), next), path.end()});
    }
  }

  void report_cycle(std::span<const std::size_t> cycle) {
    std::string names;
    for (const std::size_t row : cycle) append(names, "{} -> ", rows_[row].name());
    names += rows_[cycle.front()].name();
    report(Fault::Kind::cycle, cycle.front(), names, "it is defined by itself: " + names);
  }

  void report(Fault::Kind kind, std::size_t row, std::string subject, std::string message) {
    faults_.push_back({kind, std::string(rows_[row].name()), std::move(subject), std::move(message),
                       format("{}:{}", rows_[row].file(), rows_[row].line())});
  }

  catalog::Views<catalog::MetricRow> rows_;
  const NameTest& is_event_;
  std::unordered_map<std::string, std::vector<std::size_t>> by_name_;
  std::vector<std::vector<std::size_t>> references_;
  std::vector<Mark> marks_;
  std::vector<Fault> faults_;
};

}  // namespace

std::vector<Fault> check(const catalog::Table& table,
                         const std::function<bool(std::string_view spec)>& is_event) {
  return TableChecker(table, is_event).run();
}

}  // namespace pmukit::metrics
