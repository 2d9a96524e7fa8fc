#include "count/target.hpp"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <map>
#include <set>
#include <tuple>

#include "base/format.hpp"
#include "count/modifiers.hpp"
#include "events/machine/tasks.hpp"

namespace pmukit::count {
namespace {

Result<CpuList> chosen_cpus(const Machine& machine, const CpuList& named) {
  const CpuList online = PMUKIT_TRY(Result<CpuList>(machine.online()));
  for (const int cpu : named) {
    if (has_cpu(online, cpu)) continue;
    return fail(ErrorKind::usage, format("CPU {} is offline or absent", cpu),
                format("the online CPUs are {}", format_cpu_list(online)));
  }
  return named.empty() ? online : named;
}

/// The package and die of a CPU; the first, where the topology is unknown.
std::pair<int, int> die_of(const Machine& machine, int cpu) {
  const CpuPlace* place = machine.topology() ? machine.topology()->place(cpu) : nullptr;
  return place != nullptr ? std::pair(place->package, place->die) : std::pair(0, 0);
}

CpuList first_of_each_die(const Machine& machine, CpuList cpus) {
  std::set<std::pair<int, int>> seen;
  std::erase_if(cpus, [&](int cpu) { return !seen.insert(die_of(machine, cpu)).second; });
  return cpus;
}

/// An uncore is read on its own CPUs, so choosing any CPU of a package chooses that package's boxes.
CpuList uncore_cpus(const Machine& machine, const Pmu& pmu, const CpuList& chosen, bool everywhere) {
  if (pmu.cpus.empty()) return first_of_each_die(machine, chosen);
  if (everywhere) return pmu.cpus;
  CpuList cpus = pmu.cpus;
  std::erase_if(cpus, [&](int own) {
    const int package = die_of(machine, own).first;
    return std::none_of(chosen.begin(), chosen.end(),
                        [&](int cpu) { return die_of(machine, cpu).first == package; });
  });
  return cpus;
}

CpuList counting_cpus(const Machine& machine, const Event& leader, CpuList cpus) {
  if (!leader.pmu->cpus.empty())
    std::erase_if(cpus, [&](int cpu) { return !has_cpu(leader.pmu->cpus, cpu); });
  return leader.per_package ? first_of_each_die(machine, std::move(cpus)) : cpus;
}

/// The CPUs of a `cpu=` term, if the event has one.
Result<std::optional<CpuList>> own_cpus(const Event& event) {
  const std::optional<std::string_view> term = term_of(event, "cpu");
  if (!term) return std::nullopt;
  Result<CpuList> cpus = parse_cpu_list(*term);
  if (!cpus) return fail_at(event.label, cpus.error());
  return std::move(*cpus);
}

/// The same for a group, whose members can't part.
Result<std::optional<CpuList>> own_cpus(const plan::Plan& plan, const plan::Group& group) {
  std::optional<CpuList> cpus = PMUKIT_TRY(own_cpus(plan.events[group.members.front().event]));
  for (const plan::Member& member : std::span(group.members).subspan(1)) {
    const Event& event = plan.events[member.event];
    if (PMUKIT_TRY(own_cpus(event)) == cpus) continue;
    return fail(ErrorKind::usage, "a group's events must have the same cpu= term", "drop the braces",
                event.label);
  }
  return cpus;
}

Result<void> check_scope(const Scope& scope) {
  if (!scope.follows_tasks() || (scope.cpus.empty() && scope.cgroups.empty())) return {};
  return fail(ErrorKind::usage, "tasks can't be counted together with CPUs or cgroups", "choose one kind");
}

}  // namespace

Result<std::vector<int>> threads_in(const Scope& scope) {
  std::vector<int> threads;
  Error gone;
  for (const int thread : scope.threads) {
    if (thread == 0 || kill(thread, 0) == 0 || errno != ESRCH) {
      threads.push_back(thread);
    } else {
      gone = {ErrorKind::bad_input, format("there is no thread {}", thread), "check its id with `ps -eL`"};
    }
  }
  for (const int process : scope.processes) {
    if (const auto own = tasks::threads_of(process)) {
      threads.insert(threads.end(), own->begin(), own->end());
    } else {
      gone = own.error();
    }
  }
  if (threads.empty() && scope.follows_tasks()) return fail(gone);
  std::sort(threads.begin(), threads.end());
  threads.erase(std::unique(threads.begin(), threads.end()), threads.end());
  return threads;
}

Result<Sites> Sites::resolve(const Platform& platform, const plan::Plan& plan, const Scope& scope) {
  PMUKIT_TRY(check_scope(scope));
  const Machine& machine = platform.machine();
  Sites sites;
  sites.threads = PMUKIT_TRY(threads_in(scope));
  for (const std::string& name : scope.cgroups) {
    sites.cgroup_folders.push_back(name.empty() ? Fd() : PMUKIT_TRY(tasks::open_cgroup(machine, name)));
  }

  std::map<std::tuple<int, int, int>, std::uint32_t> known;
  const auto add = [&](const Site& site) {
    const auto found = known.try_emplace({site.thread, site.cpu, site.cgroup}, sites.all.size());
    if (found.second) sites.all.push_back(site);
    sites.of_group.back().push_back(found.first->second);
  };
  for (const plan::Group& group : plan.groups) {
    sites.of_group.emplace_back();
    const Event& leader = plan.events[group.members.front().event];
    const bool uncore = group.pmu->kind == PmuKind::uncore;
    if (leader.kind == EventKind::tool) continue;
    const std::optional<CpuList> own = PMUKIT_TRY(own_cpus(plan, group));
    if (scope.follows_tasks() && !uncore) {
      if (own) return fail(ErrorKind::usage, "a cpu= term needs counters on CPUs", "add -a", leader.label);
      for (const int thread : sites.threads) add({.thread = thread});
      continue;
    }
    const CpuList& named = own ? *own : scope.cpus;
    const CpuList chosen = PMUKIT_TRY(chosen_cpus(machine, named));
    if (uncore) {
      for (const int cpu : uncore_cpus(machine, *group.pmu, chosen, named.empty())) add({.cpu = cpu});
      continue;
    }
    for (const int cpu : counting_cpus(machine, leader, chosen)) {
      if (scope.cgroups.empty()) add({.cpu = cpu});
      for (std::size_t i = 0; i < scope.cgroups.size(); ++i) add({.cpu = cpu, .cgroup = static_cast<int>(i)});
    }
  }
  return sites;
}

kernel::Target Sites::target(const Site& site) const {
  const int folder = site.cgroup < 0 ? -1 : cgroup_folders[static_cast<std::size_t>(site.cgroup)].get();
  return {.thread = site.thread, .cpu = site.cpu, .cgroup = folder};
}

Result<Scope> scope_of_tasks(const std::vector<std::string>& threads,
                             const std::vector<std::string>& processes) {
  Scope scope;
  scope.threads = PMUKIT_TRY(tasks::parse_ids(threads, "-t"));
  scope.processes = PMUKIT_TRY(tasks::parse_ids(processes, "-p"));
  for (const int thread : scope.threads) PMUKIT_TRY(threads_in({.threads = {thread}}));
  for (const int process : scope.processes) PMUKIT_TRY(threads_in({.processes = {process}}));
  return scope;
}

}  // namespace pmukit::count
