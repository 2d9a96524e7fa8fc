// Runs commands in turn, in random order, and says how each differs from the first.
#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "events/platform/platform.hpp"
#include "os/kernel/kernel.hpp"
#include "os/launch/launcher.hpp"
#include "pmukit/results.hpp"
#include "tools/compare/statistics.hpp"

namespace pmukit::compare {

inline constexpr std::size_t kMostRounds = 100'000;

struct Trial {
  std::vector<std::vector<std::string>> commands;  // The first is the baseline.
  Query query;                                     // Its events and metrics, and whether they are simulated.
  launch::Streams streams;
  std::size_t warmup = 1;             // Rounds that are not counted.
  std::optional<std::size_t> rounds;  // None: until the times are known well enough, or the budget is spent.
  std::chrono::duration<double> budget{30};
  double precision = 2;  // The width of the time's interval that is enough, in percent.
  bool ignore_failure = false;

  [[nodiscard]] bool has_default_events() const { return query.events.empty() && query.metrics.empty(); }

  std::function<void(const Error&)> note;
  /// Called after each round, with the share of the rounds or the budget that is spent.
  std::function<void(std::size_t rounds, double spent)> progress;
};

/// One command beside the baseline, in one event or metric.
struct Row {
  std::size_t command = 0;
  Subject subject;
  bool chosen = false;            // A gate judges it: it is the main measure, or the query names it.
  Status status = Status::exact;  // The weakest of its runs'.
  std::string reason;             // Why it has no change.
  std::optional<Change> change;
};

struct Comparison {
  std::vector<std::size_t> runs;  // Of each command.
  std::vector<Row> rows;
  std::vector<Error> notes;
};

/// A run that fails, or leaves a process running, is an error. An interruption keeps the whole rounds so far.
Result<Comparison> run(kernel::Kernel& kernel, launch::Launcher& launcher, const Platform& platform,
                       const Trial& trial);

}  // namespace pmukit::compare
