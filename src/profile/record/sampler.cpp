#include "profile/record/sampler.hpp"

#include "base/format.hpp"

namespace pmukit::record {

Sampler::Identity Sampler::identify(std::uint64_t id) const {
  const auto found = by_id_.find(id);
  return found == by_id_.end() ? Identity() : Identity{&events_[found->second.first], found->second.second};
}

std::vector<Merger::Implied> Sampler::implied_fields() const {
  std::vector<Merger::Implied> implied;
  if (!settings_.implies_fields) return implied;
  // The rings are in this order. Those of CPUs that are only tracked have no samples.
  for (const auto& [cpu, owner] : ring_owners_) implied.push_back({.cpu = static_cast<std::uint32_t>(cpu)});
  std::size_t next_id = 0;
  for (const Source& source : sources_) {
    if (is_tracker(source)) continue;
    const auto ring = std::distance(ring_owners_.begin(), ring_owners_.find(source.target.cpu));
    implied[static_cast<std::size_t>(ring)].id = events_.front().ids[next_id++];
  }
  return implied;
}

void Sampler::set_enabled(bool trackers, bool enabled) {
  for (const Source& source : sources_) {
    if (source.leads && is_tracker(source) == trackers)
      enabled ? source.handle->enable() : source.handle->disable();
  }
}

void Sampler::start_tracking() {
  if (!settings_.start_on_exec) set_enabled(true, true);
}

void Sampler::start_sampling() {
  is_sampling_ = true;
  if (!settings_.start_on_exec || was_paused_) set_enabled(false, true);
}

void Sampler::pause_sampling() {
  is_sampling_ = false;
  was_paused_ = true;
  set_enabled(false, false);
}

void Sampler::stop() {
  pause_sampling();
  set_enabled(true, false);
}

bool Sampler::tasks_have_ended() {
  bool ended = true;
  for (std::size_t i = 0; i < trackers_.size(); ++i) {
    std::vector<int>& alive = trackers_[i];
    // The descriptor of a task that has ended is always ready. Any other of that ring's does as well.
    if ((std::exchange(watched_[i].revents, 0) & (POLLHUP | POLLERR)) != 0) alive.pop_back();
    watched_[i].fd = alive.empty() ? -1 : alive.back();
    ended = ended && alive.empty();
  }
  return ended;
}

bool Sampler::follow_cgroup(int cgroup) {
  // The counts in a group's samples carry ids, which the file's header would lack.
  for (const perfdata::EventType& event : events_) {
    if ((event.attr.sample_type & PERF_SAMPLE_READ) != 0) return false;
  }
  std::vector<std::uint64_t> lost = lost_when_closed_;
  for (const Source& source : sources_) {
    if (source.target.cgroup == cgroup) lost[source.event] += lost_by(source).value_or(0);
  }
  if (!parts_.front().backend->follow_cgroup(cgroup)) return false;
  lost_when_closed_ = std::move(lost);
  for (const Source& source : sources_) {
    if (source.target.cgroup != cgroup) continue;
    if (!connect(source, false)) return false;
    if (source.leads && !is_sampling_) source.handle->disable();
  }
  return true;
}

std::vector<Error> Sampler::follow_cgroups() {
  std::vector<Error> gaps;
  for (const int cgroup : cgroup_watch_ ? cgroup_watch_->take_remade() : std::vector<int>()) {
    gaps.push_back(
        {ErrorKind::limit,
         format("the cgroup '{}' was removed and made again, and {}",
                cgroups_[static_cast<std::size_t>(cgroup)],
                follow_cgroup(cgroup) ? "its first moments may be missing" : "its later work is missing"),
         "sample its parent"});
  }
  return gaps;
}

std::optional<std::uint64_t> Sampler::lost_by(const Source& source) const {
  constexpr std::size_t kLargestRead = 2048;
  std::array<std::uint64_t, kLargestRead> words;  // NOLINT(*-member-init)
  const std::uint64_t format = events_[source.event].attr.read_format;
  if ((format & PERF_FORMAT_LOST) == 0 || source.handle->read(words) <= 0) return std::nullopt;
  if ((format & PERF_FORMAT_GROUP) == 0) return words[2];  // After its value and id.
  return source.leads ? words[3] : 0;                      // Only the leader samples.
}

std::optional<std::vector<std::uint64_t>> Sampler::read_lost() const {
  std::vector<std::uint64_t> lost = lost_when_closed_;
  for (const Source& source : sources_) {
    const std::optional<std::uint64_t> count = lost_by(source);
    if (!count) return std::nullopt;
    lost[source.event] += *count;
  }
  return lost;
}

}  // namespace pmukit::record
