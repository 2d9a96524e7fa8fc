// A resolved query's open counters, and the way from their readings to results.
//
// Open it, add a view for each aggregation, and start it. Then either `poll` it and load an interval or the
// totals, or keep snapshots of your own and `load` what they add up to. `results` evaluates what is loaded.
#pragma once

#include <poll.h>

#include <memory>

#include "count/aggregator.hpp"
#include "count/cgroup_watch.hpp"
#include "count/findings.hpp"
#include "count/own_counters.hpp"
#include "count/task_watch.hpp"

namespace pmukit::count {

/// One reading for each counter, and then the clock's and the two CPU times'.
using Snapshot = std::vector<Reading>;

enum class ViewIndex : std::uint32_t {};

/// Move-only, and for one thread at a time. The kernel must outlive it.
class Session {
 public:
  Session(kernel::Kernel& kernel, std::shared_ptr<const Resolved> resolved);

  /// Opens the counters, stopped. It may be called again, for another run: members that are then not wanted
  /// keep their counts.
  Result<void> open(const Target& target, const OpenOptions& options = {});
  /// Opens counters on the calling program, and starts them. With `timed`, reads always take the clock too.
  Result<void> open_own(const Target& target, bool user_reads, bool timed);
  /// Goes on with counts from elsewhere.
  void use(std::unique_ptr<Backend> backend, const Target& target);
  /// From now on, `inspect` notices setuid programs, remade cgroups and CPUs that come or go.
  void watch_for_gaps(bool held_command);
  void close();
  /// Forgets all counts and gaps, before the whole query is counted again.
  void reset();

  /// With no `outputs`, all that aren't hidden.
  Result<ViewIndex> add_view(Aggregation aggregation, std::vector<OutputIndex> outputs = {});
  void rename_thread(int thread, const std::string& name);

  [[nodiscard]] const Resolved& resolved() const { return *resolved_; }
  [[nodiscard]] const Layout& layout() const { return backend_->layout(); }
  [[nodiscard]] Findings& findings() { return findings_; }
  [[nodiscard]] const Findings& findings() const { return findings_; }
  /// Only after `open_own`.
  [[nodiscard]] const OwnCounters& own() const { return *own_; }
  /// What the user should know, apart from failures and gaps.
  [[nodiscard]] std::vector<Error> notes() const;

  // Polling.

  /// Starts the counters, apart from those that wait for an exec, and counts from 0. If `paused`, they wait
  /// for `resume`.
  void start(bool paused = false);
  /// Stops the counters, and the clock with them: polls leave out the time until `resume`.
  void pause();
  void resume();
  void stop() { backend_->disable(); }
  /// Lets polls that come about once a rotation of the groups estimate the error of scaling.
  void measure_noise();
  void poll();
  /// From the start to the latest poll.
  void load_totals();
  /// From the end of the last interval to the latest poll, which ends this one.
  void load_interval();
  /// Loads no counts at all for what is open, as for a run that is not to be believed.
  void load_nothing();
  /// The same span as `load_interval` would take, without ending it: what each counter did.
  [[nodiscard]] std::span<const Reading> peek_interval();

  // Snapshots. Only the first of these allocates, and none locks.

  /// Of counters that had counted nothing at that time on Kernel::now's clock.
  [[nodiscard]] Snapshot blank_snapshot(std::uint64_t time) const;
  [[nodiscard]] std::size_t snapshot_size() const { return readings_ + kTimes; }
  void read(Reading* out);
  /// The same, for a caller that may be moved to other CPUs. `out` must hold the previous snapshot.
  void poll(Snapshot& out);
  /// Adds what happened between two reads at `index` to `total`.
  [[nodiscard]] Reading advanced(std::size_t index, const Reading& total, const Reading& earlier,
                                 const Reading& later) const noexcept;
  /// The same for every reading, from totals of 0.
  void subtract(const Snapshot& earlier, const Snapshot& later, Snapshot& change) const noexcept;
  /// A snapshot of `advanced` readings as `load` will take them, with frozen counters marked as lost.
  std::span<const Reading> adjusted(std::span<const Reading> change) noexcept;
  /// Takes a snapshot of `advanced` readings.
  void load(std::span<const Reading> change, const NoiseMeter* noise = nullptr) noexcept;

  // Gaps.

  /// Call `inspect` when one of these is ready.
  void add_watched(std::vector<pollfd>& watched) const;
  /// Looks for work that the counters can't see. `thoroughly` also makes the checks that polling spaces out.
  void inspect(bool thoroughly);
  /// Up to the last `inspect`; null unless tasks are watched.
  [[nodiscard]] const TaskLog* task_log() const { return task_log_; }
  /// It replaces an earlier one of its kind.
  void add_gap(Gap gap);

  // What is loaded.

  [[nodiscard]] Times& times() { return times_; }
  [[nodiscard]] std::span<const Aggregator::Row* const> rows(ViewIndex view) const {
    return views_[view].aggregator.rows();
  }
  /// Of the view's first aggregate.
  [[nodiscard]] const Totals& totals(ViewIndex view) const { return rows(view)[0]->totals; }
  /// Of the aggregate that a target belongs to.
  [[nodiscard]] const Totals& totals(ViewIndex view, TargetIndex target) const {
    return views_[view].aggregator.totals_of(target);
  }
  /// An event's count in the view's first aggregate. Doesn't allocate.
  [[nodiscard]] Count count_of(ViewIndex view, const Output& event) const noexcept;
  /// Lasts until the next call for the same view.
  Results& results(ViewIndex view);

 private:
  static constexpr std::size_t kTimes = 3;

  struct View {
    Aggregator aggregator;
    std::vector<OutputIndex> outputs;
    Results results;
    bool described = false;  // Its results have their subjects and aggregates.
  };

  [[nodiscard]] std::uint64_t unpaused_now() const {
    return (paused_at_ ? *paused_at_ : kernel_->now()) - paused_for_;
  }
  void read_times(Reading* out) noexcept;
  void read_with_care(Reading* out);
  std::span<const Reading> since(const Snapshot& earlier);
  [[nodiscard]] std::string state_of_cpus() const;

  std::optional<OwnCounters> own_;  // First, so that a quick read finds it at once.
  kernel::Kernel* kernel_;
  std::shared_ptr<const Resolved> resolved_;
  std::unique_ptr<Backend> backend_;
  Target target_;
  std::size_t readings_ = 0;
  bool timed_ = true;
  bool takes_cpu_times_ = false;
  bool has_cpu_wide_ = false;
  bool started_ = false;
  std::optional<std::uint64_t> paused_at_;
  std::uint64_t paused_for_ = 0;

  Findings findings_;
  Times times_;
  IndexedVector<ViewIndex, View> views_;

  Snapshot origin_;
  Snapshot interval_start_;
  Snapshot latest_;
  Snapshot before_latest_;
  Snapshot change_;
  Snapshot adjusted_;
  std::uint64_t intervals_ = 0;
  std::optional<NoiseMeter> total_noise_;
  std::optional<NoiseMeter> interval_noise_;

  std::unique_ptr<TaskWatch> task_watch_;
  const TaskLog* task_log_ = nullptr;
  std::optional<Error> why_unwatched_;
  std::optional<CgroupWatch> cgroup_watch_;
  std::optional<std::string> cpus_at_start_;
  std::uint64_t next_look_at_cpus_ = 0;
};

}  // namespace pmukit::count
