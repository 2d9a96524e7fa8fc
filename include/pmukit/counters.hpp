// Counting by event or metric name.
//
//   auto counters = pmukit::Counters::open("instructions,page-faults,ipc").value();
//   counters.start();
//   work();
//   counters.stop();
//   std::cout << counters.report().text();
#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "pmukit/export.h"
#include "pmukit/options.hpp"
#include "pmukit/report.hpp"
#include "pmukit/result.hpp"

namespace pmukit {

namespace api {
struct Access;
struct Stopwatch;
}  // namespace api
namespace count {
struct Reading;
}

/// The counters at one moment. Only the difference of two has a meaning.
class Snapshot {
 public:
  Snapshot() = default;
  Snapshot(Snapshot&& other) noexcept { swap(other); }
  Snapshot& operator=(Snapshot&& other) noexcept {
    swap(other);
    return *this;
  }

  void swap(Snapshot& other) noexcept {
    std::swap(source_, other.source_);
    readings_.swap(other.readings_);
    identity_.swap(other.identity_);
  }

 private:
  friend class Counters;
  const api::Stopwatch* source_ = nullptr;
  std::shared_ptr<count::Reading> readings_;
  std::weak_ptr<api::Stopwatch> identity_;  // Keeps other counters from taking the address in `source_`.
};

/// Open counters, which close with their owner.
///
/// Threads: one at a time may use a Counters. With Scope::thread they count the thread that opened them, so a
/// span that another starts or stops is partial. Separate ones share nothing.
/// Fork: in the child, they count nothing and say so. They may be destroyed there. Open new ones.
class Counters {
 public:
  /// `names` is a list of events, `{groups}` and metrics, separated by commas. An unknown name is an error.
  /// One that this machine can't count is not: its measurement has no value, and a reason.
  PMUKIT_EXPORT static Result<Counters> open(std::string_view names, const Options& options = {});

  Counters(Counters&&) noexcept = default;
  Counters& operator=(Counters&&) noexcept = default;

  /// A stopwatch: the spans from each start to its stop add up. These three neither allocate nor lock.
  PMUKIT_EXPORT void start() noexcept;
  PMUKIT_EXPORT void stop() noexcept;
  PMUKIT_EXPORT void reset() noexcept;
  /// What the stopwatch has so far, whether or not it is running.
  [[nodiscard]] PMUKIT_EXPORT Report report();

  /// Takes a snapshot, whatever the stopwatch does. Only its first use with these counters allocates.
  PMUKIT_EXPORT void read(Snapshot& snapshot);
  [[nodiscard]] Snapshot read() {
    Snapshot snapshot;
    read(snapshot);
    return snapshot;
  }
  /// What happened between two snapshots.
  [[nodiscard]] PMUKIT_EXPORT Report report(const Snapshot& earlier, const Snapshot& later);
  /// The same for one event, by its index in a report, without allocating.
  [[nodiscard]] PMUKIT_EXPORT EventCount difference(const Snapshot& earlier, const Snapshot& later,
                                                    std::size_t event = 0) noexcept;

  /// Whether the calling thread could read them just now without a system call.
  [[nodiscard]] PMUKIT_EXPORT bool reads_in_user_space() noexcept;

 private:
  friend struct api::Access;
  explicit Counters(std::shared_ptr<api::Stopwatch> state) : state_(std::move(state)) {}
  void read_slowly(Snapshot& snapshot);
  [[nodiscard]] const char* subtract(const Snapshot& earlier, const Snapshot& later) noexcept;

  std::shared_ptr<api::Stopwatch> state_;
};

}  // namespace pmukit
