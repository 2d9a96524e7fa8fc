// Counts a query over a command, some tasks or a time, by a schedule.
#pragma once

#include <poll.h>

#include <span>
#include <vector>

#include "base/error.hpp"
#include "events/platform/platform.hpp"
#include "os/kernel/kernel.hpp"
#include "os/launch/launcher.hpp"
#include "pmukit/results.hpp"

namespace pmukit::count {

struct Resolved;
class Session;
enum class ViewIndex : std::uint32_t;

/// Takes results as they come.
class Observer {
 public:
  /// Something that the user should know, such as why an event can't be counted. Each comes once.
  virtual void note(const Error& note) = 0;
  /// An interval, or the totals. An error ends the counting.
  virtual Result<void> report(const Results& results) = 0;

  /// The last word on what is counted, before anything is opened.
  virtual Result<void> adjust(Resolved& /*resolved*/) { return {}; }
  /// Each interval and each run, while the session holds the sums that its results come from.
  virtual void counted(const Session& /*session*/, ViewIndex /*view*/, const Results& /*results*/) {}

  /// What the command's environment gets, besides the caller's own.
  [[nodiscard]] virtual launch::Variables environment() const { return {}; }
  /// Where the command's output and errors go. Its input is the schedule's.
  [[nodiscard]] virtual launch::Streams streams() const { return {}; }
  /// Called just before each run starts, after --pre.
  virtual Result<void> before_run() { return {}; }
  /// Called once a run's totals are taken, unless the run is left out.
  virtual Result<void> after_run() { return {}; }

  /// Further ways to add up each interval, which are reported after the query's own.
  [[nodiscard]] virtual std::vector<Aggregation> further_aggregations() const { return {}; }
  /// Descriptors to wait on while counting, such as a keyboard's.
  virtual std::span<pollfd> watched() { return {}; }
  /// Called when one of them is ready. False ends the counting.
  virtual Result<bool> attend() { return true; }

 protected:
  ~Observer() = default;
};

/// Returns the command's exit status: the first that isn't 0, if it is run several times; 0 with no command.
/// Whatever can't be counted is noted before the command starts. If that is everything, or anything in a
/// strict query, it is an error and the command is not run.
Result<int> run(kernel::Kernel& kernel, launch::Launcher& launcher, const Platform& platform,
                const Query& query, const Schedule& schedule, Observer& observer);

}  // namespace pmukit::count
