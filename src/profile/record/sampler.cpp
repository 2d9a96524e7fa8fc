#include "profile/record/sampler.hpp"

namespace pmukit::sample {

void Sampler::start(bool trackers) {
  for (const Source& source : sources_) {
    const perfdata::EventType& event = events_[source.event];
    const bool is_tracker = &event == &events_.back();
    if (source.leads && is_tracker == trackers && event.attr.enable_on_exec == 0) source.handle.enable();
  }
}

void Sampler::start_tracking() { start(true); }
void Sampler::start_sampling() { start(false); }

void Sampler::stop() {
  // The trackers come first, and so stop last.
  for (std::size_t i = sources_.size(); i-- > 0;) {
    if (sources_[i].leads) sources_[i].handle.disable();
  }
}

bool Sampler::tasks_have_ended() {
  bool ended = true;
  for (std::size_t i = 0; i < watched_.size(); ++i) {
    std::vector<int>& alive = trackers_[i];
    // The descriptor of a task that has ended is always ready. Any other of that ring's does as well.
    if ((std::exchange(watched_[i].revents, 0) & (POLLHUP | POLLERR)) != 0) alive.pop_back();
    watched_[i].fd = alive.empty() ? -1 : alive.back();
    ended = ended && alive.empty();
  }
  return ended;
}

std::optional<std::vector<std::uint64_t>> Sampler::read_lost() const {
  constexpr std::size_t kLargestRead = 2048;
  std::vector<std::uint64_t> lost(events_.size());
  std::vector<std::uint64_t> words(kLargestRead);
  for (const Source& source : sources_) {
    const std::uint64_t format = events_[source.event].attr.read_format;
    if ((format & PERF_FORMAT_LOST) == 0 || source.handle.read(words) <= 0) return std::nullopt;
    // Its value, id and losses; in a group's reading, after the number of members.
    lost[source.event] += words[(format & PERF_FORMAT_GROUP) != 0 ? 3 : 2];
  }
  return lost;
}

}  // namespace pmukit::sample
