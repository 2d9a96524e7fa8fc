// Which events sample loads and stores, with their addresses and latencies, on each kind of CPU.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "events/platform/platform.hpp"

namespace pmukit::record {

struct MemoryAccesses {
  bool loads = true;
  bool stores = true;
  std::uint64_t least_latency = 30;  // In cycles, of the loads that Intel's PEBS samples.
};

/// Specs in perf's dialect.
Result<std::vector<std::string>> memory_events(const Platform& platform, const MemoryAccesses& accesses);

}  // namespace pmukit::record
