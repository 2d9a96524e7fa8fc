// A profile that also keeps each of its samples, by thread and in order of time.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "profile/aggregate/profile.hpp"

namespace pmukit::profile {

/// A sampled instruction of one recording.
enum class SiteId : std::uint32_t {};
enum class ThreadId : std::uint32_t {};

struct TimedSample {
  std::uint64_t time = 0;  // Nanoseconds from the start of its stream's sample_times; 0 if it has none.
  std::uint64_t period = 0;
  StackId stack{};
  SiteId site{};
};

struct SampledThread {
  std::uint32_t recording = 0;
  std::int32_t pid = 0;
  std::int32_t tid = 0;
  NameId name{};  // That of its last sample.
  NameId process{};
};

/// The samples of one event in one thread.
struct Track {
  ThreadId thread{};
  EventId event{};
  std::vector<TimedSample> samples;
};

/// The code that one recording's samples were in. The locations are its stream's.
struct SampledCode {
  struct Site {
    const Location* location = nullptr;
    std::uint64_t samples = 0;
  };
  SiteId first_site{};
  std::vector<Site> sites;
  /// For each frame that no earlier recording had in a stack, one place where it is.
  std::vector<std::pair<FrameId, const Location*>> frames;
  StackId first_stack{};
};

class Timeline {
 public:
  /// `options` must have Key::comm.
  explicit Timeline(ProfileOptions options) : profile{std::move(options)} {}

  Profile profile;
  std::vector<std::string> recordings;  // The names of their files.
  Table<ThreadId, SampledThread> threads;
  std::vector<Track> tracks;
  std::uint64_t duration = 0;  // From the first sample to the last, in the longest recording.

  /// Reads the whole of a stream that was opened on the profile's frames.
  Result<SampledCode> add(SampleStream& stream);
  /// Keeps only the samples of these events whose stacks go through a frame which passes the filter.
  void keep(std::span<const EventId> events, const FrameFilter& filter);

 private:
  class Collector;

  SiteId end_site_{};
  Table<FrameId, bool> is_placed_;
};

}  // namespace pmukit::profile
