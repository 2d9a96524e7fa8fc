// Counting a command, other processes, cgroups or CPUs, with the engine that `pmukit stat` runs on.
//
//   pmukit::Query query;
//   query.events = {"instructions,page-faults"};
//   query.command = {"gzip", "-k", "FILE"};
//   const pmukit::Results results = pmukit::run(query).value();
//
// Of `Options`, these take `cpu`, `sysroot` and `catalogs`.
#pragma once

#include <functional>
#include <memory>

#include "pmukit/export.h"
#include "pmukit/options.hpp"
#include "pmukit/query.hpp"
#include "pmukit/result.hpp"
#include "pmukit/results.hpp"

namespace pmukit {

namespace api {
struct SessionState;
}

/// Counts until the command ends, the schedule does, or the target's tasks do, and returns the totals. With
/// an interval, `on_interval` gets each one. If the command marks regions, `on_regions` gets their counts,
/// with an aggregate for each region and for each of its threads. Signals and the standard descriptors are
/// left alone.
PMUKIT_EXPORT Result<Results> run(const Query& query, const Schedule& schedule = {},
                                  const Options& options = {},
                                  const std::function<void(const Results&)>& on_interval = {},
                                  const std::function<void(const Results&)>& on_regions = {});

/// The counters of a query's target, for a program that keeps its own time. For one thread at a time.
class Session {
 public:
  /// Opens them stopped. The query needs a target, and no command.
  PMUKIT_EXPORT static Result<Session> open(const Query& query, const Options& options = {});

  /// Counts from 0.
  PMUKIT_EXPORT void start();
  PMUKIT_EXPORT void stop();

  // Each result lasts until the next call of either.

  /// From the start until now, or until the stop.
  [[nodiscard]] PMUKIT_EXPORT const Results& totals();
  /// Since the last interval, or since the start.
  [[nodiscard]] PMUKIT_EXPORT const Results& interval();

  Session(Session&&) noexcept = default;
  Session& operator=(Session&&) noexcept = default;

 private:
  explicit Session(std::shared_ptr<api::SessionState> state) : state_(std::move(state)) {}

  std::shared_ptr<api::SessionState> state_;
};

}  // namespace pmukit
