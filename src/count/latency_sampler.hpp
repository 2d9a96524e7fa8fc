// Retirement latencies, from Intel's timed PEBS: see events/plan/latency.hpp.
#pragma once

#include <memory>

#include "count/perf_backend.hpp"

namespace pmukit::count {

/// Gives the back end's latency sums their counts, by sampling beside it. Returns `backend` itself if it has
/// none. What can't be sampled stays 0, with a note. The kernel and `resolved` must outlive the result.
[[nodiscard]] std::unique_ptr<Backend> sample_latencies(std::unique_ptr<Backend> backend,
                                                        kernel::Kernel& kernel, const Resolved& resolved,
                                                        const OpenOptions& options);

}  // namespace pmukit::count
