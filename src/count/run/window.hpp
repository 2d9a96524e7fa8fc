// The time for which one run is counted: from its start or delay to the end of a command, of some tasks or of
// a timeout, less the time for which it is disabled.
#pragma once

#include <functional>

#include "count/run/replay.hpp"
#include "count/run/run.hpp"
#include "count/run/simulation.hpp"
#include "count/run/task_ends.hpp"
#include "count/session.hpp"
#include "os/launch/control.hpp"

namespace pmukit::count {

class Window {
 public:
  struct Parts {
    const Query& query;
    const Schedule& schedule;
    launch::Launcher& launcher;
    Observer& observer;
    Session& session;
    launch::Child* child = nullptr;  // Held before its exec.
    InputReplay* input = nullptr;
    launch::Control* control = nullptr;
    Simulation* simulation = nullptr;  // The session's back end, if it is one.
  };
  /// Called when the session holds an interval, with its end in seconds from the start.
  using IntervalHandler = std::function<Result<void>(double end)>;

  /// Starts the counters, unless they wait for a delay. Make it just before the child is released.
  explicit Window(const Parts& parts);

  /// Counts to the end, and loads the totals. After a timeout or a signal, the child may live on.
  Result<void> finish(const IntervalHandler& on_interval);
  /// What the user should know of the run.
  [[nodiscard]] std::vector<Error> notes() const;

 private:
  using TimePoint = launch::Clock::time_point;
  using Duration = launch::Clock::duration;

  [[nodiscard]] bool counts_child() const { return child_ != nullptr && !query_.target; }
  [[nodiscard]] std::vector<int> survivors() const;
  void start();
  void obey(launch::Request request);
  void await_exec();
  [[nodiscard]] std::optional<TimePoint> next_deadline() const;
  /// Sleeps until something is due. True if the window has closed.
  Result<bool> wait();
  void look_for_gaps(bool over);
  void poll();
  void load_interval();
  void load_totals();

  const Query& query_;
  const Schedule& schedule_;
  launch::Launcher& launcher_;
  Observer& observer_;
  Session& session_;
  launch::Child* child_;
  InputReplay* input_;
  launch::Control* control_;
  Simulation* simulation_;
  std::optional<TaskEnds> attached_;
  std::vector<pollfd> watched_;
  std::optional<Duration> rotation_;  // Set if counters are multiplexed.

  TimePoint begun_;
  TimePoint polled_;
  std::uint64_t polls_ = 0;
  std::optional<TimePoint> started_;
  std::optional<TimePoint> next_interval_;
  std::optional<TimePoint> next_probe_;
  std::optional<TimePoint> end_;

  bool enabled_;  // As the control last asked.
  bool ever_enabled_ = enabled_;
  bool ever_disabled_ = !enabled_;
  bool enabled_in_interval_ = enabled_;
  bool told_to_stop_ = false;
};

}  // namespace pmukit::count
