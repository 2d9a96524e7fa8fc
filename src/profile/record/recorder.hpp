// Moves a sampler's records into a file, and accounts for them.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "count/task_log.hpp"
#include "profile/perfdata/losses.hpp"
#include "profile/perfdata/writer.hpp"
#include "profile/record/merger.hpp"
#include "profile/record/sampler.hpp"
#include "profile/record/wall_clock.hpp"

namespace pmukit::record {

/// Of one file.
struct Summary {
  std::string name;
  std::uint64_t samples = 0;
  std::uint64_t lost = 0;
  std::uint64_t truncated = 0;  // Stacks that don't reach their root.
  std::uint64_t bytes = 0;
  std::vector<std::string> gaps;  // Work that was not sampled, lost samples and throttling.
  std::vector<std::string> notes;
};

/// In order: start_tracking, begin_file, start_sampling; drain whenever the sampler's descriptors are ready;
/// stop, end_file. Between drains, end_file and begin_file go on in another file, and sampling may be paused
/// and started again.
class Recorder {
 public:
  /// The sampler must outlive it.
  explicit Recorder(Sampler& sampler);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  /// The events as a file has them.
  [[nodiscard]] std::span<const perfdata::EventType> events() const { return written_events_; }

  /// Follows threads and mappings from now on, and learns those that there are.
  Result<void> start_tracking();
  /// With no writer, the records wait for `take_unwritten`, and the file has no end. To give a new reader
  /// what it needs, take them and begin again.
  void begin_file(std::optional<perfdata::Writer> writer);
  /// These two do nothing if that is so already.
  Result<void> start_sampling();
  Result<void> pause_sampling();

  /// Returns how long it may be until the next call.
  Result<std::chrono::nanoseconds> drain();

  [[nodiscard]] std::size_t unwritten_bytes() const { return pending_.size(); }
  std::string take_unwritten() { return std::exchange(pending_, {}); }

  [[nodiscard]] std::span<const Error> gaps() const { return gaps_; }
  /// Has the file say that some work was not sampled.
  void add_gap(const Error& gap);
  /// `command_has_ended`: what it started and still runs is then a gap.
  void stop(bool command_has_ended);
  Result<Summary> end_file();

  [[nodiscard]] perfdata::Writer& writer() { return *file_->writer; }
  /// The size of the file so far, once it has a sample; its description alone may be large.
  [[nodiscard]] std::uint64_t sample_bytes() const;
  [[nodiscard]] const Processes& processes() const { return processes_; }
  [[nodiscard]] bool has_kernel_samples() const { return has_kernel_samples_; }

 private:
  struct File {
    std::optional<perfdata::Writer> writer;
    perfdata::Losses losses;
    std::uint64_t samples = 0;
    std::uint64_t wall_samples_before = 0;
    std::uint64_t truncated_before = 0;
    std::uint64_t size_at_round = 0;
    std::string kernel_build_ids;
  };

  [[nodiscard]] std::uint64_t samples() const;
  [[nodiscard]] Processes::Mappings mappings_wanted() const;
  void describe_newcomer(std::uint32_t pid);
  Result<void> take_records();
  Result<void> await_exec();
  void take_sample(const Merger::Item& item);
  void take_short_sample(const perfdata::Record& record, const Merger::Implied& implied);
  void take_other(const Merger::Item& item);
  void mark_binaries(const perfdata::Sample& sample);
  void describe_kernel(perfdata::Encoder& encoder);
  /// Appends records of our own, and counts what they tell of losses.
  void add_own(const std::string& records, const perfdata::EventType& event);
  void add_losses(std::span<const std::uint64_t> totals);
  Result<void> flush();

  Sampler& sampler_;
  const Settings& settings_;
  const perfdata::EventType& tracker_;
  std::vector<perfdata::EventType> written_events_;
  Merger merger_;
  Processes processes_;
  Stacks stacks_{processes_};
  std::optional<WallClock> wall_clock_;
  count::TaskLog task_log_;
  std::optional<File> file_;
  std::string pending_;  // Records that are yet to be written.
  std::chrono::steady_clock::time_point last_flush_;
  std::vector<std::uint64_t> lost_before_;  // For each event, in earlier files.
  std::vector<Error> gaps_;                 // Each file repeats them.

  perf_event_attr short_layout_;  // The first event's, without kImpliedFields.
  perfdata::Sample short_sample_;
  std::uint64_t recent_id_ = 0;
  Sampler::Identity recent_identity_;
  bool has_kernel_samples_ = false;

  bool may_precede_exec_ = settings_.start_on_exec;
  bool stopped_ = false;
  bool command_has_ended_ = false;
};

}  // namespace pmukit::record
