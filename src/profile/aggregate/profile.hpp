// Samples, reduced to their distinct stacks and the weights of those. Tables and exports are made from this.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "profile/aggregate/keys.hpp"
#include "profile/perfdata/marks.hpp"
#include "profile/stream/sample_stream.hpp"

namespace pmukit::profile {

enum class EventId : std::uint32_t {};
enum class OriginId : std::uint32_t {};
enum class StackId : std::uint32_t {};

struct Weight {
  std::uint64_t samples = 0;
  std::uint64_t period = 0;  // The events that those samples stand for. Percentages are of this.
  std::uint64_t cycles =
      0;  // The latencies of memory accesses, or the times of the blocks that branches end.
  std::uint64_t misses = 0;  // Accesses to a line that another core had changed, or mispredicted branches.

  void operator+=(const Weight& other) {
    samples += other.samples;
    period += other.period;
    cycles += other.cycles;
    misses += other.misses;
  }
  [[nodiscard]] double percent_of(const Weight& total) const {
    return total.period == 0 ? 0 : 100 * static_cast<double>(period) / static_cast<double>(total.period);
  }
};

struct Event : perfdata::EventType {
  Weight total;                  // Before any filter.
  Weight truncated;              // The stacks that end in kTruncated.
  bool has_predictions = false;  // Its branches say whether they were predicted.
  bool has_snoops = false;       // Its accesses say whether another core had their lines.

  /// Whether its period is in nanoseconds.
  [[nodiscard]] bool is_clock() const {
    return attr.type == PERF_TYPE_SOFTWARE && attr.config <= PERF_COUNT_SW_TASK_CLOCK;
  }
  [[nodiscard]] bool has_stacks() const {
    return has(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER) || has_lbr_calls();
  }
  [[nodiscard]] bool is_wall_clock() const { return name.starts_with(perfdata::kWallClockEvent); }
};

/// What a profile's periods count.
enum class Unit : std::uint8_t {
  event,
  latency,  // The cycles that memory accesses took. One that has no latency counts as 1.
  branch,   // Each entry of a branch stack is a sample.
};

struct ProfileOptions {
  std::vector<Key> keys;    // Those of a sample make its origin.
  bool stacks = false;      // Else only the sampled instruction counts.
  bool last_names = false;  // Key::comm is the last name of the thread, or without Key::tid of the process.
  Unit unit = Unit::event;
  bool merges_core_types = true;
  bool keeps_ranks = false;                  // Each recording's part of each stack is kept.
  std::uint64_t time_quantum = 100'000'000;  // The nanoseconds in each slice of Key::time.
};

/// Hears of each sample that has been added to a stack, while the stream is still at it.
using SampleObserver = std::function<void(const Sample&, StackId, const Weight&)>;

/// One of the recordings that a profile adds up.
struct RankPart {
  int number = 0;  // As its file's name gives it; or else its place among the recordings.
  std::vector<std::pair<StackId, std::uint64_t>> periods;  // If ProfileOptions::keeps_ranks.
};

struct Profile {
  ProfileOptions options;
  Frames frames;
  Table<EventId, Event> events;
  /// Whose sample it was: an event, and a number or a NameId for each of the keys.
  Sequences<OriginId, std::uint32_t, EventId> origins;
  Sequences<StackId, FrameId, OriginId> stacks;  // Innermost first; never empty.
  Table<StackId, Weight> weights;
  std::vector<RankPart> ranks;
  std::vector<std::string> notes;

  /// The event for each of a recording's, which is added if it is new. A hybrid CPU's core types share one.
  std::vector<EventId> match_events(std::span<const perfdata::EventType> recorded);
  /// Reads the whole of a stream that was opened on `frames`. The samples of several streams add up.
  Result<void> add(SampleStream& stream, const SampleObserver& observer = {});

  [[nodiscard]] EventId event_of(StackId stack) const { return origins.head(stacks.head(stack)); }
  /// `key` must be among the options' keys.
  [[nodiscard]] std::uint32_t value_of(OriginId origin, Key key) const;
  [[nodiscard]] std::string_view comm_of(StackId stack) const {
    return frames.names[NameId{value_of(stacks.head(stack), Key::comm)}];
  }

  /// How much of each event is in stacks that are cut short.
  void note_truncated_stacks();

  /// The events of that name, with or without modifiers. For an empty name, all that could take samples.
  Result<std::vector<EventId>> find_events(std::string_view name) const;
  /// The stacks of one event that go through a frame which passes the filter.
  [[nodiscard]] std::vector<StackId> select_stacks(EventId event, const FrameFilter& filter) const;
};

}  // namespace pmukit::profile
