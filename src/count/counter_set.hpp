// A plan's groups, opened at every site of a scope.
//
// Open it, start it, and read it as often as you like: a Snapshot is cheap to keep, and the difference of two
// is an interval or a region. Tally turns a difference into counts.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "base/error.hpp"
#include "count/reading.hpp"
#include "count/target.hpp"
#include "events/plan/plan.hpp"
#include "os/kernel/kernel.hpp"

namespace pmukit::count {

struct Options {
  enum class Inherit : std::uint8_t { no, threads, everything };
  Inherit inherit = Inherit::no;        // Whether tasks that the counted ones create are counted with them.
  bool start_on_exec = false;           // Tasks' counters start by themselves when the task execs.
  std::optional<std::uint32_t> turn;    // Opens only this turn's groups, and those that fit beside any turn.
  bool raise_descriptor_limit = false;  // Lets the process's soft limit be raised, up to the hard one.
  bool split_starved_groups = true;     // Tries each hardware group for an instant, to see that it can run.
  /// The last word on each attr, such as asking for reads in user space.
  std::function<void(const Event&, kernel::Attr&)> adjust;
  /// If set, an event is opened only at the sites for which this is true.
  std::function<bool(const Event&, const Site&)> wanted;
};

/// What became of one member of one planned group.
struct Outcome {
  bool tried = false;            // False for a tool event, and outside Options::turn.
  std::optional<Error> failure;  // Why it isn't counted, at some sites or at all: see CounterSet::gaps.
  bool user_only = false;        // Kernel mode was left out, for lack of permission.
  bool system_wide = false;  // An uncore event, in a scope of tasks or cgroups: it counts others' work too.
};

/// One open event at one site.
struct Cell {
  plan::Place place;
  std::uint32_t event = 0;  // An index into Plan::events.
  std::uint32_t site = 0;   // An index into sites().
  bool snapshot = false;    // As Event::snapshot.
};

/// Cells that are scheduled and read together: `size` of them from `first`, which is the leader.
struct OpenGroup {
  std::uint32_t first = 0;
  std::uint32_t size = 0;
  int cpu = -1;
  const Pmu* core_type = nullptr;  // Set where a task is counted on one core type of a hybrid CPU.
};

/// One reading for each cell.
using Snapshot = std::vector<Reading>;

/// Move-only, and for one thread at a time. It keeps no reference to the plan; the kernel must outlive it.
class CounterSet {
 public:
  /// Opens everything stopped. An event that can't be counted is no error: see `outcome`. A group that the
  /// kernel refuses or starves is split: see `notes`. Errors are a bad scope, or too few descriptors.
  static Result<CounterSet> open(kernel::Kernel& kernel, const Platform& platform, const plan::Plan& plan,
                                 const Scope& scope, const Options& options = {});

  [[nodiscard]] const Outcome& outcome(plan::Place place) const {
    return outcomes_[place.group][place.member];
  }
  /// What the user should know, once each: kernel mode left out, groups split, features given up.
  [[nodiscard]] std::span<const Error> notes() const { return notes_; }

  /// Whether a planned group had to be split, so that the plan's turns no longer hold.
  [[nodiscard]] bool was_split() const { return was_split_; }

  [[nodiscard]] const Sites& sites() const { return sites_; }
  [[nodiscard]] std::span<const Cell> cells() const { return cells_; }
  /// The cells that could not be opened.
  [[nodiscard]] std::span<const Cell> gaps() const { return gaps_; }
  [[nodiscard]] std::span<const OpenGroup> groups() const { return groups_; }
  [[nodiscard]] const kernel::Handle& handle(std::size_t cell) const { return handles_[cell]; }

  // From here on nothing allocates or locks.

  /// Starts every group, except those that wait for an exec. Totals go on from where they stopped.
  void start();
  void stop();

  /// Fills `totals`, one for each cell, with one system call a group. A group that can't be read keeps its
  /// numbers and is marked lost.
  void read(std::span<Reading> totals);
  /// The same, for polling. Where a CPU has many groups, the calling thread moves there to read them, which
  /// spares an interrupt a group; its affinity is then put back.
  void read_on_each_cpu(std::span<Reading> totals);

  /// What happened between two reads; an empty `earlier` stands for the opening. On a hybrid CPU, a task's
  /// enabled time is divided among the core types, so that their counts can simply be added.
  void difference(std::span<const Reading> earlier, std::span<const Reading> later,
                  std::span<Reading> change) const;

  /// Marks as lost the CPU-wide cells of `change` whose clocks fell well short of the time that really
  /// passed: a counter freezes for good when its CPU goes offline.
  void mark_frozen(std::span<Reading> change, std::uint64_t nanoseconds) const;

  /// A snapshot of zeros, of the right size.
  [[nodiscard]] Snapshot snapshot() const { return Snapshot(cells_.size()); }

 private:
  friend class Opener;
  [[nodiscard]] bool is_cpu_wide(const OpenGroup& group) const {
    return group.cpu >= 0 && sites_.all[cells_[group.first].site].cgroup < 0;
  }
  void read_group(const OpenGroup& group, std::span<Reading> totals);
  void share_time(std::span<const OpenGroup> site, std::span<Reading> change) const;

  Sites sites_;
  std::vector<std::vector<Outcome>> outcomes_;
  std::vector<Error> notes_;
  std::vector<Cell> cells_;
  std::vector<Cell> gaps_;
  std::vector<kernel::Handle> handles_;  // One for each cell.
  std::vector<OpenGroup> groups_;        // In order of CPU, then of site.
  std::vector<std::uint64_t> buffer_;
  std::vector<const Pmu*> core_types_;  // Empty unless the CPU is hybrid.
  bool waits_for_exec_ = false;
  bool was_split_ = false;
};

}  // namespace pmukit::count
