#pragma once

#include <cstdint>

namespace pmukit::guest {

/// Executes exactly two instructions for each of `turns`, which must not be 0.
inline void spin(std::uint64_t turns) {
#if defined(__aarch64__)
  asm volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(turns) : : "cc");
#elif defined(__powerpc64__)
  asm volatile("1: addic. %0, %0, -1; bne 1b" : "+r"(turns) : : "cr0", "xer");
#else
  asm volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
#endif
}

}  // namespace pmukit::guest
