// Exact counts for any number of events, too many to open at once, over spans of some work.
#pragma once

#include "count/run/reruns.hpp"
#include "os/kernel/affinity.hpp"

namespace pmukit::count {

/// What became of one Event::item, added up over its boxes.
struct ExactCounts {
  std::optional<Error> failure;       // Why it has no counts.
  std::vector<std::uint64_t> counts;  // One for each span of its run. None was scaled.
  std::string counter;                // Where the planner expects the kernel to put it.
  bool user_only = false;             // As Outcome::user_only.
};

/// Marks the spans of a run that are counted. Nothing allocates between `begin` and `end`.
class Spans {
 public:
  virtual void begin() = 0;
  virtual void end() = 0;

 protected:
  ~Spans() = default;
};

/// The work, and the probes to be counted on it. A probe is some events that must share a run.
class Experiment {
 public:
  /// The events of a probe, with items from 0; those with any `group` form one.
  virtual Result<Events> probe(std::size_t index) = 0;
  virtual Result<Work::Prepared> prepare() = 0;
  /// Does the work. False leaves out this run and all later ones.
  virtual Result<bool> run(Spans& spans) = 0;
  /// Called once for a probe, with an entry for each item. A probe that failed as a whole has one entry.
  virtual void finish(std::size_t index, std::vector<ExactCounts> items) = 0;

 protected:
  ~Experiment() = default;
};

Result<void> count_in_batches(kernel::Kernel& kernel, const Platform& platform, std::size_t probes,
                              Experiment& experiment);

/// Moves the calling thread to a CPU where `pmu` counts it: to `preferred`, if that is one.
Result<int> visit_pmu(kernel::CpuVisit& visit, const Pmu& pmu, int preferred);

}  // namespace pmukit::count
