// Counts one stretch of code, by event and metric name.
#include <iostream>
#include <numeric>
#include <pmukit/pmukit.hpp>
#include <vector>

int main() {
  auto counters = pmukit::Counters::open("task-clock,page-faults,instructions,ipc");
  if (!counters) {
    std::cerr << counters.error().message() << '\n';
    return 1;
  }

  counters->start();
  const std::vector<int> ones(10'000'000, 1);
  const long sum = std::accumulate(ones.begin(), ones.end(), 0L);
  counters->stop();

  const pmukit::Report report = counters->report();
  std::cout << report.text();
  // A machine without a PMU has no value for this, so ask before using it.
  if (const auto instructions = report["instructions"].value)
    std::cout << *instructions / static_cast<double>(sum) << " instructions for each element\n";
}
