// Loops in assembly, so that no compiler decides what they do. Each runs `steps` times, at least once, and a
// step has the same instructions on x86-64, arm64 and ppc64le. The last two are a decrement and a taken
// branch.
#pragma once

#include <cstddef>
#include <cstdint>

#if defined(__x86_64__) || defined(__aarch64__) || defined(__powerpc64__)
#define PMUKIT_HAS_LOOPS 1

namespace pmukit::workload {

/// 10 instructions, 8 of them dependent additions.
void integer_loop(std::uint64_t steps);
/// 11 instructions with 5 predictable branches: 4 are conditional, and 3 are taken.
void branch_loop(std::uint64_t steps);
/// 8 instructions with 3 branches, one of which follows a random bit. Returns the generator's next seed.
std::uint64_t random_branch_loop(std::uint64_t steps, std::uint64_t seed);
/// 6 instructions with 4 loads, each from a cache line of its own.
void load_loop(std::uint64_t steps);
/// 5 instructions with 3 stores, each to a cache line of its own.
void store_loop(std::uint64_t steps);
/// 9 instructions with 4 additions and 3 multiplications of doubles.
void flop_loop(std::uint64_t steps);
/// 3 instructions, one of which follows a pointer. Returns where it got to.
void* chase_loop(std::uint64_t steps, void* from);

/// Evicts `count` cache lines, `stride` bytes apart, from every cache.
void flush_lines(const std::byte* first, std::size_t count, std::size_t stride);

}  // namespace pmukit::workload

#endif
