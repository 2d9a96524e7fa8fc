// Counts more events than there are counters without multiplexing, by doing the same work again and again.
// `stat --exact`, `scan` and `verify` all run on this.
#pragma once

#include <deque>
#include <memory>

#include "count/session.hpp"

namespace pmukit::count {

class Work {
 public:
  struct Prepared {
    Target target;
    bool held_command = false;  // As in OpenOptions.
    bool start_on_exec = false;
    std::unique_ptr<Backend> simulation;  // If set, counts come from it, and no counter is opened.
  };

  /// Readies a run, which may then never happen.
  virtual Result<Prepared> prepare() = 0;
  /// Starts the session, does the work and loads the totals. False leaves out all later runs.
  virtual Result<bool> run(Session& session) = 0;

 protected:
  ~Work() = default;
};

class Reruns {
 public:
  /// Unless it is `exact`, everything is counted in one run.
  Reruns(kernel::Kernel& kernel, Work& work, bool exact) : kernel_(kernel), work_(work), exact_(exact) {}

  /// Opens every event for the first run, so that the session's findings are complete. Where the kernel has
  /// fewer counters free than the plan needs, the plan is made again.
  Result<void> open(Resolved resolved);
  [[nodiscard]] Session& session() { return *session_; }
  /// Whether the plan was made again.
  [[nodiscard]] bool has_fewer_counters() const { return session_->resolved().planning.leave_free != 0; }
  /// The totals of every counter.
  [[nodiscard]] ViewIndex overall() const { return overall_; }

  /// Counts everything once: a run for each turn of the plan, and more for events that the kernel multiplexed
  /// even so. False if the work left some out.
  Result<bool> count();

 private:
  /// Members that must be counted in one run.
  using Unit = std::vector<MemberIndex>;
  using Round = std::vector<Unit>;

  Result<void> open_session(const std::shared_ptr<const Resolved>& resolved);
  Result<void> open_round(const Round& round);
  [[nodiscard]] std::deque<Round> planned_rounds() const;
  [[nodiscard]] bool was_crowded(const Unit& unit) const;
  void retry_crowded(const Round& round, std::deque<Round>& rounds) const;

  kernel::Kernel& kernel_;
  Work& work_;
  bool exact_;
  std::optional<Work::Prepared> prepared_;  // Until it has run.
  std::unique_ptr<Session> session_;
  ViewIndex overall_{};
};

/// Pins an event beside every turn, by which the runs can be compared, if there is one that costs no extra
/// run.
void add_witness(Resolved& resolved);

}  // namespace pmukit::count
