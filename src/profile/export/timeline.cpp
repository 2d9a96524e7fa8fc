#include "profile/export/timeline.hpp"

#include <map>

namespace pmukit::profile {

class Timeline::Collector {
 public:
  Collector(Timeline& timeline, SampleStream& stream)
      : timeline_(timeline),
        stream_(stream),
        has_times_(stream.require(PERF_SAMPLE_TIME).has_value()),
        end_stack_(timeline.profile.stacks.end_id()),
        code_{.first_site = timeline.end_site_, .first_stack = end_stack_} {}

  void add(const Sample& sample, StackId stack, const Weight& weight) {
    if (stack == end_stack_) {
      ++end_stack_;
      place_frames();
    }
    const std::uint64_t time = has_times_ ? sample.time - stream_.sample_times().first : 0;
    const ThreadId thread = thread_of(sample, time);
    const EventId event = timeline_.profile.event_of(stack);
    const auto [track, is_new] = tracks_.try_emplace({thread, event}, timeline_.tracks.size());
    if (is_new) timeline_.tracks.push_back({thread, event});
    timeline_.tracks[track->second].samples.push_back({time, weight.period, stack, count_site()});
  }

  SampledCode finish() && {
    for (const auto& [key, index] : tracks_) {
      std::vector<TimedSample>& samples = timeline_.tracks[index].samples;
      if (!std::ranges::is_sorted(samples, {}, &TimedSample::time))
        std::ranges::stable_sort(samples, {}, &TimedSample::time);
    }
    const Interval& times = stream_.sample_times();
    if (has_times_ && !tracks_.empty())
      timeline_.duration = std::max(timeline_.duration, times.last - times.first);
    const std::string& path = stream_.recording().name();
    timeline_.recordings.push_back(path.substr(path.rfind('/') + 1));
    return std::move(code_);
  }

 private:
  struct KnownThread {
    ThreadId id{};
    std::uint64_t named_at = 0;
  };

  ThreadId thread_of(const Sample& sample, std::uint64_t time) {
    const auto [entry, is_new] =
        threads_.try_emplace({sample.pid, sample.tid}, KnownThread{timeline_.threads.end_id()});
    KnownThread& known = entry->second;
    if (is_new) {
      timeline_.threads.push_back({.recording = static_cast<std::uint32_t>(timeline_.recordings.size()),
                                   .pid = static_cast<std::int32_t>(sample.pid),
                                   .tid = static_cast<std::int32_t>(sample.tid),
                                   .process = stream_.last_name_of(sample.pid)});
    }
    if (time >= known.named_at) {
      known.named_at = time;
      timeline_.threads[known.id].name = sample.comm;
    }
    return known.id;
  }

  SiteId count_site() {
    const Location* location = &stream_.location();
    const auto [entry, is_new] = sites_.try_emplace(location, timeline_.end_site_);
    if (is_new) {
      ++timeline_.end_site_;
      code_.sites.push_back({location});
    }
    ++code_.sites[number_of(entry->second) - number_of(code_.first_site)].samples;
    return entry->second;
  }

  void place_frames() {
    const std::span<const StackEntry> entries = stream_.stack();
    timeline_.is_placed_.resize(number_of(timeline_.profile.frames.end_id()));
    for (const StackEntry& entry : entries) {
      for (const FrameId frame : entry.code.location->frames) {
        if (timeline_.is_placed_[frame]) continue;
        timeline_.is_placed_[frame] = true;
        code_.frames.emplace_back(frame, entry.code.location);
      }
    }
  }

  Timeline& timeline_;
  SampleStream& stream_;
  bool has_times_;
  StackId end_stack_;
  SampledCode code_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, KnownThread> threads_;
  std::map<std::pair<ThreadId, EventId>, std::size_t> tracks_;
  std::unordered_map<const Location*, SiteId> sites_;
};

Result<SampledCode> Timeline::add(SampleStream& stream) {
  Collector collector(*this, stream);
  PMUKIT_TRY(profile.add(stream, [&](const Sample& sample, StackId stack, const Weight& weight) {
    collector.add(sample, stack, weight);
  }));
  return std::move(collector).finish();
}

void Timeline::keep(std::span<const EventId> events, const FrameFilter& filter) {
  Table<StackId, bool> is_kept(number_of(profile.stacks.end_id()));
  for (const EventId event : events) {
    for (const StackId stack : profile.select_stacks(event, filter)) is_kept[stack] = true;
  }
  for (Track& track : tracks)
    std::erase_if(track.samples, [&](const TimedSample& sample) { return !is_kept[sample.stack]; });
  std::erase_if(tracks, [](const Track& track) { return track.samples.empty(); });
}

}  // namespace pmukit::profile
