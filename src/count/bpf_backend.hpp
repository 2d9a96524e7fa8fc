// The back ends that read CgroupCounters, and the choice between BPF and descriptors.
#pragma once

#include "count/cgroup_counters.hpp"

namespace pmukit::count {

/// Counts a target's cgroups by name, so one that is removed and made again is followed without a gap.
class BpfBackend final : public Backend {
 public:
  /// As PerfBackend::open. An error means that BPF can't count this here, or that the target is bad.
  static Result<std::unique_ptr<BpfBackend>> open(kernel::Kernel& kernel, const Resolved& resolved,
                                                  const Target& target, const OpenOptions& options = {});

  void enable() override { counters_->enable(); }
  void disable() override { counters_->disable(); }
  void read(std::span<Reading> totals) override;
  void poll(std::span<Reading> totals) override { read(totals); }
  Result<void> follow_cgroup(int /*cgroup*/) override { return {}; }
  [[nodiscard]] std::optional<int> cgroup_notices() const override { return counters_->descriptor(); }
  std::vector<std::pair<int, Error>> take_cgroup_gaps() override;

 private:
  struct Cgroup {
    std::string name;
    bpf::Slot slot = bpf::Slot::none;
    bool exists = false;
    bool ever_removed = false;
  };

  void follow();
  void take_change(const CgroupChange& change, int index);

  std::unique_ptr<CgroupCounters> counters_;
  std::vector<Cgroup> cgroups_;
  std::multimap<std::string, int> by_path_;
  std::vector<CgroupCounters::Source> sources_;
  std::vector<Reading> carried_;  // What earlier cgroups of the same names counted.
  std::map<int, Error> gaps_;
  std::uint64_t lost_notices_ = 0;
};

/// Reads any one cgroup of counters that somebody else starts and refreshes, and that must outlive it.
class BpfSlotBackend final : public Backend {
 public:
  explicit BpfSlotBackend(const CgroupCounters& counters)
      : counters_(counters), sources_(counters.lay_out({.cgroups = {"/"}}, layout_)) {}

  /// The cgroup that reads are of from now on.
  void select(bpf::Slot slot) { slot_ = slot; }

  void enable() override {}
  void disable() override {}
  void read(std::span<Reading> totals) override;
  void poll(std::span<Reading> totals) override { read(totals); }
  Result<void> follow_cgroup(int /*cgroup*/) override { return {}; }

 private:
  const CgroupCounters& counters_;
  std::vector<CgroupCounters::Source> sources_;
  bpf::Slot slot_ = bpf::Slot::none;
};

/// Opens the back end that Resolved::bpf_counters asks for. Left to choose, it takes BPF for cgroups where
/// that loads and is quicker or more complete.
Result<std::unique_ptr<Backend>> open_backend(kernel::Kernel& kernel, const Resolved& resolved,
                                              const Target& target, const OpenOptions& options);

/// Says that BPF was asked for and can't be had, for the reason `why`.
[[nodiscard]] Error without_bpf(const Error& why);

}  // namespace pmukit::count
