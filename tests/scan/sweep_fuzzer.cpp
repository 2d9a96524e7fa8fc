#include "tools/scan/sweep.hpp"

#include <cstdlib>

#include "support/result.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace pmukit;
  static const Platform platform = test::must(Platform::open({.cpu = "haswell"}));
  const auto sweep = scan::Sweep::parse(platform, {reinterpret_cast<const char*>(data), size});
  if (!sweep) return 0;
  if (sweep->size() == 0 || sweep->size() > scan::kMostCombinations) std::abort();
  if (!sweep->events_at(platform, sweep->size() - 1)) std::abort();
  return 0;
}
