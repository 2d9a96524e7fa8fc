// A recorder whose records go straight to a sample stream, and the profile of their latest interval.
#pragma once

#include <memory>
#include <unordered_map>

#include "profile/aggregate/profile.hpp"
#include "profile/record/recorder.hpp"

namespace pmukit::commands {

class LiveProfile {
 public:
  /// For each event, the samples of each instruction.
  using Hits =
      profile::Table<profile::EventId, std::unordered_map<const profile::Location*, profile::Weight>>;

  /// Starts to sample.
  static Result<std::unique_ptr<LiveProfile>> open(record::Sampler sampler);
  explicit LiveProfile(record::Sampler sampler);

  [[nodiscard]] record::Sampler& sampler() { return sampler_; }
  /// Call when the sampler's descriptors are ready. Returns how long it may be until the next call. Without
  /// `keeps_samples`, those that pile up are dropped, and the profile stays as it is.
  Result<std::chrono::nanoseconds> drain(bool keeps_samples);
  Result<void> end_interval();

  // Of the latest interval. One with very many samples takes its place before it has ended.
  [[nodiscard]] const profile::Profile& profile() const { return profile_; }
  [[nodiscard]] const Hits& hits() const { return hits_; }
  /// Samples that were lost, work that is not sampled, and code that has no names.
  [[nodiscard]] std::vector<std::string> remarks() const;

 private:
  Result<void> begin_stream();
  Result<void> add_records();

  record::Sampler sampler_;
  record::Recorder recorder_{sampler_};
  profile::Profile profile_;
  std::unique_ptr<profile::SampleStream> stream_;
  std::unique_ptr<profile::SampleStream> replaced_stream_;  // The hits may point into it.
  Hits hits_;
  std::vector<std::string> losses_;
  bool has_ended_interval_ = true;
};

}  // namespace pmukit::commands
