#include "tools/compare/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <vector>

namespace pmukit::compare {
namespace {

double median_of_sorted(std::span<const double> sorted) {
  return (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
}

std::vector<double> sorted_copy(std::span<const double> values) {
  std::vector<double> sorted(values.begin(), values.end());
  std::ranges::sort(sorted);
  return sorted;
}

/// The binomial distribution: the chance of exactly `heads` in `tosses` of a fair coin.
double chance_of(std::size_t heads, std::size_t tosses) {
  const auto k = static_cast<double>(heads);
  const auto n = static_cast<double>(tosses);
  return std::exp(std::lgamma(n + 1) - std::lgamma(k + 1) - std::lgamma(n - k + 1) - n * std::numbers::ln2);
}

/// How many numbers of heads, from 0 up, are too few to believe of a fair coin.
std::size_t implausible_counts(std::size_t tosses, double risk, Stopping stopping) {
  double tail = 0;
  for (std::size_t heads = 0;; ++heads) {
    const double chance = chance_of(heads, tosses);
    tail += chance;
    // For a coin of unknown bias, every count has the chance 1 / (tosses + 1). By Ville's inequality, a fair
    // coin ever makes that 1 / risk times likelier than its own chance with a probability of at most `risk`.
    const double evidence = stopping == Stopping::fixed ? 2 * tail : chance * static_cast<double>(tosses + 1);
    if (evidence > risk) return heads;
  }
}

std::optional<Change::Interval> interval_of_median(std::span<const double> sorted, double risk,
                                                   Stopping stopping) {
  const std::size_t outer = implausible_counts(sorted.size(), risk, stopping);
  if (outer == 0) return std::nullopt;
  return Change::Interval{sorted[outer - 1], sorted[sorted.size() - outer]};
}

}  // namespace

Verdict Change::verdict() const {
  if (interval && interval->low > 0) return Verdict::higher;
  return interval && interval->high < 0 ? Verdict::lower : Verdict::unclear;
}

std::optional<double> Change::percent(double amount) const {
  if (amount == 0) return 0;
  return baseline != 0 ? std::optional(100 * amount / std::abs(baseline)) : std::nullopt;
}

Change change_between(std::span<const double> baseline, std::span<const double> values, double risk,
                      Stopping stopping) {
  std::vector<double> differences(values.size());
  std::ranges::transform(values, baseline, differences.begin(), std::minus());
  std::ranges::sort(differences);
  return {.baseline = median_of_sorted(sorted_copy(baseline)),
          .value = median_of_sorted(sorted_copy(values)),
          .difference = median_of_sorted(differences),
          .interval = interval_of_median(differences, risk, stopping)};
}

Change change_between_batches(std::span<const double> baseline, std::span<const double> values, double risk) {
  const std::vector<double> first = sorted_copy(baseline);
  const std::vector<double> second = sorted_copy(values);
  Change change{.baseline = median_of_sorted(first), .value = median_of_sorted(second)};
  change.difference = change.value - change.baseline;
  const auto from = interval_of_median(first, risk / 2, Stopping::fixed);
  const auto to = interval_of_median(second, risk / 2, Stopping::fixed);
  if (from && to) change.interval = {to->low - from->high, to->high - from->low};
  return change;
}

}  // namespace pmukit::compare
