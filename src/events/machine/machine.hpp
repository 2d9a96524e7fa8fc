// What a machine offers for counting. This folder alone reads /sys and /proc.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/cpu_list.hpp"
#include "base/error.hpp"
#include "events/machine/pmu.hpp"

namespace pmukit {

struct CpuIdentity {
  /// As Linux's tables match it: "GenuineIntel-6-4F-1", an Arm MIDR or a POWER PVR. Empty if unknown.
  std::string id;
  std::string brand;  // "Intel(R) Xeon(R) CPU E5-2699 v4"; may be empty.
  bool hypervisor = false;
};

struct CpuPlace {
  int cpu = 0;
  int package = 0;
  int die = 0;
  int core = 0;  // Unique only within its package and die.
  int node = 0;
  int cluster = 0;  // Cores that share a level-2 cache or a clock. Unique only within its package.
  int cache = 0;    // The lowest CPU that shares its last-level cache, which is how perf names that cache.
};

struct Topology {
  std::vector<CpuPlace> places;  // The online CPUs, ascending.
  CpuList offline;

  /// Null for a CPU that is offline or absent.
  [[nodiscard]] const CpuPlace* place(int cpu) const;
  [[nodiscard]] int packages() const;
  [[nodiscard]] int dies() const;
  [[nodiscard]] int cores() const;
};

struct KernelSettings {
  std::optional<int> paranoid;  // None if the kernel has no perf events, or a sysroot doesn't say.
  bool nmi_watchdog = false;
  bool smt = false;  // Whether any core has two threads online.
};

struct Tracepoint {
  std::string name;  // "sched:sched_switch"
  std::uint64_t id = 0;
};

/// A machine written out in full: a described CPU, or a test's.
struct MachineFacts {
  CpuIdentity cpu;
  Topology topology{.places = {CpuPlace{}}};
  KernelSettings settings;
  std::vector<Pmu> pmus;
  std::vector<Tracepoint> tracepoints;
};

/// An immutable value, cheap to copy and safe to share between threads. Each part is read on first use and
/// then kept, so a request pays only for what it needs. After CPU hotplug, make a new one.
class Machine {
 public:
  static Machine live();
  /// Reads `root`/sys and `root`/proc. Files that a request doesn't need may be missing.
  static Result<Machine> from_sysroot(const std::string& root);
  explicit Machine(MachineFacts facts);

  /// The prefix of /sys and /proc: empty when live, none for a machine made from facts.
  [[nodiscard]] const std::optional<std::string>& root() const;

  [[nodiscard]] const CpuIdentity& cpu() const;
  const Result<CpuList>& online() const;
  const Result<Topology>& topology() const;
  [[nodiscard]] const KernelSettings& settings() const;

  /// In natural order.
  [[nodiscard]] std::span<const std::string> pmu_names() const;
  /// Null if there is none of exactly that name. The pointer lives as long as any copy of the machine.
  [[nodiscard]] const Pmu* pmu(std::string_view name) const;
  /// One per core type; none in a virtual machine without a PMU.
  [[nodiscard]] std::span<const Pmu* const> core_pmus() const;

  /// The tracepoints that match two globs. An error if tracefs can't be read.
  Result<std::vector<Tracepoint>> tracepoints(std::string_view subsystem, std::string_view event) const;

 private:
  struct State;
  explicit Machine(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  std::shared_ptr<const State> state_;
};

}  // namespace pmukit
