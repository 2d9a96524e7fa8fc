#include "count/counter_set.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "os/kernel/affinity.hpp"

namespace pmukit::count {
namespace {

/// A migration costs about as much as this many reads of another CPU's counters.
constexpr std::size_t kGroupsWorthAVisit = 8;

/// Since Linux 6.6, a group can't be read while an exiting or newborn task holds only part of it.
[[gnu::cold]] long read_once_whole(const kernel::Handle& leader, std::span<std::uint64_t> words) {
  constexpr int kAttempts = 500;
  constexpr useconds_t kPause = 100;
  long bytes = -ECHILD;
  for (int attempt = 0; attempt < kAttempts && bytes == -ECHILD; ++attempt) {
    usleep(kPause);
    bytes = leader.read(words);
  }
  return bytes;
}

/// The first groups of `groups` that have the same `key`.
template <class Key>
std::span<const OpenGroup> leading_run(std::span<const OpenGroup> groups, Key key) {
  std::size_t size = 1;
  while (size < groups.size() && key(groups[size]) == key(groups[0])) ++size;
  return groups.first(size);
}

}  // namespace

void CounterSet::start() {
  const bool skip_tasks = std::exchange(waits_for_exec_, false);
  for (const OpenGroup& group : groups_) {
    if (!skip_tasks || group.cpu >= 0) handles_[group.first].enable();
  }
}

void CounterSet::stop() {
  for (const OpenGroup& group : groups_) handles_[group.first].disable();
}

inline void CounterSet::read_group(const OpenGroup& group, std::span<Reading> totals) {
  constexpr long kWord = sizeof(std::uint64_t);
  const kernel::Handle& leader = handles_[group.first];
  long bytes = leader.read(buffer_);
  if (bytes == -ECHILD) bytes = read_once_whole(leader, buffer_);

  // A lone event reads as (value, enabled, running), and a group as (size, enabled, running, values...).
  Reading* out = &totals[group.first];
  const std::uint64_t* words = buffer_.data();
  if (bytes == (3 + group.size) * kWord) {
    for (std::uint32_t i = 0; i < group.size; ++i) out[i] = {words[3 + i], words[1], words[2]};
  } else if (bytes == 3 * kWord && group.size == 1) {
    *out = {words[0], words[1], words[2]};
  } else {
    for (std::uint32_t i = 0; i < group.size; ++i) out[i].lost = true;
  }
}

void CounterSet::read(std::span<Reading> totals) {
  for (const OpenGroup& group : groups_) read_group(group, totals);
}

void CounterSet::read_on_each_cpu(std::span<Reading> totals) {
  kernel::CpuVisit visit;
  const int here = sched_getcpu();
  // This CPU comes first, which saves one move.
  const auto from_here = std::partition_point(groups_.begin(), groups_.end(),
                                              [&](const OpenGroup& group) { return group.cpu < here; });
  for (std::span<const OpenGroup> rest :
       {std::span(from_here, groups_.end()), std::span(groups_.begin(), from_here)}) {
    while (!rest.empty()) {
      const auto run = leading_run(rest, [](const OpenGroup& group) { return group.cpu; });
      if (run[0].cpu >= 0 && run[0].cpu != here && run.size() >= kGroupsWorthAVisit) visit.go_to(run[0].cpu);
      for (const OpenGroup& group : run) read_group(group, totals);
      rest = rest.subspan(run.size());
    }
  }
}

void CounterSet::difference(std::span<const Reading> earlier, std::span<const Reading> later,
                            std::span<Reading> change) const {
  for (const OpenGroup& group : groups_) {
    const bool cpu_wide = is_cpu_wide(group);
    for (std::size_t i = group.first; i < group.first + group.size; ++i) {
      const std::uint64_t level = later[i].value;
      Reading& reading = change[i] = earlier.empty() ? later[i] : later[i] - earlier[i];
      // A CPU's clock never stands still, so its counter has frozen: the CPU went offline.
      reading.lost = reading.lost || (cpu_wide && reading.enabled == 0);
      if (!cells_[i].snapshot) continue;
      reading.value = level;
      if (reading.running != 0) reading.running = reading.enabled;
    }
  }
  if (core_types_.empty()) return;
  for (std::span<const OpenGroup> rest = groups_; !rest.empty();) {
    const auto run = leading_run(rest, [&](const OpenGroup& group) { return cells_[group.first].site; });
    share_time(run, change);
    rest = rest.subspan(run.size());
  }
}

void CounterSet::mark_frozen(std::span<Reading> change, std::uint64_t nanoseconds) const {
  constexpr std::uint64_t kSlack = 20'000'000;  // With 1%, for the skew between two clocks.
  for (const OpenGroup& group : groups_) {
    if (!is_cpu_wide(group) || change[group.first].enabled + kSlack + nanoseconds / 100 >= nanoseconds)
      continue;
    for (Reading& reading : change.subspan(group.first, group.size)) reading.lost = true;
  }
}

// On a hybrid CPU, a task's event is enabled wherever the task runs, but runs only on its own core type. The
// time spent on other types is not multiplexing, and scaling by it would count the same work twice.
void CounterSet::share_time(std::span<const OpenGroup> site, std::span<Reading> change) const {
  struct Running {
    std::uint64_t longest = 0;
    std::uint64_t total = 0;
    bool present = false;
  };
  const auto running_on = [&](const Pmu* type) {
    Running running;
    for (const OpenGroup& group : site) {
      if (group.core_type != type) continue;
      const std::uint64_t time = change[group.first].running;
      running = {std::max(running.longest, time), running.total + time, true};
    }
    return running;
  };
  Running all{.present = true};
  for (const Pmu* type : core_types_) {
    const Running running = running_on(type);
    all = {all.longest + running.longest, all.total + running.total, all.present && running.present};
  }
  if (all.total == 0) return;
  std::uint64_t enabled = UINT64_MAX;  // The least, since groups are read one after another.
  for (const OpenGroup& group : site) {
    if (group.core_type != nullptr && !change[group.first].lost) {
      enabled = std::min(enabled, change[group.first].enabled);
    }
  }

  for (const Pmu* type : core_types_) {
    // Groups that took turns fill their type's time between them.
    const Running running = running_on(type);
    std::uint64_t time = running.total;
    if (all.longest >= enabled) {
      time = running.longest;
    } else if (all.present || all.total > enabled) {
      time = static_cast<std::uint64_t>(static_cast<__uint128_t>(running.total) * enabled / all.total);
    }
    for (const OpenGroup& group : site) {
      if (group.core_type != type) continue;
      for (Reading& reading : change.subspan(group.first, group.size)) {
        reading.enabled = std::max(time, reading.running);
      }
    }
  }
}

}  // namespace pmukit::count
