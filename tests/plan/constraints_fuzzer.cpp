#include "events/encode/encode.hpp"
#include "events/plan/registers.hpp"
#include "own_rules.hpp"

// The input is the body of a [constraints.NAME] document.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace pmukit;
  const auto platform = plan::cpu_with_rules({reinterpret_cast<const char*>(data), size});
  if (!platform) return 0;
  const plan::Options options{.watchdog = size % 2 == 0, .smt = true};
  const std::vector<plan::Bundle> bundles = {{.items = {0, 1, 2}}, {.items = {2, 3}}};
  for (const char* specs : {"r0,r1,r1,r2,r3:D,r4:p,r5:e", "{r1,r2,task-clock},r3"}) {
    const auto events = encode(*platform, specs);
    if (!events) continue;
    if (const auto planned = plan::make_plan(*platform, *events, bundles, options)) {
      static_cast<void>(plan::program_registers(*platform, *planned, options));
    }
  }
  return 0;
}
