#pragma once

#include <cstdint>
#include <ctime>

namespace pmukit::record {

/// The time now, as a record would have it on that clock.
inline std::uint64_t nanoseconds_on(int clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 + static_cast<std::uint64_t>(time.tv_nsec);
}

}  // namespace pmukit::record
