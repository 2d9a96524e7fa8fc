// Other metrics for counts that were taken earlier. Their formulas are bound for the machine that counted,
// each event is found among the saved counters by its bits, and the Evaluator does the rest, as it does in a
// live run.
#pragma once

#include <map>
#include <memory>

#include "count/saved/counts.hpp"

namespace pmukit::saved {

struct MetricChoice {
  std::vector<std::string> metrics;  // As Query's.
  int topdown_level = 0;
  std::string dialect = "auto";
  bool keeps_saved = false;  // The saved metrics stay, beside these.
  /// Saved counts bring their machine, so `cpu` only chooses the tables. perf's output has none.
  PlatformOptions platform;
  std::optional<bool> smt;  // For perf's output. None: as its events suggest.

  [[nodiscard]] bool empty() const { return metrics.empty() && topdown_level == 0; }
};

class Binding;

/// Serves any number of files, and binds the metrics only once for those that are alike.
class Reevaluation {
 public:
  explicit Reevaluation(MetricChoice choice) : choice_(std::move(choice)) {}

  [[nodiscard]] const MetricChoice& choice() const { return choice_; }
  /// The results of an interval or a run, with the chosen metrics. What the user should know is added to
  /// `notes`.
  Result<Results> evaluate(const Header& header, const Frame& frame, std::vector<Error>& notes);

 private:
  MetricChoice choice_;
  std::map<std::string, std::shared_ptr<const Binding>> bindings_;
};

}  // namespace pmukit::saved
