#include "profile/record/sampler.hpp"

#include <sys/stat.h>

#include "base/format.hpp"
#include "events/machine/tasks.hpp"

namespace pmukit::record {

Sampler::Identity Sampler::identify(std::uint64_t id) const {
  const auto found = by_id_.find(id);
  return found == by_id_.end() ? Identity() : Identity{&events_[found->second.first], found->second.second};
}

void Sampler::start(bool trackers) {
  if (settings_.start_on_exec) return;
  for (const Source& source : sources_) {
    if (source.leads && is_tracker(source) == trackers) source.handle->enable();
  }
}

void Sampler::start_tracking() { start(true); }

void Sampler::start_sampling() {
  is_sampling_ = true;
  start(false);
}

void Sampler::stop() {
  is_sampling_ = false;
  for (const bool trackers : {false, true}) {
    for (const Source& source : sources_) {
      if (source.leads && is_tracker(source) == trackers) source.handle->disable();
    }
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

std::optional<Error> Sampler::follow_cgroups() {
  std::optional<Error> gap;
  const Part& part = parts_.front();
  for (std::size_t i = 0; i < cgroups_.size(); ++i) {
    struct stat status {};
    const Result<Fd> folder = tasks::open_cgroup(part.resolved->platform.machine(), cgroups_[i]);
    if (!folder || fstat(folder->get(), &status) != 0) continue;
    const std::uint64_t before = std::exchange(cgroup_inodes_[i], status.st_ino);
    if (before == 0 || before == status.st_ino) continue;

    const int cgroup = static_cast<int>(i);
    bool can_follow = true;
    for (const Source& source : sources_) {
      // The counts in a group's samples carry ids, which the file's header would lack.
      if ((events_[source.event].attr.sample_type & PERF_SAMPLE_READ) != 0) can_follow = false;
    }
    for (const Source& source : sources_) {
      if (can_follow && source.target.cgroup == cgroup)
        lost_when_closed_[source.event] += lost_by(source).value_or(0);
    }
    can_follow = can_follow && part.backend->follow_cgroup(cgroup);
    for (const Source& source : sources_) {
      if (!can_follow || source.target.cgroup != cgroup) continue;
      can_follow = connect(source, false).has_value();
      if (source.leads && !is_sampling_) source.handle->disable();
    }
    gap = {ErrorKind::limit,
           format("the cgroup {} was removed and made again, and {} missing", cgroups_[i],
                  can_follow ? "the first moments of the new one are" : "the work of the new one is"),
           "sample its parent"};
  }
  return gap;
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
