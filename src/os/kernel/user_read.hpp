// Reading a counter without a system call, through the page that the kernel shares for each event.
// Only the thread that an event counts may do so.
#pragma once

#include <linux/perf_event.h>

#include <atomic>
#include <cstdint>

#include "events/encode/event.hpp"
#include "events/machine/machine.hpp"
#include "os/kernel/kernel.hpp"

namespace pmukit::kernel {

using UserPage = perf_event_mmap_page;

/// Whether the event's register holds its count, on every CPU that a thread may move to.
[[nodiscard]] bool suits_user_reads(const Machine& machine, const Event& event);

/// Arm's driver grants access only to events that ask; x86's needs no asking.
void ask_for_user_reads(const Event& event, Attr& attr);

[[nodiscard]] inline const UserPage& user_page(const Mapping& mapping) {
  return *reinterpret_cast<const UserPage*>(mapping.bytes().data());
}

/// The registers of the CPU that we run on. Tests stand in for it.
struct ThisCpu {
#if defined(__x86_64__)
  static constexpr std::uint32_t kRegisters = UINT32_MAX;
  static std::uint64_t counter(std::uint32_t number) {
    return __builtin_ia32_rdpmc(static_cast<int>(number));
  }
  static std::uint64_t clock() { return __builtin_ia32_rdtsc(); }
#elif defined(__aarch64__)
  static constexpr std::uint32_t kRegisters = 32;
  /// A register's name is part of the instruction, so this jumps into a table of them. Number 31 is the cycle
  /// counter. Under branch protection each row starts with a landing pad, and is 16 bytes instead of 8.
  static std::uint64_t counter(std::uint32_t number) {
#ifdef __ARM_FEATURE_BTI_DEFAULT
    constexpr int kRowBits = 4;
#else
    constexpr int kRowBits = 3;
#endif
    std::uint64_t value;
    asm volatile(
        "adr %0, 1f\n add %0, %0, %w1, uxtw %2\n br %0\n 1:\n"
        ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30\n"
        ".if %2 == 4\n hint 36\n nop\n .endif\n mrs %0, pmevcntr\\n\\()_el0\n b 2f\n"
        ".endr\n"
        ".if %2 == 4\n hint 36\n .endif\n mrs %0, pmccntr_el0\n 2:"
        : "=&r"(value)
        : "r"(number), "i"(kRowBits));
    return value;
  }
  /// The barrier also keeps the counter from being read ahead of the work that precedes it.
  static std::uint64_t clock() {
    std::uint64_t value;
    asm volatile("isb\n mrs %0, cntvct_el0" : "=r"(value));
    return value;
  }
#else
  static constexpr std::uint32_t kRegisters = 0;
  static std::uint64_t counter(std::uint32_t /*number*/) { return 0; }
  static std::uint64_t clock() { return 0; }
#endif
};

namespace page {

// Bits of perf_event_mmap_page::capabilities, on little-endian CPUs.
inline constexpr std::uint64_t kUserCounter = 1U << 2;
inline constexpr std::uint64_t kUserTime = 1U << 3;
inline constexpr std::uint64_t kShortTime = 1U << 5;

/// Without a clock there is no telling for how much of a region an event had its counter.
constexpr bool grants_reads(std::uint64_t capabilities) {
  return (~capabilities & (kUserCounter | kUserTime)) == 0;
}

/// The kernel changes this whenever it changes the page. No other load moves across it.
inline std::uint32_t sequence(const UserPage& page) {
  std::atomic_signal_fence(std::memory_order_seq_cst);
  const std::uint32_t value = page.lock;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  return value;
}

/// Nanoseconds since the kernel wrote the page's times.
inline std::uint64_t age(const UserPage& page, std::uint64_t capabilities, std::uint64_t ticks) {
  if ((capabilities & kShortTime) != 0) {
    const std::uint64_t epoch = page.time_cycles;
    ticks = epoch + ((ticks - epoch) & page.time_mask);
  }
  const std::uint64_t multiplier = page.time_mult;
  const unsigned shift = page.time_shift;
  const std::uint64_t whole = ticks >> shift;
  const std::uint64_t rest = ticks - (whole << shift);
  return page.time_offset + whole * multiplier + (rest * multiplier >> shift);
}

/// The kernel starts a counter below zero, so that it overflows in time; its register is therefore signed.
inline std::uint64_t total(const UserPage& page, std::uint64_t in_register) {
  const unsigned unused = (64U - page.pmc_width) & 63U;
  return static_cast<std::uint64_t>(page.offset) +
         static_cast<std::uint64_t>(static_cast<std::int64_t>(in_register << unused) >> unused);
}

}  // namespace page

/// Sets `out` to {value, enabled, running} as read(2) would. False if the kernel interrupted, if the event
/// has no counter at this moment, or if the kernel doesn't allow this.
template <class Cpu, class Totals>
[[gnu::always_inline]] inline bool read_user_page_once(const UserPage& page, Cpu&& cpu, Totals& out) {
  // Only this thread's own CPU writes the page, in an interrupt or a switch, so compiler barriers suffice.
  const std::uint32_t sequence = page::sequence(page);
  const std::uint32_t number = page.index - 1;  // Index 0, for no counter, wraps past every register.
  const std::uint64_t capabilities = page.capabilities;
  if (number >= cpu.kRegisters || !page::grants_reads(capabilities)) [[unlikely]]
    return false;
  const std::uint64_t age = page::age(page, capabilities, cpu.clock());
  const std::uint64_t in_register = cpu.counter(number);
  out = {page::total(page, in_register), page.time_enabled + age, page.time_running + age};
  return page::sequence(page) == sequence;
}

/// The same, trying again after an interruption. False if read(2) is needed.
template <class Cpu, class Totals>
bool read_user_page(const UserPage& page, Cpu&& cpu, Totals& out) {
  for (;;) {
    const std::uint32_t sequence = page::sequence(page);
    if (read_user_page_once(page, cpu, out)) return true;
    if (page::sequence(page) == sequence) return false;
  }
}

}  // namespace pmukit::kernel
