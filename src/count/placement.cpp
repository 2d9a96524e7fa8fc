#include "count/placement.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "base/format.hpp"
#include "count/modifiers.hpp"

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

/// The PMU's CPUs whose boxes see `cpu`: those in the smallest part of the machine that has any. That is a
/// core for its C-states, a cache for an L3's counters, and a die or package for most others.
void add_serving_cpus(std::set<int>& serving, const Topology& topology, const Pmu& pmu, int cpu) {
  using Part = std::array<int, 4>;
  constexpr std::array<Part (*)(const CpuPlace&), 4> kParts = {
      [](const CpuPlace& at) {
        return Part{at.package, at.die, at.cluster, at.core};
      },
      [](const CpuPlace& at) {
        return Part{at.package, at.die, at.cache};
      },
      [](const CpuPlace& at) {
        return Part{at.package, at.die};
      },
      [](const CpuPlace& at) { return Part{at.package}; }};
  const CpuPlace* chosen = topology.place(cpu);
  for (const auto part_of : kParts) {
    bool found = false;
    for (const int own : pmu.cpus) {
      const CpuPlace* place = topology.place(own);
      if (chosen == nullptr || place == nullptr || part_of(*place) != part_of(*chosen)) continue;
      serving.insert(own);
      found = true;
    }
    if (found) return;
  }
}

CpuList uncore_cpus(const Machine& machine, const Pmu& pmu, const CpuList& chosen, bool everywhere) {
  if (pmu.cpus.empty()) return first_of_each_die(machine, chosen);
  if (everywhere || !machine.topology()) return pmu.cpus;
  std::set<int> serving;
  for (const int cpu : chosen) add_serving_cpus(serving, *machine.topology(), pmu, cpu);
  return {serving.begin(), serving.end()};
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

}  // namespace

Result<CpuList> cpus_of(const Resolved& resolved, const plan::Group& group, const Target& target) {
  const Machine& machine = resolved.platform.machine();
  const CpuList named = PMUKIT_TRY(own_cpus(resolved.plan, group)).value_or(target.cpus);
  CpuList chosen = PMUKIT_TRY(chosen_cpus(machine, named));
  if (group.pmu->kind == PmuKind::uncore) return uncore_cpus(machine, *group.pmu, chosen, named.empty());
  return counting_cpus(machine, resolved.plan.events[group.members.front().event], std::move(chosen));
}

bool names_cpus(const Resolved& resolved, const plan::Group& group) {
  return std::ranges::any_of(group.members, [&](const plan::Member& member) {
    return term_of(resolved.plan.events[member.event], "cpu").has_value();
  });
}

}  // namespace pmukit::count
