// Made-up machines whose PMUs all have the software PMU's type, so that the real kernel counts for them.
//
// Their formats put every field in config1 or config2, which software events ignore. Any event of the CPU's
// tables therefore opens as cpu-clock, and counts once a nanosecond.
#pragma once

#include <string>
#include <string_view>

#include "support/scratch.hpp"

namespace pmukit::test {

class MadeUpSysroot {
 public:
  /// Two sockets of one core each, CPUs 0 and 1. Each has `kMemoryBoxes` of uncore_imc, with the aliases
  /// cas_count_read and cas_count_write (64 bytes each, in MiB) and `faults`, which counts page faults; two
  /// of uncore_cbox; and a `power` PMU whose energy-pkg has a scale of 1e-9 Joules, and so reads 1 W a
  /// socket.
  void make_broadwell_ep();
  static constexpr int kMemoryBoxes = 4;

  /// An Alder Lake with cpu_core on CPU 0 and cpu_atom on CPU 1.
  void make_hybrid();

  [[nodiscard]] const std::string& path() const { return folder_.path(); }
  /// Writes a file under the PMU's sysfs folder.
  void write_pmu_file(std::string_view pmu, std::string_view file, std::string_view text) const;

  /// Why this process can't count on such a machine, as a reason to skip; empty if it can.
  [[nodiscard]] static std::string obstacle();

 private:
  void write_cpus(int model, int sockets) const;
  void write_pmu(std::string_view pmu, std::string_view cpus_file, std::string_view cpus) const;

  Scratch folder_;
};

}  // namespace pmukit::test
