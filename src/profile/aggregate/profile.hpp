// Samples, reduced to their distinct stacks and the weights of those. Tables and exports are made from this.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "profile/aggregate/keys.hpp"
#include "profile/stream/sample_stream.hpp"

namespace pmukit::profile {

enum class EventId : std::uint32_t {};
enum class OriginId : std::uint32_t {};
enum class StackId : std::uint32_t {};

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

struct Event : perfdata::EventType {
  Weight total;  // Before any filter.

  /// Whether its period is in nanoseconds.
  [[nodiscard]] bool is_clock() const {
    return attr.type == PERF_TYPE_SOFTWARE && attr.config <= PERF_COUNT_SW_TASK_CLOCK;
  }
  [[nodiscard]] bool has_stacks() const { return has(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER); }
};

struct ProfileOptions {
  std::vector<Key> keys;    // Those of a sample make its origin.
  bool stacks = false;      // Else only the sampled instruction counts.
  bool last_names = false;  // Key::comm is the last name of the thread, or without Key::tid of the process.
};

struct Profile {
  ProfileOptions options;
  Frames frames;
  Table<EventId, Event> events;
  /// Whose sample it was: an event, and a number or a NameId for each of the keys.
  Sequences<OriginId, std::uint32_t, EventId> origins;
  Sequences<StackId, FrameId, OriginId> stacks;  // Innermost first; never empty.
  Table<StackId, Weight> weights;
  std::vector<std::string> notes;

  /// Reads the whole of a stream that was opened on `frames`.
  Result<void> add(SampleStream& stream);

  [[nodiscard]] EventId event_of(StackId stack) const { return origins.head(stacks.head(stack)); }
  /// `key` must be among the options' keys.
  [[nodiscard]] std::uint32_t value_of(OriginId origin, Key key) const;
  [[nodiscard]] std::string_view comm_of(StackId stack) const {
    return frames.names[NameId{value_of(stacks.head(stack), Key::comm)}];
  }

  /// The events of that name, with or without modifiers. For an empty name, all that could take samples.
  Result<std::vector<EventId>> find_events(std::string_view name) const;
  /// The stacks of one event that go through a frame which passes the filter.
  [[nodiscard]] std::vector<StackId> select_stacks(EventId event, const FrameFilter& filter) const;
};

}  // namespace pmukit::profile
