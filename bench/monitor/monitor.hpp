#pragma once

#include <functional>

namespace pmukit::bench {

/// CPU seconds of a process for each call of `work`: the least of several batches, which are the shorter the
/// more `events` a call reads.
double cpu_each(int pid, int events, const std::function<void()>& work);

void run_cgroups();

}  // namespace pmukit::bench
