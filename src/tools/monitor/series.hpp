// The series of one collection, for the whole system or for one cgroup.
#pragma once

#include <functional>
#include <tuple>

#include "tools/monitor/meter.hpp"

namespace pmukit::monitor {

/// As max_series counts them: a value, and its duty cycle.
inline constexpr std::size_t kSeriesEach = 2;

struct Series {
  /// What tells it from the others of its cgroup, in any configuration.
  using Key = std::tuple<Kind, std::string, std::array<int, 5>, std::string>;

  const Export* exported = nullptr;
  /// An event's count: each interval's, scaled by that interval's own times, added up. Without Export::scale.
  std::uint64_t count = 0;
  double value = 0;       // A metric's.
  double duty_cycle = 0;  // The share of the time since the previous scrape that was counted.
  /// False if the last interval gave nothing. A total that stood still would then pass for a rate of 0.
  bool known = false;
  std::uint32_t feed = 0;  // An index into its meter's.

  Aggregate where;           // A CPU's series names its socket too.
  const Pmu* box = nullptr;  // Set for Per::box.

  [[nodiscard]] Key key() const;
};

class SeriesSet {
 public:
  /// Says whether an export may have that many series.
  using Admit = std::function<bool(const Export&, std::size_t series)>;

  /// Where the counts begin.
  struct Origin {
    std::uint64_t time = 0;  // On Kernel::now's clock.
    bpf::Slot slot = bpf::Slot::none;
    /// The most CPU time that a new cgroup can have had before that.
    std::chrono::nanoseconds unseen{};
  };

  /// `cgroup` is empty for the whole system.
  SeriesSet(std::shared_ptr<Meter> meter, std::string cgroup, const Origin& origin, const Admit& admit);

  /// Ends an interval, for `share` of which the counters were open. With `may_wait`, it stays open and the
  /// result is false if some counter hasn't had its turn.
  bool read(double share, bool may_wait);
  /// Whether the last interval added to any total, or wasn't counted whole.
  [[nodiscard]] bool has_news() const { return has_news_; }
  /// Says that some of this interval's work, of unknown size, was never counted.
  void miss();

  /// Lets go of the counters. The series stay as they are.
  void close();
  /// Goes on from those of a closed set's series that it has too, and removes them there. Unless a scrape has
  /// `shown` their last interval, what that missed lowers this one's duty cycle.
  void take_over(SeriesSet& closed, bool shown);

  [[nodiscard]] const std::string& cgroup() const { return cgroup_; }
  [[nodiscard]] std::span<Series> series() { return series_; }
  [[nodiscard]] std::span<const Series> series() const { return series_; }
  /// Null once it is closed.
  [[nodiscard]] const Meter* meter() const { return meter_.get(); }
  /// Whether a counter was found dead in the last interval.
  [[nodiscard]] bool has_lost_counters() const { return lost_; }

 private:
  std::shared_ptr<Meter> meter_;
  count::Snapshot interval_start_;
  std::vector<Series> series_;
  bpf::Slot slot_;
  bool lost_ = false;
  bool has_news_ = true;
  std::chrono::nanoseconds unseen_;  // As Origin::unseen, until the first interval ends.
  double most_share_ = 1;            // Of this interval.
  double last_share_ = 1;            // The share of the last interval's work that its counters could see.
  std::string cgroup_;
  std::shared_ptr<const Collection> collection_;  // What the series point to.
};

}  // namespace pmukit::monitor
