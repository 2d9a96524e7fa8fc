#include "count/run/repeats.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"

namespace pmukit::count {
namespace {

struct Moments {
  std::size_t size = 0;
  std::optional<double> mean;
  std::optional<double> stddev;  // Of the sample; none for fewer than two values.
};

/// Welford's method, over the values that there are.
template <class Range, class Projection = std::identity>
Moments moments_of(const Range& range, Projection projection = {}) {
  Moments moments;
  double mean = 0;
  double squares = 0;
  for (const auto& element : range) {
    const std::optional<double> value = std::invoke(projection, element);
    if (!value) continue;
    const double step = *value - mean;
    mean += step / static_cast<double>(++moments.size);
    squares += step * (*value - mean);
  }
  if (moments.size > 0) moments.mean = mean;
  if (moments.size > 1) moments.stddev = std::sqrt(squares / static_cast<double>(moments.size - 1));
  return moments;
}

}  // namespace

Times mean_of(std::span<const Times> runs) {
  return {moments_of(runs, &Times::elapsed).mean.value_or(0), moments_of(runs, &Times::user).mean,
          moments_of(runs, &Times::system).mean};
}

void Repeats::add(const Results& run) {
  for (std::size_t aggregate = 0; aggregate < run.aggregates.size(); ++aggregate) {
    const int thread = run.aggregates[aggregate].thread;
    Row& row = rows_[{thread, thread < 0 ? aggregate : 0}];
    row.aggregate = run.aggregates[aggregate];
    row.series.resize(run.subjects.size());
    for (std::size_t subject = 0; subject < run.subjects.size(); ++subject) {
      const Value& value = run.at(aggregate, subject);
      Series& series = row.series[subject];
      const auto weakness = [](const Value& each) { return std::pair(each.status, each.partial); };
      if (!series.weakest.value || (value.value && weakness(value) > weakness(series.weakest)))
        series.weakest = value;
      series.values.resize(size());
      series.values.push_back(value.value);
      if (value.ratio) series.ratios.emplace_back(value.ratio->value);
      series.coverage += value.coverage;
      series.running += static_cast<double>(value.running);
      series.squared_errors += std::pow(value.error.value_or(0), 2);
      series.over_threshold += value.over_threshold ? 1 : 0;
      series.under_threshold += value.under_threshold ? 1 : 0;
      series.bottleneck += value.bottleneck ? 1 : 0;
    }
  }
  latest_.subjects = run.subjects;
  latest_.aggregation = run.aggregation;
  latest_.runs.push_back(run.times);
}

Value Repeats::mean_of(const Series& series) const {
  Value value = series.weakest;
  const auto runs = static_cast<double>(size());
  const Moments moments = moments_of(series.values);
  value.runs = series.values;
  value.runs.resize(size());
  value.value = moments.mean;
  value.stddev = moments.stddev;
  if (value.stddev > 0) value.count.reset();
  if (value.ratio) value.ratio->value = moments_of(series.ratios).mean.value_or(0);
  value.coverage = series.coverage / runs;
  value.running = static_cast<std::uint64_t>(series.running / runs);
  if (value.error) value.error = std::sqrt(series.squared_errors) / static_cast<double>(moments.size);
  value.over_threshold = 2 * series.over_threshold > size();
  value.under_threshold = 2 * series.under_threshold >= size();
  value.bottleneck = 2 * series.bottleneck > size();
  if (moments.size != 0 && moments.size != size()) {
    value.status = weakest(value.status, Status::estimated);
    value.reason = format("it had a value in only {} of {} runs", moments.size, size());
  }
  return value;
}

Results Repeats::mean() && {
  latest_.times = count::mean_of(latest_.runs);
  latest_.elapsed_stddev = moments_of(latest_.runs, &Times::elapsed).stddev;
  latest_.values.reserve(rows_.size() * latest_.subjects.size());
  for (const auto& [key, row] : rows_) {
    latest_.aggregates.push_back(row.aggregate);
    for (const Series& series : row.series) latest_.values.push_back(mean_of(series));
  }
  return std::move(latest_);
}

}  // namespace pmukit::count
