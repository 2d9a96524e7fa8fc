// Runs the workloads at several sizes under counters, and takes slopes.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "events/encode/event.hpp"
#include "events/platform/platform.hpp"
#include "os/kernel/kernel.hpp"
#include "tools/verify/judge.hpp"
#include "tools/workload/workload.hpp"

namespace pmukit::verify {

/// The work that is measured, and the independent account of it.
struct Rig {
  std::function<std::vector<workload::Workload>(std::span<const std::size_t> cache_bytes)> workloads =
      workload::make_workloads;
  std::function<workload::Witness()> witness = workload::Witness::now;
};

struct Measured {
  std::optional<Error> failure;  // Why there is no profile.
  std::string counter;
  Profile profile;
};

/// Counts the calling thread. The events of a request are counted together; the result has an entry for each
/// event, in order.
Result<std::vector<Measured>> measure(kernel::Kernel& kernel, const Platform& platform,
                                      std::span<const Events> requests,
                                      std::span<const workload::Workload> workloads, const Rig& rig);

}  // namespace pmukit::verify
