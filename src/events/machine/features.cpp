#include "events/machine/features.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include <algorithm>

#include "base/file.hpp"
#include "base/text.hpp"

namespace pmukit {
namespace {

/// CPUID leaf 0x15 gives the crystal's frequency and the counter's ratio to it.
std::optional<double> enumerated_tsc_hertz() {
#ifdef __x86_64__
  unsigned denominator = 0, numerator = 0, crystal = 0, reserved = 0;
  if (__get_cpuid(0x15, &denominator, &numerator, &crystal, &reserved) != 0 && denominator != 0 &&
      numerator != 0 && crystal != 0) {
    return static_cast<double>(crystal) * numerator / denominator;
  }
#endif
  return std::nullopt;
}

}  // namespace

std::optional<double> tsc_hertz(const Machine& machine) {
  if (machine.root() == "") {
    if (const auto hertz = enumerated_tsc_hertz()) return hertz;
  }
  // Older Intel CPUs run it at the nominal frequency that ends their name: "... @ 2.20GHz".
  const std::string_view nominal = trim(cut(machine.cpu().brand, '@').second);
  if (!nominal.ends_with("GHz")) return std::nullopt;
  const auto gigahertz = parse_double(nominal.substr(0, nominal.size() - 3));
  return gigahertz ? std::optional(*gigahertz * 1e9) : std::nullopt;
}

bool has_persistent_memory(const Machine& machine) {
  return machine.root() && exists(*machine.root() + "/sys/firmware/acpi/tables/NFIT");
}

namespace {

unsigned hypervisor_fact(const Machine& machine, const char* name) {
  if (!machine.root()) return 1;
  const auto text =
      read_text_file(*machine.root() + "/sys/bus/event_source/devices/hv_24x7/interface/" + name);
  const std::uint64_t count = text ? parse_unsigned(trim(*text)).value_or(1) : 1;
  return static_cast<unsigned>(std::clamp<std::uint64_t>(count, 1, 1024));
}

}  // namespace

unsigned hypervisor_domains(const Machine& machine, bool chips) {
  return chips
             ? hypervisor_fact(machine, "sockets") * std::min(hypervisor_fact(machine, "chipspersocket"), 4U)
             : hypervisor_fact(machine, "coresperchip");
}

}  // namespace pmukit
