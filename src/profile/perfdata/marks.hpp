// What pmukit's recordings say beyond perf's format, in forms that perf reads without harm.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace pmukit::perfdata {

/// The last entry of a call chain that doesn't reach its thread's first function. No code has this address.
inline constexpr std::uint64_t kTruncatedFrame = 0x7472756e63617465;

/// The kind of event update whose text tells of work that was not sampled. perf skips kinds that it lacks.
inline constexpr std::uint64_t kUpdateGap = 0x706d756b;

/// The event of `record --wall`. A sample's period is the nanoseconds, up to its time, that it stands for.
inline constexpr std::string_view kWallClockEvent = "wall-clock";

/// What a thread did, if a wall-clock sample didn't interrupt it on a CPU. The state is then the sample's
/// address and innermost frame: a made-up kernel function, which a PERF_RECORD_KSYMBOL names.
enum class ThreadState : std::uint8_t { unsampled, runnable, sleeping, io, lock, blocked };
inline constexpr std::array<std::string_view, 6> kThreadStateNames = {
    "[running, not sampled]", "[waiting for a CPU]",  "[sleeping]",
    "[waiting for I/O]",      "[waiting for a lock]", "[blocked]"};

inline constexpr std::uint64_t kFirstStateAddress = 0xff007ffffffff000;  // Below any kernel's code.
inline constexpr std::uint32_t kStateBytes = 16;

/// The kernel tells where a thread waits only by the names of functions. They get made-up addresses too, each
/// kStateBytes from the last.
inline constexpr std::uint64_t kFirstWaitFunctionAddress = 0xff007fff00000000;

constexpr std::uint64_t address_of(ThreadState state) {
  return kFirstStateAddress + std::uint64_t{kStateBytes} * static_cast<unsigned>(state);
}

constexpr std::optional<ThreadState> thread_state_at(std::uint64_t address) {
  const std::uint64_t index = (address - kFirstStateAddress) / kStateBytes;
  if (index >= kThreadStateNames.size()) return std::nullopt;
  return static_cast<ThreadState>(index);
}

}  // namespace pmukit::perfdata
