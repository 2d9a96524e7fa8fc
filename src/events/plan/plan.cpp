#include "events/plan/plan.hpp"

#include <algorithm>
#include <map>

#include "base/format.hpp"
#include "events/plan/breakpoints.hpp"
#include "events/plan/conflict.hpp"
#include "events/plan/latency.hpp"
#include "events/plan/pmu_planner.hpp"

namespace pmukit::plan {
namespace {

/// Events can share a group only on one PMU, and only if their specs chose the same CPUs.
using PmuAndCpus = std::pair<const Pmu*, std::string>;

PmuAndCpus pmu_and_cpus(const Event& event) {
  const auto cpus = std::ranges::find(event.options, "cpu", &std::pair<std::string, std::string>::first);
  return {event.pmu, cpus == event.options.end() ? "" : cpus->second};
}

/// Whether two `cpu=` terms have a CPU in common. An empty one stands for every CPU.
bool overlap(std::string_view a, std::string_view b) {
  if (a.empty() || b.empty()) return true;
  const CpuList first = parse_cpu_list(a).value_or(CpuList());
  return std::ranges::find_first_of(first, parse_cpu_list(b).value_or(CpuList())) != first.end();
}

Group uncounted_group(const Pmu* pmu, std::span<const std::uint32_t> events, std::string reason) {
  Group group{.pmu = pmu, .reason = std::move(reason)};
  for (const std::uint32_t index : events) group.members.push_back({.event = index});
  return group;
}

class Planner {
 public:
  Planner(const Platform& platform, Events events, std::span<const Bundle> bundles, const Options& options)
      : bundles_(bundles), options_(options), schedulers_(platform, options) {
    plan_.events = std::move(events);
    plan_.requested = plan_.events.size();
    plan_.bundles.resize(bundles.size());
  }

  Result<Plan> run() && {
    PMUKIT_TRY(sort_events());
    sort_bundles();
    for (PmuEvents& request : by_pmu_) PMUKIT_TRY(plan_one_pmu(std::move(request)));
    plan_breakpoints(plan_, breakpoints_, schedulers_.platform(), options_.breakpoint_slots);
    std::ranges::stable_sort(plan_.groups, {}, first_event);
    number_turns();
    place_events();
    return std::move(plan_);
  }

 private:
  PmuEvents& events_beside(std::uint32_t index) {
    const auto [entry, is_new] =
        indices_by_pmu_.try_emplace(pmu_and_cpus(plan_.events[index]), by_pmu_.size());
    if (is_new) by_pmu_.push_back({.pmu = entry->first.first, .cpus = entry->first.second});
    return by_pmu_[entry->second];
  }

  Result<void> sort_events() {
    std::map<std::uint32_t, Indices> written;
    loose_.assign(plan_.requested, true);
    for (std::uint32_t index = 0; index < plan_.requested; ++index) {
      const Event& event = plan_.events[index];
      if (event.modifiers.pinned) pinned_.push_back(index);
      if (event.group && event.kind != EventKind::tool) written[*event.group].push_back(index);
    }
    for (const auto& [number, group] : written) {
      const auto conflict = PMUKIT_TRY(check_written(schedulers_, plan_.events, group, options_));
      if (!conflict) {
        add_written(group);
      } else if (!is_weak(plan_.events, group)) {
        return refuse_group(*conflict);
      }
    }
    for (std::uint32_t index = 0; index < plan_.requested; ++index) {
      if (is_latency_sum(plan_.events[index])) add_written({index});
      if (loose_[index]) events_beside(index).loose.push_back(index);
    }
    return {};
  }

