// From what a counter read to a count that says how far it can be trusted.
#pragma once

#include <cstdint>
#include <optional>

#include "pmukit/status.hpp"

namespace pmukit::count {

/// One counter's numbers: its totals, or the difference of two. Times are in nanoseconds.
struct Reading {
  std::uint64_t value = 0;
  std::uint64_t enabled = 0;  // For a task, this passes only while the task runs.
  std::uint64_t running = 0;  // The part of `enabled` for which it had a counter.
  bool lost = false;          // It could not be read, or its CPU went offline.
  bool foreign = false;       // It was read by another thread than the one that it counts.
};

/// Adds what happened between two reads to `total`. A level, such as a cache's occupancy, is the later one's.
constexpr Reading advanced(const Reading& total, const Reading& earlier, const Reading& later,
                           bool is_level) {
  return {is_level ? later.value : total.value + (later.value - earlier.value),
          total.enabled + (later.enabled - earlier.enabled),
          total.running + (later.running - earlier.running), total.lost || earlier.lost || later.lost,
          total.foreign || earlier.foreign || later.foreign};
}

struct Count {
  std::optional<std::uint64_t> value;  // Scaled to the whole time, but without Event::scale.
  Status status = Status::not_counted;
  double coverage = 0;    // The share of the time that was counted, 0 to 1.
  std::uint64_t raw = 0;  // As counted.
  std::uint64_t enabled = 0;
  std::uint64_t running = 0;
  /// How far scaling may have moved `value`: two standard errors. None unless scaling is its only fault.
  std::optional<double> error;
};

/// Adds up counters that each saw a different part of the work: CPUs, threads, boxes or core types.
/// Each is scaled by its own times. Nothing here allocates.
class Sum {
 public:
  /// `noise` is from a NoiseMeter. Without it, all that scaling adds is taken to be in doubt.
  void add(const Reading& reading, std::optional<double> noise = {});
  /// A part that could not be opened. The rest is then only an estimate of the whole.
  void add_unsupported() { ++unsupported_; }
  Sum& operator+=(const Sum& other);

  [[nodiscard]] bool empty() const { return parts_ + lost_ + unsupported_ == 0; }
  [[nodiscard]] std::uint32_t parts() const { return parts_; }
  [[nodiscard]] std::uint64_t enabled() const { return enabled_; }
  [[nodiscard]] std::uint32_t lost() const { return lost_; }
  [[nodiscard]] std::uint32_t unsupported() const { return unsupported_; }
  [[nodiscard]] Count count() const;

  /// One part that another tool has scaled already.
  [[nodiscard]] static Sum of_scaled(std::uint64_t value, std::uint64_t enabled, std::uint64_t running);

  /// Calls `visit(name, field)` for each field, so that it can be saved and read back. Files keep these
  /// names.
  template <class Visit>
  void visit_fields(Visit& visit) {
    visit("scaled", scaled_);
    visit("raw", raw_);
    visit("enabled", enabled_);
    visit("running", running_);
    visit("starved", starved_);
    visit("variance", variance_);
    visit("parts", parts_);
    visit("lost", lost_);
    visit("unsupported", unsupported_);
  }

 private:
  std::uint64_t scaled_ = 0;
  std::uint64_t raw_ = 0;
  std::uint64_t enabled_ = 0;
  std::uint64_t running_ = 0;
  std::uint64_t starved_ = 0;  // The enabled time of parts that never ran.
  double variance_ = 0;
  std::uint32_t parts_ = 0;
  std::uint32_t lost_ = 0;
  std::uint32_t unsupported_ = 0;
};

/// (1000, 300, 100) is an estimated 3000; (0, 5000, 0) is not counted. (0, 0, 0) is an exact 0, because a
/// task that never ran caused no events.
[[nodiscard]] Count scale(const Reading& reading);

}  // namespace pmukit::count
