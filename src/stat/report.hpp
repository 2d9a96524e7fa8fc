// What `stat` found, before it is given a layout.
#pragma once

#include <poll.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "count/tally.hpp"
#include "pmukit/status.hpp"

namespace pmukit::stat {

/// An event or a metric that gets a row in each aggregate.
struct Subject {
  enum class Kind : std::uint8_t {
    event,
    input,  // An event that only a metric asked for.
    metric,
  };
  Kind kind = Kind::event;
  std::string label;
  std::string unit;
  std::string pmu;           // Its one box or core type, where they are not merged.
  int level = 0;             // In the top-down tree, from 1.
  bool snapshot = false;     // A level, such as a cache's occupancy, which doesn't add up over time.
  bool user_only = false;    // Kernel mode was left out, for lack of permission.
  bool system_wide = false;  // It counts everyone's work, though tasks or cgroups were asked for.
};

/// A CPU, core, thread, cgroup and so on; or everything.
struct Aggregate {
  count::Bucket bucket;
  std::uint32_t cpus = 0;
  std::string label;  // As perf writes it: "CPU3", "S0-D0-C1", "gzip-4711". Empty for everything.
  std::string cgroup;
};

/// A figure that puts a count in proportion, such as instructions per cycle.
struct Ratio {
  double value = 0;
  std::string_view unit;
};

struct Row {
  const Subject* subject = nullptr;
  const Aggregate* aggregate = nullptr;
  bool applies = true;  // False where the aggregate has no such counter, as most CPUs have no uncore.

  std::optional<double> value;         // In the subject's unit.
  std::optional<std::uint64_t> whole;  // The same without rounding, where it is a plain count.
  Status status = Status::not_counted;
  double coverage = 0;
  std::uint64_t running = 0;     // Nanoseconds on a counter.
  std::string reason;            // Why it isn't exact, or has no value.
  std::optional<double> error;   // How far scaling may have moved the value: two standard errors.
  std::optional<double> stddev;  // Between repeated runs.
  std::optional<Ratio> ratio;
  bool over_threshold = false;
  bool bottleneck = false;
};

struct Times {
  double elapsed = 0;  // Seconds, as are the others.
  std::optional<double> user;
  std::optional<double> system;
};

/// How far the runs of an exact count differed in something that all of them measured.
struct Difference {
  std::string label;
  std::string unit;
  double least = 0;
  double most = 0;

  /// The range as a share of its middle.
  [[nodiscard]] double share() const { return most > 0 ? 2 * (most - least) / (most + least) : 0; }
};

struct Report {
  std::optional<double> time;  // Of an interval's end, in seconds from the start. None for totals.
  count::Per per = count::Per::all;
  std::vector<Row> rows;     // Each aggregate's together, in the order asked for.
  std::size_t subjects = 0;  // Rows for each aggregate.
  Times times;
  std::uint64_t repeats = 1;
  std::optional<double> elapsed_stddev;
  std::uint32_t turns = 1;  // Runs of the command that make up one exact count.
  std::vector<Difference> differences;
};

/// Takes results as they come. A report's pointers are good only during the call.
class Observer {
 public:
  /// Something that the user should know, such as why an event can't be counted.
  virtual void note(const Error& note) = 0;
  /// An error ends the counting.
  virtual Result<void> report(const Report& report) = 0;

  /// For a live view of CPUs: descriptors to wait on while counting, such as a keyboard's.
  virtual std::span<pollfd> watched() { return {}; }
  /// Called when one of them is ready. False ends the counting.
  virtual Result<bool> attend() { return true; }

 protected:
  ~Observer() = default;
};

}  // namespace pmukit::stat
