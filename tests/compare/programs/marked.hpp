#pragma once

#include <array>

#include "tools/workload/workload.hpp"

namespace pmukit::test {

/// The simulator's two caches, and room for a ring that overflows the second.
inline constexpr std::array<std::size_t, 3> kSimulatedCaches = {32 << 10, 8 << 20, 48 << 20};

}  // namespace pmukit::test
