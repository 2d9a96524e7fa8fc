#include "events/machine/core_counters.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace pmukit {
namespace {

/// 0 if the CPU doesn't say. Follows intel_pmu_init and amd_core_pmu_init.
unsigned counters_by_cpuid([[maybe_unused]] bool amd) {
#ifdef __x86_64__
  constexpr unsigned kAmdCoreCounters = 1U << 23;
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  if (!amd) return __get_cpuid(0xa, &eax, &ebx, &ecx, &edx) != 0 ? eax >> 8 & 0xff : 0;
  if (__get_cpuid(0x80000022, &eax, &ebx, &ecx, &edx) != 0 && (eax & 1) != 0) return ebx & 0xf;
  if (__get_cpuid(0x80000001, &eax, &ebx, &ecx, &edx) != 0) return (ecx & kAmdCoreCounters) != 0 ? 6 : 4;
#endif
  return 0;
}

}  // namespace

std::optional<unsigned> live_general_counters(const Machine& machine, const Pmu& core) {
  if (machine.root() != "" || !core.type || core.name != "cpu") return std::nullopt;
  const unsigned count = counters_by_cpuid(machine.cpu().id.starts_with("AuthenticAMD"));
  return count > 0 ? std::optional(count) : std::nullopt;
}

}  // namespace pmukit
