#pragma once

#include <cstddef>
#include <vector>

#include "events/machine/machine.hpp"

namespace pmukit {

/// The bytes in each level of a CPU's data caches, nearest first, for as many levels as sysfs gives a size.
[[nodiscard]] std::vector<std::size_t> data_cache_sizes(const Machine& machine, int cpu);

}  // namespace pmukit
