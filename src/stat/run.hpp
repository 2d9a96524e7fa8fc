// One run: the counters of one set, from their start to the end of a command, of some tasks or of a time.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "count/noise.hpp"
#include "count/tally.hpp"
#include "os/launch/launcher.hpp"
#include "stat/attached.hpp"
#include "stat/report.hpp"
#include "stat/request.hpp"
#include "stat/sentinel.hpp"

namespace pmukit::stat {

class Run {
 public:
  /// Called when the tallies hold an interval: with its end, in seconds from the start, and its length.
  using IntervalHandler = std::function<Result<void>(double end, double seconds)>;

  /// `child` is null, or held before its exec. `turns` is how many groups take turns on the counters.
  Run(const Request& request, launch::Launcher& launcher, launch::Child* child, count::CounterSet& set,
      std::span<count::Tally> tallies, const Sentinel& sentinel, std::uint32_t turns);

  /// Starts the counters, unless they wait for a delay. Call it just before the child is released.
  void begin();
  /// Counts to the end, and leaves the totals in the tallies. After a timeout or a signal, the child may live
  /// on.
  Result<void> finish(Observer& observer, const IntervalHandler& on_interval);

  [[nodiscard]] Times times() const;
  /// Why the counters saw nothing; empty if they did count.
  [[nodiscard]] std::string_view missed() const;

 private:
  using TimePoint = launch::Clock::time_point;
  using Duration = launch::Clock::duration;

  void start_counters();
  [[nodiscard]] std::optional<TimePoint> next_deadline() const;
  [[nodiscard]] bool is_over(launch::Launcher::Wake wake);
  void read();
  void tally(const std::optional<count::NoiseMeter>& noise);
  Result<void> close_interval(const IntervalHandler& on_interval);

  const Request& request_;
  launch::Launcher& launcher_;
  launch::Child* child_;
  count::CounterSet& set_;
  std::span<count::Tally> tallies_;
  const Sentinel& sentinel_;
  std::optional<Attached> attached_;

  count::Snapshot latest_;
  count::Snapshot before_latest_;
  count::Snapshot interval_start_;
  count::Snapshot change_;
  std::optional<Duration> rotation_;  // Set if counters are multiplexed, as are the two meters.
  std::optional<count::NoiseMeter> total_noise_;
  std::optional<count::NoiseMeter> interval_noise_;

  TimePoint begun_;
  TimePoint read_at_;
  TimePoint interval_started_;
  std::uint64_t intervals_ = 0;
  std::optional<TimePoint> started_;
  std::optional<TimePoint> next_interval_;
  std::optional<TimePoint> next_probe_;
  std::optional<TimePoint> end_;
};

}  // namespace pmukit::stat
