// Counts every point of a sweep, never multiplexed, and says what is remarkable about each.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "os/kernel/kernel.hpp"
#include "os/launch/launcher.hpp"
#include "tools/scan/sweep.hpp"

namespace pmukit::scan {

enum class State : std::uint8_t { not_reached, counted, silent, refused };

[[nodiscard]] std::string_view to_string(State state);

struct Point {
  State state = State::not_reached;
  Config config{};
  std::uint64_t value = 0;
  ErrorKind refusal{};
  std::string reason;              // Why it was refused.
  std::vector<std::string> names;  // The catalog's, for exactly these bits.
  /// The single bits of a mask whose counts add up to this one's, as "umask 0x1+0x4"; empty if they don't.
  std::string sum_of;
};

struct Scan {
  std::vector<Point> points;
  std::size_t runs = 0;
  std::size_t done = 0;              // Points that were reached.
  bool user_only = false;            // Kernel mode was left out, for lack of permission.
  std::optional<int> failed_status;  // The last status other than 0 that the command gave.
};

struct Options {
  /// Run once for each set of counters, with nothing to read and its output discarded.
  /// If it is empty, the calling thread runs the built-in workloads.
  std::vector<std::string> command;
  std::function<void(const Scan&)> progress;  // Called before each run.
};

/// If the launcher is interrupted, the run under way is dropped, and the rest is not reached.
Result<Scan> run_scan(kernel::Kernel& kernel, const Platform& platform, const Sweep& sweep,
                      launch::Launcher& launcher, const Options& options);

}  // namespace pmukit::scan
