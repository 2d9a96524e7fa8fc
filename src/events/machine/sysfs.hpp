// Readers of the parts of a Machine. `root` is the prefix of /sys and /proc.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "events/machine/machine.hpp"

namespace pmukit::sysfs {

inline constexpr std::string_view kPmuFolder = "/sys/bus/event_source/devices";
inline constexpr std::string_view kCpuFolder = "/sys/devices/system/cpu";
inline constexpr std::string_view kNodeFolder = "/sys/devices/system/node";
inline constexpr int kLastCacheIndex = 3;  // Two caches of level 1 come before those of levels 2 and 3.

/// The trimmed text of a one-value file; none if it is missing or unreadable.
[[nodiscard]] std::optional<std::string> read_value(const std::string& path);

[[nodiscard]] CpuIdentity parse_cpuinfo(std::string_view text);
[[nodiscard]] CpuIdentity read_identity(const std::string& root);
/// The lines of /proc/cpuinfo that `parse_cpuinfo` uses, and no others.
[[nodiscard]] std::string identifying_lines(std::string_view cpuinfo);

Result<CpuList> read_online(const std::string& root);
Result<Topology> read_topology(const std::string& root, const CpuList& online);
[[nodiscard]] KernelSettings read_settings(const std::string& root);

/// Leaves out a core PMU that has no CPUs.
[[nodiscard]] std::vector<std::string> read_pmu_names(const std::string& root);
[[nodiscard]] bool is_core_pmu(const std::string& root, const std::string& name);
[[nodiscard]] Pmu read_pmu(const std::string& root, const std::string& name);

Result<std::vector<Tracepoint>> read_tracepoints(const std::string& root, std::string_view subsystem,
                                                 std::string_view event);

}  // namespace pmukit::sysfs
