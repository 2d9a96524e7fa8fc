// The kernel checks a new group against an empty PMU, so a group can open and never run. Only trying tells.
#pragma once

#include <cstddef>
#include <span>

#include "events/encode/event.hpp"
#include "os/kernel/kernel.hpp"

namespace pmukit::count {

struct Fit {
  std::size_t events = 0;  // How many of the first events run together; at least one.
  bool starved = false;    // With one more the group opens and never runs, rather than being refused.
};

/// Runs `events` as a group for an instant: on `cpu`, or on the calling thread if that is -1. Events that
/// can't be opened even alone are passed over. If nothing can be learnt, all are said to fit.
/// `pinned` are counted meanwhile, since they will hold counters when the group runs in earnest.
[[nodiscard]] Fit try_group(kernel::Kernel& kernel, std::span<const Event* const> events,
                            std::span<const Event* const> pinned, int cpu);

}  // namespace pmukit::count
