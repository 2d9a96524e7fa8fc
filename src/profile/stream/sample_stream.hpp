// The samples of a recording, one at a time, with their threads and code named. Every view is a consumer of
// it. The file is read twice: first for its mappings and threads, and then for its samples. None is kept, so
// memory follows mappings, symbols and distinct addresses.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "profile/perfdata/losses.hpp"
#include "profile/perfdata/reader.hpp"
#include "profile/stream/copied_stacks.hpp"
#include "profile/stream/filter.hpp"
#include "profile/stream/resolver.hpp"
#include "profile/stream/time_order.hpp"

namespace pmukit::profile {

struct StreamOptions {
  bool in_time_order = false;  // Else in the file's order, which is quicker.
  bool switches = false;       // Also give the records of context switches.
  Naming naming;
  SampleFilter filter;
  SymbolSources sources;
};

/// A leader's sample that carries its group's counts comes once for each member that has moved, with that
/// member's increase as its period.
struct Sample : perfdata::Sample {
  enum class Kind : std::uint8_t { sample, switch_in, switch_out, preempted };
  Kind kind = Kind::sample;
  const perfdata::EventType* event = nullptr;
  unsigned mode = 0;  // PERF_RECORD_MISC_KERNEL, PERF_RECORD_MISC_USER and so on.
  NameId comm{};
  bool selected = false;  // It passes the filter. The others come too, for the sake of totals.
  /// A wall-clock sample stands for a span of time, and is cut to the filter's times. This is what it lost.
  std::uint64_t period_cut_off = 0;
};

struct StackEntry {
  Resolved code;
  std::uint64_t address = 0;         // In the process. For a caller, it is inside the call instruction.
  bool from_return_address = false;  // The recording has `address` + 1.
};

class SampleStream {
 public:
  /// `frames` gets the names, and must outlive the stream.
  static Result<std::unique_ptr<SampleStream>> open(perfdata::Reader recording, Frames& frames,
                                                    StreamOptions options);

  /// For a Reader::of_live: goes on with these records, which are whole and in order of time. Samples that
  /// were not taken are dropped. Returns what the records say is missing from them.
  Result<std::vector<std::string>> feed(std::string records);
  /// Whether so much of what a live stream holds may be of the past that a new one should take its place.
  [[nodiscard]] bool is_overgrown() const;

  /// Null at the end or after an error. The sample is good until the next call.
  const Sample* next();
  /// The error that ended the stream, if one did.
  Result<void> status() const;

  /// The last sample's own instruction.
  const Resolved& own_code() { return locate(space_for(sample_.mode), sample_.ip); }
  const Location& location() { return *own_code().location; }
  /// That, and then its callers, which are unwound only when asked for. A stack that is known not to reach
  /// its thread's first function ends with the frame kTruncated.
  std::span<const StackEntry> stack();
  [[nodiscard]] bool is_truncated(const StackEntry& entry) const { return entry.code.location == truncated_; }
  /// Other addresses in the last sample's process, such as those of its branches and of its data.
  const Location& locate_code(std::uint64_t address);
  Place locate_data(std::uint64_t address);

  [[nodiscard]] const perfdata::Reader& recording() const { return recording_; }
  [[nodiscard]] const std::vector<perfdata::EventType>& events() const {
    return recording_.metadata().events();
  }
  /// One more pass over the file, with records of every kind.
  [[nodiscard]] perfdata::RecordStream all_records() const;
  [[nodiscard]] std::uint64_t lost_samples() const { return lost_samples_; }
  [[nodiscard]] const Binaries& binaries() const { return binaries_; }
  [[nodiscard]] const History& history() const { return history_; }
  /// From now on, a wall-clock sample comes once for each slice of this length, from the start of
  /// `sample_times`, that its span of time touches.
  void split_at_slices(std::uint64_t nanoseconds) { slice_ = nanoseconds; }
  /// From the first sample to the last. A wall-clock sample begins a period before its time.
  [[nodiscard]] const Interval& sample_times() const { return sample_times_; }
  /// The name with which a thread ended.
  NameId last_name_of(std::uint32_t tid);
  /// What the user should know so far: losses, a file cut short, binaries that have changed.
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }
  /// Refuses a recording in which an event lacks PERF_SAMPLE_CPU or PERF_SAMPLE_TIME.
  Result<void> require(perf_event_sample_format field) const;

