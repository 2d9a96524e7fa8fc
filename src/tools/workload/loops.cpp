#include "tools/workload/loops.hpp"

#include <array>

#ifdef PMUKIT_HAS_LOOPS

// One instruction each. The operands are n (steps left), x and y (integers), p (an address), f and g
// (doubles).
// clang-format off
#if defined(__x86_64__)
#define ASM_DECREMENT         "sub $1, %[n]\n"
#define ASM_ADD               "add %[y], %[x]\n"
#define ASM_MULTIPLY          "imul %[y], %[x]\n"
#define ASM_TEST(r)           "test %[" r "], %[" r "]\n"
#define ASM_IF_ZERO(to)       "jz " to "\n"
#define ASM_IF_NONZERO(to)    "jnz " to "\n"
#define ASM_IF_NEGATIVE(to)   "js " to "\n"
#define ASM_JUMP(to)          "jmp " to "\n"
#define ASM_LOAD(r, offset)   "mov " offset "(%[p]), %[" r "]\n"
#define ASM_STORE(offset)     "mov %[n], " offset "(%[p])\n"
#define ASM_FLOAT_ADD         "addsd %[g], %[f]\n"
#define ASM_FLOAT_MULTIPLY    "mulsd %[g], %[f]\n"
#define ASM_FLUSH             "clflush (%[p])\n"
#define ASM_FENCE             "mfence\n"
#define ASM_FLOAT             "x"
#define ASM_ADDRESS           "r"
#define ASM_CLOBBERS          "cc", "memory"
#elif defined(__aarch64__)
#define ASM_DECREMENT         "subs %[n], %[n], #1\n"
#define ASM_ADD               "add %[x], %[x], %[y]\n"
#define ASM_MULTIPLY          "mul %[x], %[x], %[y]\n"
#define ASM_TEST(r)           "cmp %[" r "], #0\n"
#define ASM_IF_ZERO(to)       "b.eq " to "\n"
#define ASM_IF_NONZERO(to)    "b.ne " to "\n"
#define ASM_IF_NEGATIVE(to)   "b.lt " to "\n"
#define ASM_JUMP(to)          "b " to "\n"
#define ASM_LOAD(r, offset)   "ldr %[" r "], [%[p], #" offset "]\n"
#define ASM_STORE(offset)     "str %[n], [%[p], #" offset "]\n"
#define ASM_FLOAT_ADD         "fadd %d[f], %d[f], %d[g]\n"
#define ASM_FLOAT_MULTIPLY    "fmul %d[f], %d[f], %d[g]\n"
#define ASM_FLUSH             "dc civac, %[p]\n"
#define ASM_FENCE             "dsb sy\n"
#define ASM_FLOAT             "w"
#define ASM_ADDRESS           "r"
#define ASM_CLOBBERS          "cc", "memory"
#else
#define ASM_DECREMENT         "addic. %[n], %[n], -1\n"
#define ASM_ADD               "add %[x], %[x], %[y]\n"
#define ASM_MULTIPLY          "mulld %[x], %[x], %[y]\n"
#define ASM_TEST(r)           "cmpdi %[" r "], 0\n"
#define ASM_IF_ZERO(to)       "beq " to "\n"
#define ASM_IF_NONZERO(to)    "bne " to "\n"
#define ASM_IF_NEGATIVE(to)   "blt " to "\n"
#define ASM_JUMP(to)          "b " to "\n"
#define ASM_LOAD(r, offset)   "ld %[" r "], " offset "(%[p])\n"
#define ASM_STORE(offset)     "std %[n], " offset "(%[p])\n"
#define ASM_FLOAT_ADD         "fadd %[f], %[f], %[g]\n"
#define ASM_FLOAT_MULTIPLY    "fmul %[f], %[f], %[g]\n"
#define ASM_FLUSH             "dcbf 0, %[p]\n"
#define ASM_FENCE             "sync\n"
#define ASM_FLOAT             "d"
#define ASM_ADDRESS           "b"
#define ASM_CLOBBERS          "cr0", "xer", "memory"
#endif

#define ASM_LOOP(body) ".p2align 6\n0:\n" body ASM_DECREMENT ASM_IF_NONZERO("0b")
// What a taken branch jumps over. POWER turns a branch over a single instruction into predication.
#define ASM_SKIPPED ASM_ADD ASM_ADD

