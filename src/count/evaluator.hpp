// From one aggregate's sums to its values. Every command and API gets its numbers, statuses and reasons here.
#pragma once

#include <span>

#include "count/aggregator.hpp"
#include "count/findings.hpp"

namespace pmukit::count {

class Evaluator {
 public:
  /// Where the totals stand among the aggregates of a view.
  struct Position {
    bool first = true;  // It takes the values that belong to no aggregate, such as the elapsed time.
    bool whole = true;  // It isn't one CPU, socket or thread of several.
  };

  /// All must outlive it.
  Evaluator(const Resolved& resolved, const Findings& findings, const Totals& totals, const Times& times,
            Position position)
      : resolved_(resolved), findings_(findings), totals_(totals), times_(times), position_(position) {}

  /// One event's count, with no reason. Doesn't allocate.
  [[nodiscard]] Count count_of(const Output& event) const;

  /// Fills one value for each of `outputs`.
  void fill(std::span<const OutputIndex> outputs, std::span<Value> values) const;

 private:
  /// What one input counted, on some of the core types.
  struct Measured {
    Sum sum;
    Count count;
    CoreTypes types = 0;
    std::optional<double> share;  // Of the tasks' time or of the CPUs, where `types` are not all.
    bool of_tasks = false;
    bool other_types_missing = false;
    const Gap* gap = nullptr;
    bool partial = false;
  };

  [[nodiscard]] CoreTypes types_that_count(const Input& input) const;
  [[nodiscard]] CoreTypes types_in_common(std::span<const Input* const> inputs) const;
  [[nodiscard]] Measured measure(const Input& input, CoreTypes types) const;
  void add_members(Measured& measured, const Input& input, CoreTypes types) const;
  void take_gaps(Measured& measured, const Input& input) const;
  [[nodiscard]] std::string reason_of(const Input& input, const Measured& measured) const;
  [[nodiscard]] std::string names_of(CoreTypes types) const;
  [[nodiscard]] bool applies(const Output& output) const;

  void fill_event(const Output& output, Value& value) const;
  void fill_proportion(const Output& output, Value& value) const;
  [[nodiscard]] std::vector<metrics::Value> evaluate(const Resolved::MetricOutputs& metrics) const;
  void fill_metric(const Output& output, metrics::Value computed, Value& value) const;
  [[nodiscard]] CoreTypes types_of(const Output& metric) const;

  const Resolved& resolved_;
  const Findings& findings_;
  const Totals& totals_;
  const Times& times_;
  Position position_;
};

}  // namespace pmukit::count
