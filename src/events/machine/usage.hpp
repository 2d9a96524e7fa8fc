// The kernel's own accounts of CPUs, processes and cgroups. Anyone may read them, and they need no PMU.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "events/machine/machine.hpp"

namespace pmukit::usage {

/// In ticks since the boot.
struct CpuTimes {
  std::uint64_t user = 0;
  std::uint64_t system = 0;  // With interrupts.
  std::uint64_t steal = 0;   // The hypervisor ran something else.
  std::uint64_t idle = 0;    // With waits for I/O.
};
/// By online CPU. Empty if the machine has no /proc/stat.
[[nodiscard]] std::map<int, CpuTimes> of_cpus(const Machine& machine);
[[nodiscard]] std::map<int, CpuTimes> parse_cpu_times(std::string_view text);

/// What all of a process's threads have used, without its children.
struct Process {
  std::string name;
  int parent = 0;
  std::uint64_t threads = 0;
  std::uint64_t faults = 0;  // The major ones too.
  std::uint64_t major_faults = 0;
  std::uint64_t user_ticks = 0;
  std::uint64_t system_ticks = 0;
  std::uint64_t resident_pages = 0;
  std::uint64_t start_time = 0;   // It tells a process from an earlier one with the same id.
  std::uint64_t start_stack = 0;  // An exec moves it. It is 0 unless the caller may trace the process.
  bool has_ended = false;         // It waits for its parent to take its status.
};
/// None if it is gone.
[[nodiscard]] std::optional<Process> of_process(int process);
[[nodiscard]] std::optional<Process> parse_process(std::string_view stat);
/// In nanoseconds, and far cheaper than `of_process`. None if it is gone.
[[nodiscard]] std::optional<std::uint64_t> cpu_time_of(int process);

/// With all that is below it. Version 1's hierarchy for perf events keeps no such accounts.
struct Cgroup {
  std::uint64_t inode = 0;  // It tells a cgroup from an earlier one with the same name.
  std::optional<std::uint64_t> cpu_microseconds;
  std::optional<std::uint64_t> system_microseconds;
  std::optional<std::uint64_t> memory_bytes;
};
/// None if there is no such folder.
[[nodiscard]] std::optional<Cgroup> of_cgroup(const std::string& folder);
/// Every cgroup, by its path under `mount`. The root's is "/".
[[nodiscard]] std::map<std::string, Cgroup> of_cgroups(const std::string& mount);

}  // namespace pmukit::usage
