// Processes, threads and cgroups. These are always the running system's, since a snapshot has none.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/file.hpp"
#include "events/machine/machine.hpp"

namespace pmukit::tasks {

/// Ascending.
Result<std::vector<int>> all_processes();
/// The threads of a process, ascending. Process 0 is the caller's.
Result<std::vector<int>> threads_of(int process);
/// Reads the comma-separated ids that `flag` was given.
Result<std::vector<int>> parse_ids(const std::vector<std::string>& lists, std::string_view flag);
/// A thread's name; empty if it is gone.
[[nodiscard]] std::string name_of(int thread);
/// Whether a thread has exited, reaped or not.
[[nodiscard]] bool has_exited(int thread);

/// How many descriptors the caller has open.
[[nodiscard]] std::size_t open_descriptors();
/// Whether the caller is in a user namespace other than the first.
[[nodiscard]] bool in_user_namespace();

/// Where the perf_event controller is mounted: its own version 1 hierarchy, or else the unified one.
[[nodiscard]] std::string cgroup_mount(const Machine& machine);
/// Opens a cgroup, named by its path under the hierarchy's root or by its full path.
Result<Fd> open_cgroup(const Machine& machine, std::string_view name);

}  // namespace pmukit::tasks
