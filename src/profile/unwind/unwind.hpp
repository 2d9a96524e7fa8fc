// Finds the callers in a copy of a thread's stack, by the call-frame tables of its binaries.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "profile/perfdata/records.hpp"
#include "profile/symbols/binaries.hpp"

namespace pmukit::profile {

inline constexpr std::size_t kDeepestUnwind = 1024;

/// Gives an address inside each frame, innermost first, as far as the copy reaches. `arch` is as uname has
/// it, or empty if unknown. False if the sample is of neither x86-64 nor arm64.
bool unwind(std::string_view arch, const perf_event_attr& attr, const perfdata::Sample& sample,
            AddressSpace& space, Binaries& binaries, std::vector<std::uint64_t>& addresses);

}  // namespace pmukit::profile
