// What `stat` is asked to do.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "count/tally.hpp"
#include "count/target.hpp"
#include "events/spec/dialect.hpp"

namespace pmukit::stat {

enum class Levels : std::uint8_t { as_written, user, kernel };

struct Request {
  // What to count. With no events and no metrics: the default set.
  std::vector<std::string> events;   // Each a list of specs.
  std::vector<std::string> metrics;  // As metrics::Request::selections.
  int topdown_level = 0;
  int detail = 0;  // 1 to 3 adds ever more cache events.
  Dialect dialect = Dialect::automatic;
  Levels levels = Levels::as_written;

  // Whose events.
  std::vector<std::string> command;
  /// None counts the command itself; otherwise a command only says for how long.
  std::optional<count::Scope> scope;
  /// Whether the scope's cgroups go with the events one for one, rather than each with all.
  bool cgroup_per_event = false;
  bool inherit = true;

  // When.
  std::optional<std::chrono::nanoseconds> interval;
  std::optional<std::uint64_t> interval_count;
  std::chrono::nanoseconds delay{};
  std::optional<std::chrono::nanoseconds> timeout;
  std::uint64_t repeats = 1;  // 0: until interrupted.
  bool exact = false;         // Runs the command once for each turn of the plan.
  std::string before_each;    // Shell commands, around each run and not counted.
  std::string after_each;

  // What to report.
  count::Per per = count::Per::all;
  std::vector<count::Per> also_per;  // Each interval is then reported in these ways too, in order.
  bool merge = true;                 // Adds an event's boxes or core types.
  bool scale = true;                 // Extrapolates multiplexed counts.
  bool clocks_in_milliseconds = false;
  bool summary = false;  // Totals after the intervals.
  bool strict = false;   // Any event that can't be counted is an error.

  [[nodiscard]] bool counts_cpus() const { return scope && !scope->follows_tasks(); }
};

}  // namespace pmukit::stat