  /// One group for each hardware PMU that the braces stand for. Software events stay only with a lone core
  /// PMU: beside several they would be counted several times, and beside an uncore on the wrong CPUs.
  void add_written(const Indices& group) {
    std::map<const Pmu*, Indices> parts;
    std::vector<const Pmu*> hardware;
    for (const std::uint32_t index : group) {
      loose_[index] = false;
      const Pmu* pmu = takes_counter(plan_.events[index]) ? plan_.events[index].pmu : nullptr;
      if (pmu != nullptr && !parts.contains(pmu)) hardware.push_back(pmu);
      parts[pmu].push_back(index);
    }
    if (hardware.size() == 1 && hardware.front()->kind == PmuKind::core) {
      events_beside(parts[hardware.front()].front()).written.push_back(group);
      return;
    }
    for (const Pmu* pmu : hardware) events_beside(parts[pmu].front()).written.push_back(parts[pmu]);
    if (!parts.contains(nullptr)) return;
    const Indices& software = parts[nullptr];
    plan_.groups.push_back(uncounted_group(
        plan_.events[software.front()].pmu, software,
        hardware.empty()
            ? ""
            : "software events can't join a group that is opened on several PMUs or on an uncore"));
    plan_.groups.back().written = true;
  }

  void sort_bundles() {
    if (bundles_.empty()) return;
    std::map<std::uint32_t, Indices> instances;
    for (std::uint32_t index = 0; index < plan_.requested; ++index)
      instances[plan_.events[index].item].push_back(index);
    for (std::size_t number = 0; number < bundles_.size(); ++number) {
      Indices& events = bundle_events_.emplace_back();
      for (const std::uint32_t item : bundles_[number].items) {
        events.insert(events.end(), instances[item].begin(), instances[item].end());
      }
      std::ranges::sort(events);
      events.erase(std::unique(events.begin(), events.end()), events.end());
      for (const std::uint32_t index : events) {
        if (!loose_[index]) continue;
        auto& here = events_beside(index).bundles;
        if (here.empty() || here.back().first != number) here.emplace_back(number, Indices());
        here.back().second.push_back(index);
      }
    }
  }

  Result<void> plan_one_pmu(PmuEvents request) {
    Scheduler* scheduler = nullptr;
    if (request.pmu->kind != PmuKind::software) scheduler = PMUKIT_TRY(schedulers_.of(*request.pmu));
    if (scheduler == nullptr || scheduler->rules().unlimited) {
      plan_uncounted(request);
      return {};
    }
    for (const std::uint32_t index : pinned_) {
      const PmuAndCpus other = pmu_and_cpus(plan_.events[index]);
      if (other.first == request.pmu && other.second != request.cpus && overlap(other.second, request.cpus))
        request.pinned_nearby.push_back(index);
    }
    std::vector<Group> groups =
        PMUKIT_TRY(plan_pmu(std::move(request), bundles_, options_, *scheduler, packings_, plan_));
    std::ranges::move(groups, std::back_inserter(plan_.groups));
    return {};
  }

  /// Events that never compete for a counter are grouped only so that one read fetches many.
  void plan_uncounted(const PmuEvents& request) {
    for (const Indices& group : request.written) {
      plan_.groups.push_back(uncounted_group(request.pmu, group, ""));
      plan_.groups.back().written = true;
    }
    Indices plain;
    for (const std::uint32_t index : request.loose) {
      const Modifiers& modifiers = plan_.events[index].modifiers;
      if (modifiers.pinned || modifiers.exclusive) {
        plan_.groups.push_back(
            uncounted_group(request.pmu, {&index, 1}, "only a leader may be pinned or exclusive"));
      } else if (plan_.events[index].kind == EventKind::breakpoint && request.cpus.empty()) {
        breakpoints_.push_back(index);
      } else if (plan_.events[index].kind == EventKind::breakpoint) {
        plan_.groups.push_back(uncounted_group(request.pmu, {&index, 1}, "it is opened on CPUs of its own"));
      } else {
        plain.push_back(index);
      }
    }
    const std::size_t size = std::max(1U, options_.largest_group);
    for (std::size_t at = 0; at < plain.size(); at += size) {
      const auto members = std::span(plain).subspan(at, std::min(size, plain.size() - at));
      const std::string reason =
          at == 0 ? "" : format("a group is kept to {} events, since a read is at most 16 KiB", size);
      plan_.groups.push_back(uncounted_group(request.pmu, members, reason));
    }
  }

