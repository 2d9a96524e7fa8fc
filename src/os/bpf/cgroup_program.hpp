// The BPF program that credits counters to cgroups, as user space sees it. loader/cgroups.bpf.c says how it
// works. These are bare system calls: only the loader, a program of its own, has libbpf.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/error.hpp"
#include "base/file.hpp"
#include "os/bpf/maps.h"

namespace pmukit::bpf {

/// Where a cgroup's counts are kept.
enum class Slot : std::uint32_t { none };

class CgroupProgram {
 public:
  /// Every slot starts free.
  static Result<CgroupProgram> load(BpfSizes sizes);

  Result<void> set_lane(int cpu, std::uint32_t lane);
  /// `event` is a descriptor from perf_event_open, for all that runs on `cpu`.
  Result<void> set_counter(int cpu, std::uint32_t counter, int event, bool counts_switches);
  /// Call it once the counters are open, so that a counter of the tracepoint sched_switch runs before the
  /// program does.
  Result<void> attach();

  /// Has the CPU credit what it has counted so far, and look its task's cgroup up again. Returns the number
  /// of the perf_event controller's hierarchy; none if the CPU is offline.
  std::optional<int> flush(int cpu);
  /// One for each counter. The program adds to them at any time.
  [[nodiscard]] const BpfCell* cells(std::uint32_t lane, Slot slot) const {
    return reinterpret_cast<const BpfCell*>(cells_.bytes().data()) + first_cell(lane, slot);
  }

  /// Slot::none if all are taken.
  Slot take_slot();
  /// No entry may name the slot, and every CPU must have been flushed since one did.
  void free_slot(Slot slot);

  enum class Added : std::uint8_t { yes, known_already, full };
  Added add_entry(std::uint64_t cgroup, std::uint64_t levels, Slot slot);
  /// Does nothing if the cgroup has been removed.
  void change_entry(std::uint64_t cgroup, std::uint64_t levels, Slot slot);
  void remove_entry(std::uint64_t cgroup);

  /// Readable while a notice waits.
  [[nodiscard]] int descriptor() const { return parts_[kBpfNotices].get(); }
  std::optional<BpfNotice> take_notice();
  /// As in BpfShared.
  [[nodiscard]] std::uint64_t unreported() const;
  [[nodiscard]] std::uint64_t stale() const;

 private:
  [[nodiscard]] std::size_t first_cell(std::uint32_t lane, Slot slot) const {
    return (std::size_t{lane} * sizes_.slots + static_cast<std::size_t>(slot)) * sizes_.counters;
  }
  [[nodiscard]] BpfShared& shared() const;
  /// 0, or an errno.
  int update(BpfPart map, const void* key, const void* value, std::uint64_t flags);
  bool attach(BpfPart program, const char* tracepoint);

  BpfSizes sizes_{};
  std::array<Fd, kBpfParts> parts_;
  std::vector<Fd> links_;
  Mapping cells_;
  Mapping shared_;
  Mapping consumer_;  // The ring's page that says how far it has been read.
  Mapping producer_;  // The page that says how far it has been written, and then the ring twice over.
};

}  // namespace pmukit::bpf
