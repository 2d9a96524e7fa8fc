#pragma once

#include <sched.h>

#include <array>
#include <cstddef>

namespace pmukit::kernel {

/// Moves the calling thread from CPU to CPU, and puts its affinity back at the end.
class CpuVisit {
 public:
  CpuVisit() = default;
  CpuVisit(const CpuVisit&) = delete;
  CpuVisit& operator=(const CpuVisit&) = delete;
  ~CpuVisit() {
    if (moved_) sched_setaffinity(0, sizeof home_, home_.data());
  }

  /// False, without moving, for a CPU outside the thread's own affinity.
  bool go_to(int cpu) {
    if (!moved_ && sched_getaffinity(0, sizeof home_, home_.data()) != 0) return false;
    const auto index = static_cast<std::size_t>(cpu);
    if (CPU_ISSET_S(index, sizeof home_, home_.data()) == 0) return false;
    Mask there{};
    CPU_SET_S(index, sizeof there, there.data());
    if (sched_setaffinity(0, sizeof there, there.data()) != 0) return false;
    moved_ = true;
    return true;
  }

 private:
  using Mask = std::array<cpu_set_t, 8192 / CPU_SETSIZE>;  // Linux's largest NR_CPUS.
  Mask home_{};
  bool moved_ = false;
};

}  // namespace pmukit::kernel