  /// Where one PMU is opened on several sets of CPUs, their turns follow one another. A PMU with a single
  /// turn counts all the time.
  void number_turns() {
    std::map<PmuAndCpus, std::uint32_t> counts;
    const auto scope = [&](const Group& group) {
      if (group.pmu->kind == PmuKind::software)
        return PmuAndCpus(group.pmu, "");  // All breakpoints share turns.
      return PmuAndCpus(group.pmu, pmu_and_cpus(plan_.events[first_event(group)]).second);
    };
    for (const Group& group : plan_.groups) {
      if (group.turn) counts[scope(group)] = std::max(counts[scope(group)], *group.turn + 1);
    }
    std::map<const Pmu*, std::uint32_t> totals;
    std::map<PmuAndCpus, std::uint32_t> first_turns;
    for (const auto& [key, count] : counts) {
      first_turns[key] = totals[key.first];
      totals[key.first] += count;
    }
    for (Group& group : plan_.groups) {
      if (!group.turn) continue;
      plan_.turns = std::max(plan_.turns, totals[group.pmu]);
      group.turn =
          totals[group.pmu] > 1 ? std::optional(*group.turn + first_turns[scope(group)]) : std::nullopt;
    }
  }

  void place_events() {
    std::vector<std::vector<Place>> copies(plan_.events.size());
    for (std::uint32_t group = 0; group < plan_.groups.size(); ++group) {
      const std::vector<Member>& members = plan_.groups[group].members;
      for (std::uint32_t member = 0; member < members.size(); ++member) {
        copies[members[member].event].push_back({group, member});
      }
    }
    for (const std::vector<Place>& places : copies) plan_.places.push_back(places.front());
    for (std::size_t number = 0; number < bundles_.size(); ++number) {
      place_bundle(bundle_events_[number], copies, plan_.bundles[number]);
    }
  }

  /// Reads each event from the group that has the most of the bundle.
  void place_bundle(const Indices& events, const std::vector<std::vector<Place>>& copies,
                    BundlePlan& bundle) const {
    std::map<std::uint32_t, std::size_t> shares;
    for (const std::uint32_t index : events) {
      for (const Place place : copies[index]) ++shares[place.group];
    }
    std::map<const Pmu*, std::uint32_t> turns;
    std::string split;
    for (const std::uint32_t index : events) {
      const Place place = std::ranges::max(copies[index], {}, [&](Place copy) { return shares[copy.group]; });
      bundle.places.push_back(place);
      const Group& group = plan_.groups[place.group];
      if (is_latency_sum(plan_.events[index])) continue;  // It is an estimate in any case.
      if (!group.turn || turns.try_emplace(group.pmu, *group.turn).first->second == *group.turn) continue;
      if (split.empty()) split = group.reason.empty() ? "its events take turns on the PMU" : group.reason;
    }
    if (split.empty() || bundle.split.empty()) bundle.split = std::move(split);
  }

  std::span<const Bundle> bundles_;
  const Options& options_;
  Schedulers schedulers_;
  PackingCache packings_;
  Plan plan_;
  std::vector<bool> loose_;
  Indices pinned_;
  Indices breakpoints_;  // Those that are neither in braces nor leaders.
  std::vector<Indices> bundle_events_;
  std::map<PmuAndCpus, std::size_t> indices_by_pmu_;
  std::vector<PmuEvents> by_pmu_;
};

}  // namespace

Result<Plan> make_plan(const Platform& platform, Events events, std::span<const Bundle> bundles,
                       const Options& options) {
  return Planner(platform, std::move(events), bundles, options).run();
}

}  // namespace pmukit::plan
