// Counts more events than there are counters without multiplexing, by doing the same work again and again.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "count/counter_set.hpp"
#include "os/kernel/affinity.hpp"

namespace pmukit::count {

/// What became of one Event::item, added up over its boxes.
struct Exact {
  std::optional<Error> failure;       // Why it has no counts.
  std::vector<std::uint64_t> counts;  // One for each span of its round. None was scaled.
  std::string counter;                // Where the planner expects the kernel to put it.
  bool user_only = false;             // As Outcome::user_only.
};

/// Marks the spans of a round's work that are counted. Nothing allocates between `begin` and `end`.
class Meter {
 public:
  virtual void begin() = 0;
  virtual void end() = 0;

 protected:
  ~Meter() = default;
};

/// The work, and the requests to be counted on it. A request is some events that must share a round.
class Job {
 public:
  /// The events of a request, with items from 0; those with any `group` form one. It may be asked for twice.
  virtual Result<Events> request(std::size_t index) = 0;
  /// Readies a round, which may then never be run.
  virtual Result<Scope> prepare() = 0;
  /// Does the work. False abandons this round and all that are left.
  virtual Result<bool> run(Meter& meter) = 0;
  /// Called once for a request, right after its round, with an entry for each item. A request that failed
  /// as a whole has one entry.
  virtual void finish(std::size_t index, std::vector<Exact> items) = 0;

 protected:
  ~Job() = default;
};

/// Each round takes as many requests as the planner can fit. If the kernel multiplexes them even so, they are
/// counted again in smaller rounds. `options.turn` is ignored.
Result<void> count_in_rounds(kernel::Kernel& kernel, const Platform& platform, std::size_t requests, Job& job,
                             Options options = {});

/// Moves the calling thread to a CPU where `pmu` counts it: to `preferred`, if that is one.
Result<int> visit_pmu(kernel::CpuVisit& visit, const Pmu& pmu, int preferred);

}  // namespace pmukit::count
