// Turns metrics' thresholds, and the conditions of --fail-if, into an exit status.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "pmukit/results.hpp"

namespace pmukit::commands {

class StatGate {
 public:
  bool on_threshold = false;
  std::vector<std::string> conditions;
  bool lacks_uncore = false;  // Another rank judges the metrics that need it.

  /// The conditions as metrics, which must be counted.
  [[nodiscard]] std::vector<std::string> metrics() const;
  /// The totals decide. Without any, each interval does.
  void observe(const Results& results);
  /// 1 if something is over its threshold or a condition holds, and `crossed` then says which. It is an error
  /// if the counts don't settle it: a gate must never pass for lack of a value.
  Result<int> status() const;
  [[nodiscard]] const std::vector<std::string>& crossed() const { return crossed_; }

 private:
  void judge(const Subject& subject, const Value& value);

  std::vector<std::string> crossed_;
  std::optional<Error> unsettled_;
  bool has_threshold_ = false;
  bool has_totals_ = false;
};

}  // namespace pmukit::commands
