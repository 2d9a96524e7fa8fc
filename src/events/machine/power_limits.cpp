#include "events/machine/power_limits.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "base/file.hpp"
#include "base/format.hpp"

namespace pmukit {

Result<PowerLimits> read_power_limits(const Machine& machine, int cpu) {
  constexpr off_t kPowerUnitRegister = 0x606;
  constexpr off_t kPowerInfoRegister = 0x614;
  if (!machine.root() || !machine.cpu().id.starts_with("GenuineIntel-")) {
    return fail(ErrorKind::other_cpu, "only Intel's CPUs report their power limits");
  }
  const std::string path = format("{}/dev/cpu/{}/msr", *machine.root(), cpu);
  const Fd registers(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::uint64_t unit = 0;
  std::uint64_t info = 0;
  if (!registers || pread(registers.get(), &unit, sizeof unit, kPowerUnitRegister) != sizeof unit ||
      pread(registers.get(), &info, sizeof info, kPowerInfoRegister) != sizeof info) {
    Error error = fail_errno(errno, "read " + path, {}).value();
    error.remedy = "it needs root and the msr module";
    return fail(std::move(error));
  }
  const auto milliwatts = [&](unsigned shift) { return (1000 * ((info >> shift) & 0x7fff)) >> (unit & 0xf); };
  return PowerLimits{milliwatts(0), milliwatts(16), milliwatts(32)};
}

}  // namespace pmukit
