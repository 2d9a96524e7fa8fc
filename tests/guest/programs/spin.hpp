#pragma once

#include <cstdint>

namespace pmukit::guest {

/// Executes exactly two instructions for each of `turns`, which must not be 0.
[[gnu::always_inline]] inline void spin(std::uint64_t turns) {
#if defined(__aarch64__)
  asm volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(turns) : : "cc");
#elif defined(__powerpc64__)
  asm volatile("1: addic. %0, %0, -1; bne 1b" : "+r"(turns) : : "cr0", "xer");
#else
  asm volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
#endif
}

/// The same and a few more. On x86 they are in long straight runs, which QEMU executes many times faster.
[[gnu::always_inline]] inline void spin_in_runs(std::uint64_t turns) {
#if defined(__x86_64__)
  constexpr std::uint64_t kTurnsARun = 128;
  if (std::uint64_t runs = turns / kTurnsARun)
    asm volatile("1: .rept %c1; nop; .endr; dec %0; jnz 1b" : "+r"(runs) : "i"(2 * kTurnsARun - 2) : "cc");
  if (turns % kTurnsARun != 0) spin(turns % kTurnsARun);
#else
  spin(turns);
#endif
}

}  // namespace pmukit::guest
