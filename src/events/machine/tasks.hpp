// Processes, threads and cgroups. These are always the running system's, since a snapshot has none.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/file.hpp"
#include "events/machine/machine.hpp"

namespace pmukit::tasks {

/// Sees that /proc numbers tasks as the caller does. In a new PID namespace, it may still be the parent's.
Result<void> check_proc();
/// The id that was last given to any task; it changes with each fork.
[[nodiscard]] std::optional<int> newest_task();
/// Each process, under its parent's id.
Result<std::multimap<int, int>> processes_by_parent();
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
/// The most memory that the caller has had resident since its exec, in bytes.
[[nodiscard]] std::uint64_t own_peak_memory();
/// Whether the caller is in a user namespace other than the first.
[[nodiscard]] bool in_user_namespace();

/// Where the perf_event controller is mounted: its own version 1 hierarchy, or else the unified one.
[[nodiscard]] std::string cgroup_mount(const Machine& machine);
/// A number that a later folder at the same path, such as a cgroup, won't have. None if there is no folder.
[[nodiscard]] std::optional<std::uint64_t> folder_inode(const std::string& path);
/// Opens a cgroup, named by its path under the hierarchy's root or by its full path.
Result<Fd> open_cgroup(const Machine& machine, std::string_view name);

}  // namespace pmukit::tasks
