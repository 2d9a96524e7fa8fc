#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace pmukit {

/// CPU numbers, ascending, each once.
using CpuList = std::vector<int>;

/// The largest CPU number that is accepted; Linux itself stops at 8191.
inline constexpr int kLargestCpu = 65535;

/// Reads the kernel's list form, "0-3,8".
Result<CpuList> parse_cpu_list(std::string_view text);
[[nodiscard]] std::string format_cpu_list(const CpuList& cpus);
[[nodiscard]] bool has_cpu(const CpuList& cpus, int cpu);

}  // namespace pmukit
