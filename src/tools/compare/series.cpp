#include "tools/compare/series.hpp"

#include <algorithm>

namespace pmukit::compare {
namespace {

bool is_repeatable(const Series& series) {
  return series.status == Status::simulated &&
         std::ranges::adjacent_find(series.values, std::not_equal_to()) == series.values.end();
}

}  // namespace

void Series::add(const Value& value) {
  values.push_back(value.value.value_or(0));
  status = weakest(status, value.status);
  if (reason.empty() && (!value.value || value.partial))
    reason = value.reason.empty() ? "a run has no whole count" : value.reason;
}

void judge(Row& row, const Series& baseline, const Series& own, const Estimator& estimate) {
  row.status = weakest(baseline.status, own.status);
  row.reason = baseline.reason.empty() ? own.reason : baseline.reason;
  if (!row.reason.empty()) return;
  Change change = estimate(baseline.values, own.values);
  if (is_repeatable(baseline) && is_repeatable(own)) change.interval = {change.difference, change.difference};
  row.change = change;
}

void note_few_simulated_runs(Comparison& comparison) {
  if (std::ranges::min(comparison.runs) >= kRunsToShowRepeatable ||
      std::ranges::count(comparison.rows, Status::simulated, &Row::status) == 0)
    return;
  comparison.notes.push_back({ErrorKind::ambiguous,
                              "the verdicts hold only if each command does the same work in every run",
                              "three runs of each would check that"});
}

}  // namespace pmukit::compare
