#include "count/resolved.hpp"

#include <algorithm>
#include <array>

#include "count/resolver.hpp"
#include "events/encode/papi.hpp"
#include "events/spec/list.hpp"

namespace pmukit::count {
namespace {

/// The pairs give ratios, so they are best counted over the same time.
struct Preset {
  int detail;
  std::string_view pair;
};
constexpr std::array kPresets = {
    Preset{0, "cycles,instructions"},
    Preset{0, "branches,branch-misses"},
    Preset{1, "L1-dcache-loads,L1-dcache-load-misses"},
    Preset{1, "LLC-loads,LLC-load-misses"},
    Preset{2, "L1-icache-loads,L1-icache-load-misses"},
    Preset{2, "dTLB-loads,dTLB-load-misses"},
    Preset{2, "iTLB-loads,iTLB-load-misses"},
    Preset{3, "L1-dcache-prefetches,L1-dcache-prefetch-misses"},
};

void list_members(Resolved& resolved) {
  resolved.members.clear();
  resolved.leaders.clear();
  const plan::Plan& plan = resolved.plan;
  for (std::uint32_t group = 0; group < plan.groups.size(); ++group) {
    resolved.leaders.push_back(resolved.members.next_index());
    const plan::Group& planned = plan.groups[group];
    CoreTypes core_type = 0;
    if (planned.pmu->kind == PmuKind::core && resolved.platform.core_pmus().size() > 1) {
      resolved.core_types.assign(resolved.platform.core_pmus().begin(), resolved.platform.core_pmus().end());
      const auto found = std::ranges::find(resolved.core_types, planned.pmu);
      if (found != resolved.core_types.end())
        core_type = CoreTypes{1} << (found - resolved.core_types.begin());
    }
    for (std::uint32_t member = 0; member < planned.members.size(); ++member) {
      const std::uint32_t event = planned.members[member].event;
      // A software event may stand in a core's group, and is then counted only with it.
      resolved.members.push_back({{group, member}, event, core_type});
    }
  }
}

/// A metric reads the copy of an event that is in its own group.
void bind_input(const Resolved& resolved, std::optional<std::size_t> bundle, Input& input) {
  const plan::Plan& plan = resolved.plan;
  input.members.clear();
  const auto take = [&](plan::Place place) {
    const MemberIndex member = resolved.member_at(place);
    const Event& event = resolved.event_of(member);
    if (event.item == input.item && (input.box == nullptr || event.pmu == input.box))
      input.members.push_back(member);
  };
  if (bundle) std::ranges::for_each(plan.bundles[*bundle].places, take);
  if (!input.members.empty()) return;
  const auto requested = std::span(plan.events).first(plan.requested);
  for (const Event& event : events_of_item(requested, input.item))
    take(plan.places[static_cast<std::size_t>(&event - plan.events.data())]);
}

}  // namespace

std::span<const Event> events_of_item(std::span<const Event> events, std::uint32_t item) {
  return {std::ranges::lower_bound(events, item, {}, &Event::item),
          std::ranges::upper_bound(events, item, {}, &Event::item)};
}

Result<void> Resolved::make_plan(Events events, const plan::Options& options) {
  plan = PMUKIT_TRY(plan::make_plan(platform, std::move(events), bundles, options));
  planning = options;
  list_members(*this);
  for (Output& output : outputs) {
    if (output.failure) continue;
    for (Input& input : output.inputs) bind_input(*this, output.bundle, input);
  }
  return {};
}

Events Resolved::requested_events() const {
  return {plan.events.begin(), plan.events.begin() + static_cast<std::ptrdiff_t>(plan.requested)};
}

bool Resolved::uses(ToolEvent tool) const {
  return std::ranges::any_of(outputs, [&](const Output& output) {
    return std::ranges::count(output.inputs, std::optional(tool), &Input::tool) != 0;
  });
}

Result<Resolved> resolve(const Platform& platform, const Query& query, plan::Options planning,
                         Purpose purpose) {
  const Dialect dialect = PMUKIT_TRY(parse_dialect(query.dialect));
  Resolver resolver(platform, query, purpose);
  std::vector<std::string> metrics;
  std::vector<std::string_view> specs;
  for (const std::string& list : query.events) {
    const std::vector<std::string_view> listed = split_specs(list, dialect);
    if (listed.empty()) return fail(ErrorKind::usage, "the list of events is empty", "see `pmukit list`");
    specs.insert(specs.end(), listed.begin(), listed.end());
  }
  resolver.reserve(specs.size());
  for (const std::string_view spec : specs) {
    if (is_derived_preset(platform, spec)) {
      metrics.emplace_back(spec);
    } else {
      PMUKIT_TRY(resolver.add_event(spec, dialect));
    }
  }
  metrics.insert(metrics.end(), query.metrics.begin(), query.metrics.end());

  const bool defaults = query.events.empty() && query.metrics.empty() && query.topdown_level == 0;
  if (defaults) {
    PMUKIT_TRY(resolver.add_event(query.counts_cpus() ? "cpu-clock" : "task-clock", Dialect::perf));
    for (const std::string_view spec : {"context-switches", "cpu-migrations", "page-faults"})
      PMUKIT_TRY(resolver.add_event(spec, Dialect::perf));
  }
  for (const Preset& preset : kPresets) {
    if (preset.detail == 0 ? defaults : preset.detail <= query.detail)
      PMUKIT_TRY(resolver.add_pair(preset.pair));
  }
  PMUKIT_TRY(resolver.add_metrics({.selections = std::move(metrics),
                                   .topdown_level = query.topdown_level,
                                   .sample_latencies = true,
                                   .dialect = dialect}));
  Resolved resolved = PMUKIT_TRY(std::move(resolver).finish(planning));
  resolved.defaults = defaults;
  return resolved;
}

}  // namespace pmukit::count
