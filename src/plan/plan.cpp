#include "plan/plan.hpp"

#include <algorithm>
#include <map>

namespace pmukit::plan {

Result<Plan> make_plan(const Platform& /*platform*/, Events events, std::span<const Bundle> bundles,
                       const Options& options) {
  Plan plan{.events = std::move(events)};
  plan.requested = plan.events.size();
  std::map<std::pair<const Pmu*, std::optional<std::uint32_t>>, std::size_t> open;
  std::map<const Pmu*, std::uint32_t> turns;
  for (std::uint32_t index = 0; index < plan.events.size(); ++index) {
    const Event& event = plan.events[index];
    const bool hardware = event.pmu->kind != PmuKind::software;
    const auto [entry, first] = open.try_emplace({event.pmu, event.group}, plan.groups.size());
    if (first ||
        (!event.group && (hardware || plan.groups[entry->second].members.size() >= options.largest_group))) {
      entry->second = plan.groups.size();
      plan.groups.push_back({.pmu = event.pmu, .written = event.group.has_value()});
      if (hardware) plan.groups.back().turn = turns[event.pmu]++;
      plan.turns = std::max(plan.turns, turns[event.pmu]);
    }
    auto& members = plan.groups[entry->second].members;
    plan.places.push_back(
        {static_cast<std::uint32_t>(entry->second), static_cast<std::uint32_t>(members.size())});
    members.push_back({index, hardware ? "any" : ""});
  }
  for (const Bundle& bundle : bundles) {
    BundlePlan& placed = plan.bundles.emplace_back();
    for (std::size_t index = 0; index < plan.events.size(); ++index) {
      if (std::ranges::count(bundle.items, plan.events[index].item) > 0)
        placed.places.push_back(plan.places[index]);
    }
  }
  return plan;
}

Result<std::optional<Conflict>> find_conflict(const Platform&, std::span<const Event>, const Options&) {
  return std::optional<Conflict>();
}

Result<std::vector<std::string>> allowed_counters(const Platform&, const Event&, const Options&) {
  return std::vector<std::string>();
}

}  // namespace pmukit::plan
