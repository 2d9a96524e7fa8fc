// Whose events are counted or sampled.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace pmukit {

/// Which of the tasks that a counted one creates are counted with it.
enum class Inherit : std::uint8_t { nothing, threads, everything };

/// Tasks, if any are named; otherwise everything that runs on `cpus`. Uncore events are system-wide in either
/// case.
struct Target {
  std::vector<int> threads;    // 0 is the calling thread.
  std::vector<int> processes;  // Every thread of each; 0 is the calling process.
  bool tree = false;           // Also the descendants that `processes` have already.
  bool every_thread = false;   // Every thread of the system, each with counters of its own.
  Inherit inherit = Inherit::everything;

  std::vector<int> cpus;  // Ascending. Empty: all that are online.
  /// Each is counted apart, on `cpus`. An empty name stands for no cgroup: every task.
  std::vector<std::string> cgroups;
  /// Pairs the cgroups with the events in order, as perf's -G does. Further events get the last.
  bool cgroup_per_event = false;

  static Target calling_thread() {
    Target target;
    target.threads = {0};
    target.inherit = Inherit::nothing;
    return target;
  }
  [[nodiscard]] bool follows_tasks() const { return !threads.empty() || !processes.empty() || every_thread; }
};

}  // namespace pmukit
