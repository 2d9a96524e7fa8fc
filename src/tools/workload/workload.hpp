// Small pieces of work whose counts are known: what `verify` tests counters on, and `scan` runs by default.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "tools/workload/quantity.hpp"

namespace pmukit::workload {

/// Every workload that some machine has.
inline constexpr std::array<std::string_view, 14> kWorkloadNames = {
    "integer",  "branches", "mispredicts",  "loads",     "stores",      "flops",        "chase-l1",
    "chase-l2", "chase-l3", "chase-memory", "chase-tlb", "page-faults", "system-calls", "sleeps"};

/// A workload runs at most this many times its `steps` at once.
inline constexpr std::uint64_t kLargestMultiple = 4;

struct Workload {
  std::string_view name;
  Facts facts;
  std::uint64_t steps = 0;   // The shortest run that shows its counts clearly.
  bool in_user_mode = true;  // Whether all its time is spent there.
  /// Call before each run, uncounted. Memory is set up on the first call.
  std::function<Result<void>()> prepare = [] { return Result<void>(); };
  std::function<void(std::uint64_t steps)> run;
};

/// The workloads for a CPU whose data caches have these sizes, nearest first. A chase whose cache is of
/// unknown size is left out, and so are all loops on an architecture that has none.
[[nodiscard]] std::vector<Workload> make_workloads(std::span<const std::size_t> cache_bytes);

/// The scheduler's own account of the calling thread, which owes nothing to perf events.
struct Witness {
  std::uint64_t nanoseconds = 0;
  std::uint64_t context_switches = 0;

  static Witness now();
};

}  // namespace pmukit::workload
