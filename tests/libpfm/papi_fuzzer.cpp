// Any text is read as PAPI's table or refused, and each of its presets gives a formula or a reason.
#include <cstdint>
#include <cstdlib>

#include "compat/papi/presets.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto table = pmukit::papi::parse_table({reinterpret_cast<const char*>(data), size}, "input");
  for (const auto& [pmu, presets] : table.value_or(pmukit::papi::PresetsByPmu())) {
    for (const auto& [name, preset] : presets) {
      const auto formula = pmukit::papi::formula_of(preset, preset.events);
      if (formula ? formula->empty() : formula.error().cause.empty()) std::abort();
    }
  }
  return 0;
}
