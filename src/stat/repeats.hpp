// The mean and spread of repeated runs, in memory that doesn't grow with their number.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "stat/report.hpp"

namespace pmukit::stat {

/// Welford's running mean and variance.
class Moments {
 public:
  void add(std::optional<double> value);
  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] std::optional<double> mean() const;
  /// Of the sample; none for fewer than two values.
  [[nodiscard]] std::optional<double> stddev() const;

 private:
  std::uint64_t size_ = 0;
  double mean_ = 0;
  double squares_ = 0;
};

class MeanTimes {
 public:
  void add(const Times& times);
  [[nodiscard]] Times mean() const { return {elapsed_.mean().value_or(0), user_.mean(), system_.mean()}; }
  [[nodiscard]] const Moments& elapsed() const { return elapsed_; }

 private:
  Moments elapsed_;
  Moments user_;
  Moments system_;
};

class Repeats {
 public:
  /// Every report must have the same subjects and aggregates.
  void add(const Report& report);
  [[nodiscard]] std::uint64_t size() const { return times_.elapsed().size(); }
  [[nodiscard]] Report mean() const;

 private:
  struct Series {
    Row weakest;  // The run with the least trustworthy value; one with no value only if none has one.
    Moments values;
    double coverage = 0;
    double running = 0;
    double squared_errors = 0;
    std::uint64_t over_threshold = 0;
    std::uint64_t bottleneck = 0;
  };
  [[nodiscard]] Row mean_of(const Series& series) const;

  std::vector<Series> series_;
  MeanTimes times_;
};

}  // namespace pmukit::stat