 private:
  /// What is known of the thread of the last sample, which the next is likely to share.
  struct Task {
    std::uint32_t pid = 0;
    std::uint32_t tid = 0;
    Interval valid{1, 0};
    AddressSpace* space = nullptr;
    NameId comm{};
    bool selected = false;
  };

  SampleStream(perfdata::Reader recording, Frames& frames, StreamOptions options);
  Result<void> read_history();
  /// The first pass over some records, the first of which follows `position_`.
  Result<perfdata::Losses> survey(perfdata::RecordStream& records);
  Result<void> finish_history(const perfdata::RecordStream& records);
  bool add_deferred_chain(const perfdata::Record& record);
  [[nodiscard]] bool wants(const perfdata::Record& record) const;
  bool next_record(perfdata::Record& record);
  bool decode(const perfdata::Record& record);
  bool next_group_member();
  void next_piece();
  void follow_task();
  /// Says whether any of the sample is left.
  bool cut_to_selected_times();
  /// Says whether it has a user part.
  bool add_chain(perfdata::Words chain, AddressSpace* space);
  void add_unwound_callers();
  void mark_truncated();
  void note_once(std::string_view note);
  /// Null for a mode that isn't the host's.
  AddressSpace* space_for(unsigned mode) {
    if (mode == PERF_RECORD_MISC_KERNEL) return &history_.kernel_space();
    return mode == PERF_RECORD_MISC_USER ? task_.space : nullptr;
  }
  [[gnu::always_inline]] const Resolved& locate(AddressSpace* space, std::uint64_t address) {
    return space != nullptr ? resolver_.locate(*space, address, moment_) : resolver_.foreign();
  }
  [[gnu::always_inline]] StackEntry& next_entry() {
    if (depth_ == stack_.size()) [[unlikely]]
      stack_.emplace_back();
    return stack_[depth_++];
  }
  [[gnu::always_inline]] void push(AddressSpace* space, std::uint64_t address,
                                   bool from_return_address = false) {
    StackEntry& entry = next_entry();
    entry.code = locate(space, address);
    entry.address = address;
    entry.from_return_address = from_return_address;
  }

  perfdata::Reader recording_;
  Frames& frames_;
  StreamOptions options_;
  std::vector<std::string> notes_;
  History history_;
  Binaries binaries_;
  Resolver resolver_;
  std::string fed_;
  std::size_t first_history_size_ = 0;
  perfdata::RecordStream records_;
  TimeOrder order_;
  std::uint64_t position_ = 0;  // How many records have been read.
  std::uint64_t lost_samples_ = 0;
  std::optional<Error> error_;
  Interval sample_times_{UINT64_MAX, 0};
  Interval selected_times_;
  Sample sample_;
  const perfdata::EventType* sampler_ = nullptr;  // The event that wrote it, which may be its group's leader.
  std::uint64_t moment_ = 0;  // Its time; or if the other records have none, its position.
  Task task_;
  std::size_t next_reading_ = 0;
  std::uint64_t slice_ = 0;
  std::uint64_t unsplit_start_ = 0;  // The part of the last sample's span that has yet to come.
  std::uint64_t unsplit_end_ = 0;
  std::map<std::pair<std::uint64_t, std::uint32_t>, std::uint64_t> last_readings_;
  std::vector<StackEntry> stack_;  // It never shrinks, which keeps `push` short.
  std::size_t depth_ = 0;
  CopiedStacks copied_stacks_{binaries_};
  std::vector<unwind::Frame> unwound_;
  const Location* truncated_ = nullptr;
  std::unordered_set<std::string> distinct_chains_;
  std::unordered_map<std::uint64_t, const std::string*> deferred_chains_;  // By cookie.
};

}  // namespace pmukit::profile
