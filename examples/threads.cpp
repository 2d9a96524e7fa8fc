// Counts nested regions on several threads, and prints them merged.
#include <algorithm>
#include <iostream>
#include <pmukit/pmukit.hpp>
#include <random>
#include <thread>
#include <vector>

namespace {

void run_job(pmukit::Regions& regions, unsigned seed) {
  const pmukit::Region job(regions, "job");
  std::vector<std::uint_fast32_t> numbers;
  {
    const pmukit::Region fill(regions, "fill");
    std::generate_n(std::back_inserter(numbers), 50'000, std::minstd_rand(seed));
  }
  const pmukit::Region sort(regions, "sort");
  std::sort(numbers.begin(), numbers.end());
}

}  // namespace

int main() {
  auto regions = pmukit::Regions::open("task-clock,page-faults");
  if (!regions) {
    std::cerr << regions.error().message() << '\n';
    return 1;
  }
  std::vector<std::thread> workers(4);
  for (std::thread& worker : workers) {
    worker = std::thread([&] {
      for (unsigned seed = 1; seed <= 3; ++seed) run_job(*regions, seed);
    });
  }
  for (std::thread& worker : workers) worker.join();
  std::cout << regions->report().text();
}
