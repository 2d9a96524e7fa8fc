#include <cstdlib>

#include "events/machine/usage.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const auto cpus = pmukit::usage::parse_cpu_times(text);
  const auto process = pmukit::usage::parse_process(text);
  if ((!cpus.empty() && cpus.begin()->first < 0) || (process && process->name.size() >= size)) std::abort();
  return 0;
}
