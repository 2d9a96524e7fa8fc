// One set of counters a CPU, which a BPF program credits to the cgroups that match some globs.
#pragma once

#include <functional>
#include <memory>
#include <unordered_map>

#include "count/cgroup_tree.hpp"
#include "count/perf_backend.hpp"
#include "os/bpf/cgroup_program.hpp"

namespace pmukit::count {

/// A cgroup that `take_changes` gives as made has a slot, if one was free, until it is released. The kernel
/// and the Resolved must outlive this.
class CgroupCounters final : public CgroupTree {
 public:
  struct Room {
    std::size_t cgroups = 0;
    /// For new cgroups whose names haven't been looked at yet, and for those that ended a moment ago.
    std::size_t spare = 0;
    /// CPUs for which this gives one number may be added up, and then pass for the first of them.
    std::function<int(int cpu)> pool_of;
  };

  /// Where a reading of a Layout comes from.
  struct Source {
    int cgroup = -1;             // An index into Target::cgroups; -1 for the CPU's own reading.
    std::uint32_t cpu_wide = 0;  // An index into the CPUs' own readings.
    std::uint32_t lane = 0;
    std::uint32_t counter = 0;
  };

  /// Opens the counters on `cpus`, stopped. An error means that BPF can't count this here.
  static Result<std::unique_ptr<CgroupCounters>> open(kernel::Kernel& kernel, const Resolved& resolved,
                                                      const CpuList& cpus, CgroupGlobs globs,
                                                      const Room& room, const OpenOptions& options = {});

  CgroupCounters(CgroupGlobs globs, const Resolved& resolved, std::unique_ptr<PerfBackend> cpu_wide)
      : CgroupTree(std::move(globs)), resolved_(resolved), cpu_wide_(std::move(cpu_wide)) {}

  /// Lays out the counters of a target's cgroups, as PerfBackend would. Returns a source for each reading.
  std::vector<Source> lay_out(const Target& target, Layout& layout) const;
  [[nodiscard]] std::size_t descriptors() const { return cpu_wide_->layout().readings + 2 * kBpfParts; }

  void enable() { cpu_wide_->enable(); }
  void disable();
  /// Brings every reading up to now. It interrupts each CPU, however many cgroups there are.
  void refresh();
  /// Since the slot was taken, and up to the last `refresh` at least.
  [[nodiscard]] Reading reading(const Source& source, bpf::Slot slot) const {
    if (source.cgroup < 0) return totals_[source.cpu_wide];
    const BpfCell& cell = program_.cells(source.lane, slot)[source.counter];
    const std::uint64_t enabled = __atomic_load_n(&cell.enabled, __ATOMIC_RELAXED);
    const std::uint64_t waiting = __atomic_load_n(&cell.waiting, __ATOMIC_RELAXED);
    return {__atomic_load_n(&cell.value, __ATOMIC_RELAXED), enabled, enabled - std::min(enabled, waiting),
            totals_[source.cpu_wide].lost};
  }

  /// The cgroup's slot. If it has none, it is counted from now on.
  Result<bpf::Slot> claim(CgroupId cgroup);
  void release(CgroupId cgroup);

  [[nodiscard]] int descriptor() const override { return program_.descriptor(); }
  [[nodiscard]] std::uint64_t lost_notices() const override { return program_.unreported(); }

 private:
  struct Known {
    std::string path;
    std::uint64_t levels = 0;
  };

  Result<void> number_counters();
  void form_lanes(const Room& room);
  Result<void> load(const Room& room);
  void flush();
  bpf::Slot take_slot();

  bool read_notices() override;
  void take_made(const BpfNotice& notice);
  Watch watch(const std::string& path, const Folder& folder) override;
  void forget(const std::string& path, const Folder& folder) override;
  void settle() override { flush(); }

  const Resolved& resolved_;
  std::unique_ptr<PerfBackend> cpu_wide_;
  std::vector<Reading> totals_;  // Of `cpu_wide_`. A lane's first CPU is lost if any of its CPUs is.
  /// For each of those, its place in the cells, and the same reading of its lane's first CPU.
  std::vector<Source> sources_;
  std::uint32_t counters_ = 0;
  std::uint32_t lanes_ = 0;
  CpuList cpus_;
  bpf::CgroupProgram program_;
  std::size_t capacity_ = 0;
  std::uint64_t stale_ = 0;

  std::unordered_map<CgroupId, Known> known_;  // Those with an entry in the kernel.
  std::unordered_map<CgroupId, bpf::Slot> slots_;
  std::vector<bpf::Slot> retired_;  // A CPU may still credit these, until it is flushed.
};

}  // namespace pmukit::count
