// What to count, for whom, and when. These are the flags of `pmukit stat`.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "pmukit/target.hpp"

namespace pmukit {

/// What one set of values adds up. Cgroups are always kept apart.
enum class Aggregation : std::uint8_t { all, cpu, core, cluster, cache, die, socket, node, thread };

/// The privilege levels of each core or software event that names none of its own, the clocks apart.
enum class Levels : std::uint8_t { as_written, user, kernel };

/// How cgroups are counted: with one set of counters a CPU that a BPF program credits, or with a descriptor
/// for each cgroup, event and CPU.
enum class BpfCounters : std::uint8_t { automatic, always, never };

struct Query {
  // With no events and no metrics: the default set.
  std::vector<std::string> events;   // As -e: each a list of specs.
  std::vector<std::string> metrics;  // As -M.
  int topdown_level = 0;             // The depth of the top-down tree; 0 for none.
  int detail = 0;                    // As -d: 1 to 3 adds ever more cache events.
  std::string dialect = "auto";
  Levels levels = Levels::as_written;

  std::vector<std::string> command;
  /// None counts the command itself; otherwise a command only says for how long.
  std::optional<Target> target;
  Inherit inherit = Inherit::everything;  // For the command. A target has its own.

  Aggregation aggregation = Aggregation::all;
  bool merge = true;    // Adds up an event's boxes or core types.
  bool scale = true;    // Extrapolates multiplexed counts.
  bool strict = false;  // It is an error if anything can't be counted, or some of the work was missed.

  /// Runs the command under Valgrind's Cachegrind, and opens no counter. Values have Status::simulated.
  bool simulate = false;
  BpfCounters bpf_counters =
      BpfCounters::automatic;  // For cgroups. `always` is an error where BPF isn't allowed.

  [[nodiscard]] bool counts_cpus() const { return target && !target->follows_tasks(); }
};

struct Schedule {
  std::optional<std::chrono::nanoseconds> interval;
  std::optional<std::uint64_t> interval_count;
  std::chrono::nanoseconds delay{};
  std::optional<std::chrono::nanoseconds> timeout;
  bool wait_all = false;  // Goes on until all that the command started has ended.

  std::uint64_t repeats = 1;    // 0: until interrupted.
  bool exact = false;           // Runs the command once for each set of groups that fit together.
  bool ignore_failure = false;  // Goes on after a run whose status isn't 0.
  std::string before_each;      // Shell commands, around each run and not counted.
  std::string after_each;
  int input = 0;  // The descriptor that the command reads. Each run gets the same bytes.

  /// As -D -1: nothing is counted until `control` says so, or the command calls `phase_begin`.
  bool start_disabled = false;
  /// As --control: "fifo:CONTROL[,ACK]" or "fd:CONTROL[,ACK]", which take perf's `enable` and `disable`.
  std::string control;
};

}  // namespace pmukit
