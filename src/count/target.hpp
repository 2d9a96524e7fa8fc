// Whose events are counted, and the places where counters must be opened for that.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/cpu_list.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "events/plan/plan.hpp"
#include "os/kernel/kernel.hpp"

namespace pmukit::count {

/// Tasks, if any are named; otherwise everything on `cpus`. Uncore events are system-wide in either case.
struct Scope {
  std::vector<int> threads;    // 0 is the calling thread.
  std::vector<int> processes;  // Every thread that each has now; 0 is the calling process.
  CpuList cpus;                // Empty: all that are online.
  /// Each is counted apart, on `cpus`. An empty name stands for no cgroup: every task.
  std::vector<std::string> cgroups;

  static Scope calling_thread() { return {.threads = {0}}; }
  static Scope system() { return {}; }
  [[nodiscard]] bool follows_tasks() const { return !threads.empty() || !processes.empty(); }
};

/// A thread, a CPU, or a cgroup on a CPU. What doesn't apply is -1.
struct Site {
  int thread = -1;
  int cpu = -1;
  int cgroup = -1;  // An index into Scope::cgroups.
};

/// A scope, resolved for a plan.
struct Sites {
  std::vector<Site> all;                             // Each once.
  std::vector<std::vector<std::uint32_t>> of_group;  // For each group of the plan, indices into `all`.
  std::vector<int> threads;                          // Ascending.
  std::vector<Fd> cgroup_folders;

  static Result<Sites> resolve(const Platform& platform, const plan::Plan& plan, const Scope& scope);
  [[nodiscard]] kernel::Target target(const Site& site) const;
};

/// The scope's threads at this moment, ascending and each once. Processes that have gone add none, but it is
/// an error if none is left.
Result<std::vector<int>> threads_in(const Scope& scope);

/// The tasks that the lists of -t and -p name. Each must exist.
Result<Scope> scope_of_tasks(const std::vector<std::string>& threads,
                             const std::vector<std::string>& processes);

/// Sees that `counters` more descriptors can be opened, raising the soft limit if it may. The error says how
/// many are needed.
Result<void> reserve_descriptors(std::uint64_t counters, bool may_raise);

}  // namespace pmukit::count
