#include "stat/repeats.hpp"

#include <cmath>

#include "base/format.hpp"

namespace pmukit::stat {

void Moments::add(std::optional<double> value) {
  if (!value) return;
  const double step = *value - mean_;
  mean_ += step / static_cast<double>(++size_);
  squares_ += step * (*value - mean_);
}

std::optional<double> Moments::mean() const { return size_ > 0 ? std::optional(mean_) : std::nullopt; }

std::optional<double> Moments::stddev() const {
  if (size_ < 2) return std::nullopt;
  return std::sqrt(squares_ / static_cast<double>(size_ - 1));
}

void MeanTimes::add(const Times& times) {
  elapsed_.add(times.elapsed);
  user_.add(times.user);
  system_.add(times.system);
}

void Repeats::add(const Report& report) {
  series_.resize(report.rows.size());
  for (std::size_t i = 0; i < series_.size(); ++i) {
    const Row& row = report.rows[i];
    Series& series = series_[i];
    if (!series.weakest.value || (row.value && row.status > series.weakest.status)) series.weakest = row;
    series.values.add(row.value);
    series.coverage += row.coverage;
    series.running += static_cast<double>(row.running);
    series.squared_errors += std::pow(row.error.value_or(0), 2);
    series.over_threshold += row.over_threshold ? 1 : 0;
    series.bottleneck += row.bottleneck ? 1 : 0;
  }
  times_.add(report.times);
}

Row Repeats::mean_of(const Series& series) const {
  Row row = series.weakest;
  const auto runs = static_cast<double>(size());
  const std::uint64_t counted = series.values.size();
  row.value = series.values.mean();
  row.stddev = series.values.stddev();
  if (row.stddev > 0) row.whole.reset();
  row.coverage = series.coverage / runs;
  row.running = static_cast<std::uint64_t>(series.running / runs);
  if (row.error) row.error = std::sqrt(series.squared_errors) / static_cast<double>(counted);
  row.over_threshold = 2 * series.over_threshold > size();
  row.bottleneck = 2 * series.bottleneck > size();
  if (counted != 0 && counted != size()) {
    row.status = Status::estimated;
    row.reason = format("it had a value in only {} of {} runs", counted, size());
  }
  return row;
}

Report Repeats::mean() const {
  Report report{.times = times_.mean(), .repeats = size(), .elapsed_stddev = times_.elapsed().stddev()};
  for (const Series& series : series_) report.rows.push_back(mean_of(series));
  return report;
}

}  // namespace pmukit::stat
