// A recording, reduced to its distinct stacks and their weights. Every kind of output is made from this.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "profile/symbols/interning.hpp"

namespace pmukit::profile {

struct Weight {
  std::uint64_t samples = 0;
  std::uint64_t period = 0;  // The events that those samples stand for. Percentages are of this.

  void operator+=(const Weight& other) {
    samples += other.samples;
    period += other.period;
  }
  [[nodiscard]] double percent_of(const Weight& total) const {
    return total.period == 0 ? 0 : 100 * static_cast<double>(period) / static_cast<double>(total.period);
  }
};

struct EventTotals {
  std::string name;
  std::uint32_t type = 0;  // As in perf_event_attr.
  std::uint64_t config = 0;
  bool is_clock = false;  // Its period is in nanoseconds.
  bool has_stacks = false;
  bool is_tracker = false;  // It takes no samples.
  Weight total;             // Before any filter.
};

/// A function, or a line of one. The numbers are of Profile::names.
struct Frame {
  Id symbol = 0;
  Id path = 0;  // Of its binary.
  Id source = 0;
  bool in_kernel = false;
};

/// Whose sample it was. What wasn't asked for is 0.
struct Origin {
  Id event = 0;
  Id comm = 0;
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  std::uint32_t cpu = 0;

  bool operator==(const Origin&) const = default;
};

struct Stack {
  Id origin = 0;
  std::span<const Id> frames;  // Innermost first; never empty.
  Weight weight;
};

struct Profile {
  std::vector<EventTotals> events;
  Names names;
  std::vector<Frame> frames;
  std::vector<Origin> origins;
  Sequences stacks;             // An origin, and then frames.
  std::vector<Weight> weights;  // One for each stack.
  /// What the user should know: losses, a file cut short, binaries that have changed.
  std::vector<std::string> notes;

  [[nodiscard]] Stack stack(Id id) const {
    const std::span<const Id> words = stacks[id];
    return {words[0], words.subspan(1), weights[id]};
  }
  /// A frame's symbol without the version that the C library adds, as in "fopen@@GLIBC_2.2.5".
  [[nodiscard]] std::string_view unversioned(const Frame& frame) const {
    const std::string_view symbol = names[frame.symbol];
    return symbol.substr(0, symbol.find("@@"));
  }
  /// The name of a frame's binary, without its folder.
  [[nodiscard]] std::string_view dso(const Frame& frame) const {
    const std::string_view path = names[frame.path];
    return path.substr(path.rfind('/') + 1);
  }
};

}  // namespace pmukit::profile
