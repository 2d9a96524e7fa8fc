// What was counted: a value for each event or metric, in each CPU, thread or other aggregate.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pmukit/export.h"
#include "pmukit/query.hpp"
#include "pmukit/status.hpp"

namespace pmukit {

/// An event or a metric.
struct Subject {
  enum class Kind : std::uint8_t {
    event,
    input,  // An event that only a metric asked for.
    metric,
  };

  Kind kind = Kind::event;
  std::string name;  // As it was written.
  std::string unit;
  std::string pmu;           // Its box or core type, where it stands for only one of several.
  int level = 0;             // In the top-down tree, from 1.
  bool adds_up = true;       // Over time. A ratio doesn't, nor a level such as a cache's occupancy.
  bool is_clock = false;     // cpu-clock or task-clock.
  bool user_only = false;    // Kernel mode was left out, for lack of permission.
  bool system_wide = false;  // It counts everyone's work, though tasks or cgroups were asked for.

  std::string threshold;  // A metric's: the condition under which it is marked.

  // Of a node of the top-down tree.
  std::string meaning;
  std::vector<std::string> sample_events;  // Specs whose samples show where it happens.
  std::string method;  // Where the tree isn't the vendor's own table: its source and limits.
};

/// A CPU, core, thread, cgroup and so on; or everything. A number that doesn't tell it from the others is -1.
struct Aggregate {
  int node = -1;
  int socket = -1;
  int die = -1;
  int cache = -1;  // The last level's id.
  int cluster = -1;
  int core = -1;
  int cpu = -1;
  int thread = -1;
  std::string comm;  // The thread's name.
  std::string cgroup;
  std::uint32_t cpus = 0;  // How many it adds up.

  int process = -1;
  int rank = -1;       // In a parallel job.
  std::string region;  // Its path, such as "solve/kernel", where the program marked one.
  // Of a region, added up over its threads.
  std::uint64_t calls = 0;
  std::uint32_t threads = 0;
  double seconds = 0;
};

/// How a value differs among threads or ranks.
struct Spread {
  double min = 0;
  double mean = 0;
  double max = 0;
  std::uint32_t size = 0;  // How many have a value.
  int min_at = -1;         // The first thread or rank that has the least, and the most.
  int max_at = -1;

  void add(double value, int at = -1) {
    if (size == 0 || value < min) {
      min = value;
      min_at = at;
    }
    if (size == 0 || value > max) {
      max = value;
      max_at = at;
    }
    mean += (value - mean) / ++size;
  }
  /// How far the largest is above the mean, as a share of the mean: 0 if all are equal, and 1 if one of two
  /// has everything.
  [[nodiscard]] double imbalance() const { return max > min && mean > 0 ? max / mean - 1 : 0; }
};

/// A figure that puts a count in proportion, such as instructions per cycle.
struct Ratio {
  double value = 0;
  std::string_view unit;
};

struct Value {
  std::optional<double> value;         // In the subject's unit. None is never 0.
  std::optional<std::uint64_t> count;  // An event's, in full and before any change of unit.
  Status status = Status::not_counted;
  double coverage = 0;  // The share of the time that is known to have been counted.
  std::string reason;   // Why it isn't exact, or has no value.

  bool applies = true;   // False where the aggregate has no such counter, as most CPUs have no uncore.
  bool partial = false;  // Some of the work is missing from it, and no scaling makes up for that.
  bool over_threshold = false;
  bool under_threshold = false;  // Neither is set if the counts don't settle it.
  bool out_of_range = false;     // A metric's value is one that it can't really have.
  bool bottleneck = false;

  std::uint64_t running = 0;         // Nanoseconds on a counter.
  std::optional<double> error;       // How far scaling may have moved the value: two standard errors.
  std::optional<double> time_share;  // For one core type: the share of the tasks' time that they spent on it.
  std::optional<Ratio> ratio;

  /// Of a mean: the value in each run, and their sample standard deviation.
  std::vector<std::optional<double>> runs;
  std::optional<double> stddev;

  std::optional<Spread> spread;  // Where it joins several threads or ranks.
};

/// In seconds.
struct Times {
  double elapsed = 0;  // NaN for another tool's counts that don't tell.
  std::optional<double> user;
  std::optional<double> system;
};

/// How far the runs of an exact count differed in something that all of them measured.
struct RunDifference {
  std::string name;
  double least = 0;
  double most = 0;

  /// The range as a share of its middle.
  [[nodiscard]] double share() const { return most > 0 ? 2 * (most - least) / (most + least) : 0; }
};

struct Results {
  std::vector<Subject> subjects;  // The events in the order written, and then the metrics.
  Aggregation aggregation = Aggregation::all;
  std::vector<Aggregate> aggregates;
  std::vector<Value> values;  // One for each subject, for one aggregate after another.

  std::optional<double> time;  // Of an interval's end, in seconds from the start. None for totals.
  Times times;
  std::vector<Times> runs;  // Of a mean: each run's.
  std::optional<double> elapsed_stddev;
  std::uint32_t turns = 1;  // Runs of the command that make up one exact count.
  std::vector<RunDifference> differences;
  std::uint32_t ranks = 0;  // How many ranks' counts are merged in it; 0 if it is one's own.

  int exit_status = 0;             // The command's, as a shell gives it.
  std::vector<std::string> notes;  // What else a reader must know, such as "user mode only".

  [[nodiscard]] const Value& at(std::size_t aggregate, std::size_t subject) const {
    return values[aggregate * subjects.size() + subject];
  }
  /// By name, in any letter case. Null if it wasn't asked for.
  [[nodiscard]] PMUKIT_EXPORT const Value* find(std::string_view name, std::size_t aggregate = 0) const;
};

}  // namespace pmukit