namespace pmukit::workload {

void integer_loop(std::uint64_t steps) {
  std::uint64_t x = 0;
  asm volatile(ASM_LOOP(ASM_ADD ASM_ADD ASM_ADD ASM_ADD ASM_ADD ASM_ADD ASM_ADD ASM_ADD)
               : [n] "+&r"(steps), [x] "+&r"(x) : [y] "r"(steps) : ASM_CLOBBERS);
}

void branch_loop(std::uint64_t steps) {
  std::uint64_t x = 1;  // It stays positive, since x86's additions set the flags too.
  // The additions space the branches out: some predictors track only so many in a fetch block.
  asm volatile(ASM_LOOP(ASM_TEST("n")
                        ASM_IF_ZERO("3f") ASM_ADD
                        ASM_IF_NEGATIVE("3f") ASM_ADD
                        ASM_IF_NONZERO("1f") ASM_SKIPPED
                        "1:\n" ASM_ADD ASM_JUMP("2f") ASM_SKIPPED
                        "2:\n" ASM_ADD) "3:\n"
               : [n] "+&r"(steps), [x] "+&r"(x) : [y] "r"(std::uint64_t{1}) : ASM_CLOBBERS);
}

std::uint64_t random_branch_loop(std::uint64_t steps, std::uint64_t seed) {
  constexpr std::uint64_t kMultiplier = 6364136223846793005;  // Knuth's, for a generator modulo 2^64.
  asm volatile(ASM_LOOP(ASM_MULTIPLY ASM_TEST("x") ASM_IF_NEGATIVE("1f")
                        ASM_ADD ASM_JUMP("2f")
                        "1:\n" ASM_ADD ASM_JUMP("2f") ASM_SKIPPED
                        "2:\n" ASM_TEST("n"))
               : [n] "+&r"(steps), [x] "+&r"(seed) : [y] "r"(kMultiplier) : ASM_CLOBBERS);
  return seed;
}

void load_loop(std::uint64_t steps) {
  alignas(128) const std::array<std::uint64_t, 64> lines{};
  std::array<std::uint64_t, 4> to{};
  asm volatile(ASM_LOOP(ASM_LOAD("a", "0") ASM_LOAD("b", "128") ASM_LOAD("c", "256") ASM_LOAD("d", "384"))
               : [n] "+&r"(steps), [a] "=&r"(to[0]), [b] "=&r"(to[1]), [c] "=&r"(to[2]), [d] "=&r"(to[3])
               : [p] ASM_ADDRESS(lines.data()) : ASM_CLOBBERS);
}

void store_loop(std::uint64_t steps) {
  alignas(128) std::array<std::uint64_t, 48> lines{};
  asm volatile(ASM_LOOP(ASM_STORE("0") ASM_STORE("128") ASM_STORE("256"))
               : [n] "+&r"(steps) : [p] ASM_ADDRESS(lines.data()) : ASM_CLOBBERS);
}

void flop_loop(std::uint64_t steps) {
  double f = 0;
  asm volatile(ASM_LOOP(ASM_FLOAT_ADD ASM_FLOAT_MULTIPLY ASM_FLOAT_ADD ASM_FLOAT_MULTIPLY
                        ASM_FLOAT_ADD ASM_FLOAT_MULTIPLY ASM_FLOAT_ADD)
               : [n] "+&r"(steps), [f] "+&" ASM_FLOAT(f) : [g] ASM_FLOAT(0.5) : ASM_CLOBBERS);
}

void* chase_loop(std::uint64_t steps, void* from) {
  asm volatile(ASM_LOOP(ASM_LOAD("p", "0")) : [n] "+&r"(steps), [p] "+&" ASM_ADDRESS(from) : : ASM_CLOBBERS);
  return from;
}

void flush_lines(const std::byte* first, std::size_t count, std::size_t stride) {
  for (std::size_t line = 0; line < count; ++line) {
    asm volatile(ASM_FLUSH : : [p] "r"(first + line * stride) : "memory");
  }
  asm volatile(ASM_FENCE : : : "memory");
}

}  // namespace pmukit::workload
// clang-format on

#endif
