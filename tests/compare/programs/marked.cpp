// `marked WORKLOAD` does one of verify's workloads three times, and marks the second as the phase.
#include "marked.hpp"

#include <algorithm>

#include "pmukit/pmukit.h"

int main(int argc, char** argv) {
  using pmukit::workload::Workload;
  const std::vector<Workload> all = pmukit::workload::make_workloads(pmukit::test::kSimulatedCaches);
  const auto work = std::ranges::find(all, argc == 2 ? argv[1] : "", &Workload::name);
  if (work == all.end() || !work->prepare()) return 2;
  const std::uint64_t steps = work->steps * pmukit::workload::kLargestMultiple;
  work->run(steps);
  pmukit_phase_begin();
  work->run(steps);
  pmukit_phase_end();
  work->run(steps);
}
