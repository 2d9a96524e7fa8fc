// The change between paired runs, with a confidence interval that assumes nothing about their distribution.
//
// The commands of a round run in random order. So if they are alike, each is as likely as the other to come
// out higher, whatever the machine does meanwhile: the signs of the differences are tosses of a coin. The
// interval holds each shift of the differences that leaves their signs plausible, which makes it one for
// their median.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace pmukit::compare {

/// The chance that any verdict of a comparison is false.
inline constexpr double kFalseAlarms = 0.05;

enum class Stopping : std::uint8_t {
  fixed,     // The number of rounds was chosen beforehand.
  adaptive,  // It may depend on the results. The interval is then wider, and holds at every round at once.
};

enum class Verdict : std::uint8_t { unclear, higher, lower };

/// In the unit of the values.
struct Change {
  struct Interval {
    double low = 0;
    double high = 0;
  };

  double baseline = 0;  // The medians.
  double value = 0;
  double difference = 0;             // The median of the pairs' differences, or the medians' difference.
  std::optional<Interval> interval;  // None if there are too few pairs.

  [[nodiscard]] Verdict verdict() const;
  /// An amount in percent of the baseline. None if that is 0 and the amount isn't.
  [[nodiscard]] std::optional<double> percent(double amount) const;
};

/// `risk` is the chance that the interval may miss. There is at least one pair.
[[nodiscard]] Change change_between(std::span<const double> baseline, std::span<const double> values,
                                    double risk, Stopping stopping);

/// The same for runs that weren't paired. Each median gets an interval at half the risk, and the change's
/// spans their extremes. It holds only if the machine was alike for both batches.
[[nodiscard]] Change change_between_batches(std::span<const double> baseline, std::span<const double> values,
                                            double risk);

}  // namespace pmukit::compare
