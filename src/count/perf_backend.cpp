#include "count/perf_backend.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "events/machine/tasks.hpp"
#include "os/diagnose/diagnose.hpp"
#include "os/kernel/affinity.hpp"

namespace pmukit::count {
namespace {

/// A migration costs about as much as this many reads of another CPU's counters.
constexpr std::ptrdiff_t kGroupsWorthAVisit = 8;

/// Descriptors left free for reading /proc and /sys while the counters are open.
constexpr std::uint64_t kSpareDescriptors = 4;
/// With this many to spare, it isn't worth counting those in use.
constexpr std::uint64_t kAmpleDescriptors = 256;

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

}  // namespace

Result<void> check_descriptors(std::uint64_t counters) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  if (counters + kAmpleDescriptors <= limit.rlim_cur) return {};
  const std::uint64_t needed = tasks::open_descriptors() + counters + kSpareDescriptors;
  if (needed <= limit.rlim_cur) return {};
  return fail(diagnose::too_many_descriptors(needed, limit.rlim_cur));
}

void PerfBackend::enable() {
  const bool skip_tasks = std::exchange(waits_for_exec_, false);
  for (const CounterGroup& group : layout_.groups) {
    if (!skip_tasks || layout_.targets[group.target].thread < 0) handles_[group.first].enable();
  }
}

void PerfBackend::disable() {
  for (const CounterGroup& group : layout_.groups) handles_[group.first].disable();
}

inline void PerfBackend::read_group(const CounterGroup& group, std::span<Reading> totals) {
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
    return;
  }
  if (carried_.empty()) [[likely]]
    return;
  for (std::uint32_t i = group.first; i < group.first + group.size; ++i)
    totals[i] = advanced(carried_[i], {}, totals[i], layout_.counters[i].is_level);
}

void PerfBackend::read(std::span<Reading> totals) {
  for (const CounterGroup& group : layout_.groups) read_group(group, totals);
}

void PerfBackend::poll(std::span<Reading> totals) {
  kernel::CpuVisit visit;
  const int here = sched_getcpu();
  const std::span<const CounterGroup> groups = layout_.groups;
  // This CPU comes first, which saves one move.
  const auto from_here = std::ranges::lower_bound(groups, here, {}, &CounterGroup::cpu);
  for (std::span rest : {std::span(from_here, groups.end()), std::span(groups.begin(), from_here)}) {
    while (!rest.empty()) {
      const int cpu = rest.front().cpu;
      const auto end = std::ranges::upper_bound(rest, cpu, {}, &CounterGroup::cpu);
      if (cpu >= 0 && cpu != here && end - rest.begin() >= kGroupsWorthAVisit) visit.go_to(cpu);
      std::for_each(rest.begin(), end, [&](const CounterGroup& group) { read_group(group, totals); });
      rest = {end, rest.end()};
    }
  }
}

Result<void> PerfBackend::follow_cgroup(int cgroup) {
  const std::string& name = cgroups_[static_cast<std::size_t>(cgroup)];
  const Fd folder = PMUKIT_TRY(tasks::open_cgroup(resolved_.platform.machine(), name));
  std::vector<Reading> totals(layout_.readings);
  carried_.resize(layout_.readings);
  for (const CounterGroup& group : layout_.groups) {
    if (layout_.targets[group.target].cgroup != cgroup) continue;
    std::vector<kernel::Handle> fresh;
    for (const Counter& counter : std::span(layout_.counters).subspan(group.first, group.size)) {
      kernel::Attr attr = layout_.outcomes[counter.member].attr;
      attr.disabled = fresh.empty();
      fresh.push_back(
          PMUKIT_TRY(diagnose::open(kernel_, resolved_.platform, resolved_.event_of(counter.member), attr,
                                    {.thread = -1, .cpu = group.cpu, .cgroup = folder.get()},
                                    fresh.empty() ? nullptr : &fresh.front()))
              .handle);
    }
    fresh.front().enable();
    read_group(group, totals);
    std::copy_n(totals.begin() + group.first, group.size, carried_.begin() + group.first);
    std::ranges::move(fresh, handles_.begin() + group.first);
  }
  return {};
}

}  // namespace pmukit::count
