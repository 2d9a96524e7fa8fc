// Results. Each says how far it can be trusted, and what could not be counted has no value: never a 0.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pmukit/export.h"
#include "pmukit/status.hpp"

namespace pmukit {

/// How often one event happened.
struct EventCount {
  std::optional<std::uint64_t> count;  // Scaled to the whole time, if it was multiplexed.
  Status status = Status::not_counted;
  double coverage = 0;  // The share of the time that was counted, 0 to 1.
};

/// An event's or a metric's result.
struct Measurement {
  std::string name;                    // As it was written.
  std::optional<double> value;         // In `unit`.
  std::optional<std::uint64_t> count;  // An event's, in full and before any change of unit.
  std::string unit;
  Status status = Status::not_counted;
  double coverage = 0;
  std::string reason;  // Why it is an estimate, or has no value.
  bool is_metric = false;
};

struct Report {
  std::vector<Measurement> measurements;  // The events in the order written, and then the metrics.
  std::vector<std::string> notes;         // What else a reader must know, such as "user mode only".

  /// By name, in any letter case. A name that wasn't asked for gives a measurement with no value.
  [[nodiscard]] PMUKIT_EXPORT Measurement operator[](std::string_view name) const;
  /// A table for people, ending in a newline.
  [[nodiscard]] PMUKIT_EXPORT std::string text() const;
};

}  // namespace pmukit
