// The mean and spread of repeated runs.
#pragma once

#include <map>
#include <span>

#include "pmukit/results.hpp"

namespace pmukit::count {

class Repeats {
 public:
  /// Every run has the same subjects. Its threads may be others.
  void add(const Results& run);
  [[nodiscard]] std::size_t size() const { return latest_.runs.size(); }
  /// Keeps each run's values and times.
  [[nodiscard]] Results mean() &&;

 private:
  struct Series {
    Value weakest;  // The run with the least trustworthy value; one with no value only if none has one.
    std::vector<std::optional<double>> values;
    std::vector<std::optional<double>> ratios;
    double coverage = 0;
    double running = 0;
    double squared_errors = 0;
    std::size_t over_threshold = 0;
    std::size_t under_threshold = 0;
    std::size_t bottleneck = 0;
  };
  struct Row {
    Aggregate aggregate;
    std::vector<Series> series;
  };

  [[nodiscard]] Value mean_of(const Series& series) const;

  Results latest_;                                   // Without aggregates or values.
  std::map<std::pair<int, std::size_t>, Row> rows_;  // By thread; or if there is none, by position.
};

[[nodiscard]] Times mean_of(std::span<const Times> runs);

}  // namespace pmukit::count
