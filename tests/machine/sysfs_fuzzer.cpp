// Reads the input as each kind of file that a sysroot holds.
#include <cstdlib>

#include "events/machine/sysfs.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace pmukit;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  static_cast<void>(sysfs::identifying_lines(text));
  if (const auto cpus = parse_cpu_list(text); cpus && parse_cpu_list(format_cpu_list(*cpus)).value() != *cpus)
    std::abort();
  if (const auto field = Field::parse("f", text);
      field && Field::parse("f", field->layout())->mask != field->mask)
    std::abort();
  static_cast<void>(selects_pmu(text.substr(0, size / 2), text.substr(size / 2)));
  return 0;
}
