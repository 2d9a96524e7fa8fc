// Looks at another task without stopping it, so that none of its system calls is interrupted.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace pmukit::inspect {

/// As much of the range as can be read, from its start.
[[nodiscard]] std::string read_memory(int thread, std::uint64_t address, std::size_t size);

/// The letter that `ps` shows, such as R, S or D; 0 if the thread is gone.
[[nodiscard]] char state_of(int thread);

/// The nanoseconds that a thread has spent waiting for a CPU, where the kernel counts them.
[[nodiscard]] std::optional<std::uint64_t> run_delay_of(int thread);

/// Where a thread entered the kernel.
struct KernelEntry {
  long system_call = -1;  // -1 for another cause, such as a page fault.
  std::array<std::uint64_t, 6> arguments{};
  std::uint64_t stack_pointer = 0;
  std::uint64_t program_counter = 0;

  bool operator==(const KernelEntry&) const = default;
};

struct Wait {
  enum class Access : std::uint8_t { granted, running, denied };
  Access access = Access::denied;  // It takes the right to trace the thread.
  KernelEntry entry;
};
[[nodiscard]] Wait wait_of(int thread);

/// The kernel's functions in which a thread waits, innermost first. Root gets them all, and whoever may trace
/// the thread gets the first.
[[nodiscard]] std::vector<std::string> kernel_stack_of(int thread);

enum class WaitCause : std::uint8_t { sleep, io, lock, other };
/// From the system call and the kernel's stack, as far as they are known, and the thread's state.
[[nodiscard]] WaitCause cause_of(const Wait& wait, char state, std::span<const std::string> kernel_stack);

/// Whether the caller may count and sample a process without any privilege for perf events.
[[nodiscard]] bool may_observe(int process);

/// The user that a process runs as; none if it is gone.
[[nodiscard]] std::optional<std::uint32_t> owner_of(int process);

}  // namespace pmukit::inspect
