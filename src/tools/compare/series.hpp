// One subject's value in each run of one command, and the row that two such series make.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "tools/compare/compare.hpp"

namespace pmukit::compare {

/// A simulated count that is the same in so many runs of each command is taken to be so in all. If it does
/// vary, equal commands seem to differ in this way with a chance of at most 1 in 32.
inline constexpr std::size_t kRunsToShowRepeatable = 3;

inline constexpr std::string_view kPeakMemory = "peak_memory";
[[nodiscard]] inline Subject elapsed_time() { return {.name = "duration_time", .unit = "ns"}; }

struct Series {
  std::vector<double> values;
  Status status = Status::exact;  // The weakest of its runs'.
  std::string reason;             // Set once a run has had no whole value.

  void add(const Value& value);
};

/// Gives the change between two series of whole values.
using Estimator = std::function<Change(std::span<const double> baseline, std::span<const double> values)>;

/// Sets a row's status, and its change or the reason why it has none.
void judge(Row& row, const Series& baseline, const Series& own, const Estimator& estimate);

/// Adds a note if a simulated count was taken to be repeatable on too little evidence.
void note_few_simulated_runs(Comparison& comparison);

}  // namespace pmukit::compare
