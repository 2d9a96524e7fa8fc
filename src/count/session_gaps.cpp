// How a session notices work that its counters can't see.
#include <algorithm>

#include "count/session.hpp"
#include "events/machine/sysfs.hpp"
#include "events/machine/watch.hpp"

namespace pmukit::count {
namespace {

/// Reading sysfs at every short interval would cost more than the counters do.
constexpr std::uint64_t kTimeBetweenLooksAtCpus = 100'000'000;

}  // namespace

/// A cgroup's counters have no clock that would show that their CPU had been away, so more is asked for
/// those.
std::string Session::state_of_cpus() const {
  const Machine& machine = resolved_->platform.machine();
  if (!target_.cgroups.empty() || !machine.root()) return hotplug_stamp(machine);
  CpuList online = sysfs::read_online(machine.root().value_or("")).value_or(CpuList());
  if (!target_.cpus.empty()) std::erase_if(online, [&](int cpu) { return !has_cpu(target_.cpus, cpu); });
  return format_cpu_list(online);
}

void Session::watch_for_gaps(bool held_command) {
  if (!target_.follows_tasks()) {
    if (!target_.cgroups.empty() && !backend_->cgroup_notices())
      cgroup_watch_.emplace(resolved_->platform.machine(), target_.cgroups);
    cpus_at_start_ = state_of_cpus();
    return;
  }
  std::vector<int> threads;
  for (const CounterTarget& at : layout().targets) {
    if (at.thread >= 0) threads.push_back(at.thread);
  }
  if (threads.empty() || layout().counters.empty()) return;
  Result<TaskWatch> watch = TaskWatch::open(target_, threads, held_command);
  if (watch) {
    task_watch_ = std::make_unique<TaskWatch>(std::move(*watch));
  } else {
    why_unwatched_ = watch.error();
  }
}

void Session::add_watched(std::vector<pollfd>& watched) const {
  if (task_watch_)
    watched.insert(watched.end(), task_watch_->watched().begin(), task_watch_->watched().end());
  if (cgroup_watch_) watched.push_back(cgroup_watch_->watched());
  if (const std::optional<int> due = backend_ ? backend_->samples_due() : std::nullopt)
    watched.push_back({.fd = *due, .events = POLLIN});
  if (const std::optional<int> notices = backend_ ? backend_->cgroup_notices() : std::nullopt)
    watched.push_back({.fd = *notices, .events = POLLIN});
}

void Session::add_gap(Gap gap) {
  std::erase_if(findings_.gaps, [&](const Gap& other) {
    return other.why.remedy == gap.why.remedy && other.cgroup == gap.cgroup && other.total == gap.total;
  });
  findings_.gaps.push_back(std::move(gap));
}

void Session::inspect(bool thoroughly) {
  if (backend_) backend_->take_samples();
  if (task_watch_) {
    task_log_ = &task_watch_->drain();
    if (const std::optional<Error> dropped = task_log_->dropped()) add_gap({*dropped});
  }
  for (const int cgroup : cgroup_watch_ ? cgroup_watch_->take_remade() : std::vector<int>()) {
    Gap gap{.why = CgroupWatch::remade(target_.cgroups[static_cast<std::size_t>(cgroup)]), .cgroup = cgroup};
    if (backend_->follow_cgroup(cgroup)) gap.interval = intervals_;
    add_gap(std::move(gap));
  }
  for (auto& [cgroup, why] : backend_ ? backend_->take_cgroup_gaps() : std::vector<std::pair<int, Error>>())
    add_gap({.why = std::move(why), .cgroup = cgroup, .interval = intervals_});
  if (!cpus_at_start_ || (!thoroughly && kernel_->now() < next_look_at_cpus_)) return;
  next_look_at_cpus_ = kernel_->now() + kTimeBetweenLooksAtCpus;
  if (state_of_cpus() == *cpus_at_start_) return;
  add_gap(
      {.why = {ErrorKind::limit, "a CPU went offline or came online, and its work is missing", "count again"},
       .between_cpus = target_.cgroups.empty()});
}

std::vector<Error> Session::notes() const {
  std::vector<Error> notes = layout().notes;
  if (why_unwatched_) notes.push_back(*why_unwatched_);
  if (task_log_ != nullptr && task_log_->has_losses()) {
    notes.push_back(
        {ErrorKind::limit,
         "some records of forks and execs were lost, so a setuid program or a daemon may have gone unnoticed",
         "count with -a or -G to be sure"});
  }
  if (std::optional<Error> caveat = findings_.caveat(*resolved_)) notes.push_back(std::move(*caveat));
  return notes;
}

}  // namespace pmukit::count
