// What a frame counted, as events of the platform that counted it, and the way to find one by its bits.
#pragma once

#include <map>
#include <span>

#include "count/saved/reevaluation.hpp"

namespace pmukit::saved {

/// The platform of saved counts, or the one that the choice gives for perf's output. Never this machine.
Result<Platform> platform_of(const Header& header, const Frame& frame, const MetricChoice& choice);

/// The option of an event whose count is the sum of its retirement latencies. Formulas have a default for
/// those.
inline constexpr std::string_view kLatencySum = "latency-sum";

/// A saved counter, or a line of perf's.
struct Counting {
  Events events;    // One; or for perf, all that the line adds up. None if the platform has no such event.
  std::string box;  // Lines of one event add up if their boxes differ. Otherwise they are copies.
  std::uint64_t group = 0;
  std::string core_type;
  count::Outcome outcome;
  double scale = 1;  // From a count to the number on perf's line.
};

class Countings {
 public:
  Countings(Platform platform, const Header& header, const Frame& frame);

  /// One for each saved counter, or for each of perf's subjects.
  [[nodiscard]] std::span<const Counting> all() const { return countings_; }

  /// For each part of an item, the countings that hold it. Empty if a part was not counted. With `user_mode`,
  /// they leave out the kernel.
  using Copies = std::vector<std::size_t>;
  [[nodiscard]] std::vector<Copies> find(const Events& instances, bool user_mode) const;

  /// One aggregate's sum for a counting.
  [[nodiscard]] count::Sum sum_of(const Frame& frame, std::size_t aggregate, std::size_t counting) const;

 private:
  [[nodiscard]] std::string key_of(Events events, bool user_mode) const;
  [[nodiscard]] std::vector<Copies> by_box(const std::string& key) const;

  Platform platform_;
  std::vector<Counting> countings_;
  std::map<std::string, Copies> by_key_;
};

}  // namespace pmukit::saved
