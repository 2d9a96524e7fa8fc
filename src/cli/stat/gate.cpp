#include "gate.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "cli/shared/command.hpp"

namespace pmukit::commands {
namespace {

std::string condition_name(std::size_t index) {
  return index == 0 ? "fail_if" : format("fail_if_{}", index + 1);
}

}  // namespace

std::vector<std::string> StatGate::metrics() const {
  std::vector<std::string> metrics;
  for (const std::string& condition : conditions)
    metrics.push_back(format("{}={}", condition_name(metrics.size()), condition));
  return metrics;
}

void StatGate::judge(const Subject& subject, const Value& value) {
  const auto take = [&](const std::string& condition, bool settled, bool holds) {
    const std::string text = format("'{}' holds", condition);
    if (holds && !value.partial && std::ranges::count(crossed_, text) == 0) crossed_.push_back(text);
    if (settled && !value.partial) return;
    unsettled_ = {
        ErrorKind::unsupported,
        format("the counts don't settle '{}'{}{}", condition, value.reason.empty() ? "" : ": ", value.reason),
        value.value && !value.partial ? "add to -M the other metrics that it names" : ""};
  };
  for (std::size_t i = 0; i < conditions.size(); ++i) {
    if (subject.name != condition_name(i)) continue;
    // Like a threshold, it must hold in most runs, or on any rank.
    const bool holds = value.spread ? value.spread->max > 0.5 : value.value > 0.5;
    take(conditions[i], value.value.has_value(), holds);
  }
  if (!on_threshold || subject.threshold.empty()) return;
  has_threshold_ = true;
  // A core type on which nothing ran has nothing to judge.
  if (value.time_share != 0.0)
    take(subject.threshold, value.over_threshold || value.under_threshold, value.over_threshold);
}

void StatGate::observe(const Results& results) {
  if ((!on_threshold && conditions.empty()) || has_totals_) return;
  if (!results.time) {
    has_totals_ = true;
    crossed_.clear();
    unsettled_.reset();
  }
  for (std::size_t i = 0; i < results.values.size(); ++i) {
    const Subject& subject = results.subjects[i % results.subjects.size()];
    if (subject.kind == Subject::Kind::metric && results.values[i].applies) judge(subject, results.values[i]);
  }
}

Result<int> StatGate::status() const {
  if (!crossed_.empty()) return cli::kExitFindings;
  if (unsettled_) return fail(*unsettled_);
  if (!on_threshold || has_threshold_ || lacks_uncore) return 0;
  return fail(ErrorKind::usage, "--fail-on-threshold finds no metric with a threshold",
              "choose one with -M, or give a condition with --fail-if");
}

}  // namespace pmukit::commands
