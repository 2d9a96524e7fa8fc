// What a benchmark is made of. Each one defines `run`, times pmukit beside its peer and the floor, and
// reports rows; the harness has `main`.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "pmukit/result.hpp"

namespace pmukit::bench {

/// Defined by each benchmark. An exception ends it with its message and status 2.
void run();

enum class Unit : std::uint8_t { seconds, bytes, instructions, percent };

struct Target {
  enum Kind : std::uint8_t { none, times_better, near_floor, at_most };
  Kind kind = none;
  double value = 0;
};
/// peer / ours is at least `ratio`.
constexpr Target times_better(double ratio) { return {Target::times_better, ratio}; }
/// Ours exceeds the floor by at most `percent`.
constexpr Target near_floor(double percent) { return {Target::near_floor, percent}; }
/// Ours is at most `amount`, in the row's unit.
constexpr Target at_most(double amount) { return {Target::at_most, amount}; }

/// Less is better in every unit.
struct Row {
  std::string work;
  Unit unit = Unit::seconds;
  double ours = 0;
  std::string peer_name;
  std::optional<double> peer;
  std::optional<double> floor;
  Target target;
};

void report(const Row& row);
void report_skipped(std::string_view work, std::string_view why);

/// Does some work the given number of times.
using Loop = std::function<void(std::uint64_t)>;

/// A Loop that calls `once` directly, so that nanoseconds can be measured.
template <class Once>
Loop loop(Once once) {
  return [once](std::uint64_t times) mutable {
    for (std::uint64_t i = 0; i < times; ++i) once();
  };
}

/// Stops the compiler from discarding the computation of `value`.
template <class T>
void keep(const T& value) {
  asm volatile("" : : "r"(&value) : "memory");
}

/// Seconds per repetition of each loop: its best batch. The loops take turns, so noise falls on all alike.
std::vector<double> time_loops(const std::vector<Loop>& loops, double seconds_each = 0.3);

/// A program from PATH and its arguments.
using Command = std::vector<std::string>;

struct Cost {
  double wall = 0;        // Seconds: the median run.
  double best_wall = 0;   // Seconds: the quickest run.
  double cpu = 0;         // Seconds of user and system time, children included: the median run.
  double peak_bytes = 0;  // The largest resident set of any run.
};

/// Runs each command `runs` times, back to back and in turns, with its output discarded. Throws if one fails.
std::vector<Cost> time_commands(const std::vector<Command>& commands, int runs);

/// A file of the build tree, such as "bin/pmukit" or "bench/stat_floor".
std::string build_path(std::string_view relative);
[[nodiscard]] bool has_program(const std::string& name);

/// The value of a result; an error ends the benchmark.
template <class T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message());
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

}  // namespace pmukit::bench
