// The back end of descriptors from perf_event_open. Sampling opens its events through it too.
#pragma once

#include <functional>
#include <memory>

#include "count/backend.hpp"
#include "pmukit/target.hpp"

namespace pmukit::count {

struct OpenOptions {
  /// The target is a command that hasn't started, so it has one thread and can't fork meanwhile.
  bool held_command = false;
  bool start_on_exec = false;  // Tasks' counters start by themselves when the task execs.
  bool for_sampling = false;   // Groups then get no trial run.
  bool on_each_cpu = false;    // Opens each thread's counters once for each CPU, as inherited rings need.
  /// It is watched for as long as the user likes, so a slower start is worth a fuller count.
  bool lasting = false;
  /// If set, only the members for which this is true are opened.
  std::function<bool(MemberIndex)> wanted;
  /// The last word on each attr, such as how it is sampled.
  std::function<void(MemberIndex, kernel::Attr&)> adjust;
};

class PerfBackend final : public Backend {
 public:
  /// Opens everything stopped. An event that can't be counted is no error: see Layout::outcomes. A group that
  /// the kernel refuses or starves is split. Errors are a bad target, or too few descriptors. The kernel and
  /// `resolved` must outlive the result.
  static Result<std::unique_ptr<PerfBackend>> open(kernel::Kernel& kernel, const Resolved& resolved,
                                                   const Target& target, const OpenOptions& options = {});

  PerfBackend(kernel::Kernel& kernel, const Resolved& resolved) : kernel_(kernel), resolved_(resolved) {}

  /// One for each reading.
  [[nodiscard]] std::span<const kernel::Handle> handles() const { return handles_; }

  void enable() override;
  void disable() override;
  /// One system call a group.
  void read(std::span<Reading> totals) override;
  /// Where a CPU has many groups, the calling thread moves there to read them, which spares an interrupt a
  /// group. Its affinity is then put back.
  void poll(std::span<Reading> totals) override;
  Result<void> follow_cgroup(int cgroup) override;

 private:
  friend class Opener;

  void read_group(const CounterGroup& group, std::span<Reading> totals);

  kernel::Kernel& kernel_;
  const Resolved& resolved_;
  std::vector<std::string> cgroups_;
  std::vector<kernel::Handle> handles_;
  std::vector<Reading> carried_;  // What closed counters had counted. Empty until a cgroup is followed.
  std::vector<std::uint64_t> buffer_;
  bool waits_for_exec_ = false;
};

/// Sees that `counters` more descriptors can be opened. The error says how many are needed.
Result<void> check_descriptors(std::uint64_t counters);

}  // namespace pmukit::count
