// Where counts come from: a plan's groups, opened for each thread, CPU or cgroup of a target.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "count/reading.hpp"
#include "count/resolved.hpp"
#include "os/kernel/kernel.hpp"

namespace pmukit::count {

/// Whose events one counter sees: a thread, a CPU, or either a thread or a cgroup on a CPU.
struct CounterTarget {
  int thread = -1;
  int cpu = -1;
  int cgroup = -1;  // An index into Target::cgroups.

  auto operator<=>(const CounterTarget&) const = default;
};

/// Whether the event is counted in Target::cgroups[cgroup]. Every event is, where `cgroup` is -1.
[[nodiscard]] inline bool belongs_in(const Target& target, const Event& event, int cgroup) {
  if (!target.cgroup_per_event || cgroup < 0) return true;
  return static_cast<std::size_t>(cgroup) == std::min<std::size_t>(event.item, target.cgroups.size() - 1);
}

enum class TargetIndex : std::uint32_t {};

/// One member at one target.
struct Counter {
  MemberIndex member{};
  TargetIndex target{};
  bool is_level = false;  // As Event::snapshot.
};

/// Counters that are scheduled and read together: `size` of them from `first`, which is the leader.
struct CounterGroup {
  std::uint32_t first = 0;
  std::uint32_t size = 0;
  TargetIndex target{};
  int cpu = -1;           // Set unless it follows a thread to any CPU.
  bool cpu_wide = false;  // Its clock runs for as long as the CPU is online.
  CoreTypes core_type = 0;
  /// It counts no member. Its running time is the time that the thread spent on one CPU of the core type.
  bool is_clock = false;
};

/// What became of one member.
struct Outcome {
  bool tried = false;            // False for a tool event, and for a member that waits for another run.
  std::uint32_t opened = 0;      // Its counters.
  std::optional<Error> failure;  // Why it has none, at some targets or at all.
  bool user_only = false;        // Kernel mode was left out, for lack of permission.
  bool system_wide = false;      // An uncore event, though tasks or cgroups were asked for.
  kernel::Attr attr;             // As it was opened.
};

struct Layout {
  IndexedVector<TargetIndex, CounterTarget> targets;
  std::vector<Counter> counters;  // One for each reading, but for the clocks of core types, which come last.
  std::vector<Counter> refused;   // Those that could not be opened.
  std::vector<CounterGroup> groups;  // In order of CPU, then of target.
  std::size_t readings = 0;
  IndexedVector<MemberIndex, Outcome> outcomes;

  /// What the user should know, once each: kernel mode left out, groups split, features given up.
  std::vector<Error> notes;
  std::optional<Error> gap;  // Why some of the target's threads may be missing.
  std::uint32_t splits = 0;  // Of planned groups. With any, the plan's turns no longer hold.
};

/// For one thread at a time. Only opening and reopening allocate.
class Backend {
 public:
  virtual ~Backend() = default;

  [[nodiscard]] const Layout& layout() const { return layout_; }

  /// Set for a back end that also samples. Call `take_samples` when this is readable.
  [[nodiscard]] virtual std::optional<int> samples_due() const { return std::nullopt; }
  virtual void take_samples() {}

  /// Starts every group, except those that wait for an exec. Totals go on from where they stopped.
  virtual void enable() = 0;
  virtual void disable() = 0;

  /// Fills `totals`, which has Layout::readings. A group that can't be read keeps its numbers, and is marked
  /// lost.
  virtual void read(std::span<Reading> totals) = 0;
  /// The same, for a caller that does nothing else meanwhile, and may be moved to other CPUs.
  virtual void poll(std::span<Reading> totals) = 0;

  /// Goes on in the cgroup that now has the name of Target::cgroups[cgroup]. Totals carry on.
  virtual Result<void> follow_cgroup(int cgroup) = 0;

  /// Set for a back end that follows its cgroups unasked. Call `take_cgroup_gaps` when this is readable.
  [[nodiscard]] virtual std::optional<int> cgroup_notices() const { return std::nullopt; }
  /// The cgroups that it couldn't follow without a gap since the last call, each with the reason.
  virtual std::vector<std::pair<int, Error>> take_cgroup_gaps() { return {}; }

 protected:
  Layout layout_;
};

}  // namespace pmukit::count
