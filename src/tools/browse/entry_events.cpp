#include "tools/browse/entry_events.hpp"

#include <algorithm>

#include "events/encode/encode.hpp"

namespace pmukit::browse {
namespace {

/// Lower is better: a built-in name, then each table in its turn with deprecated names last, then the driver.
std::size_t rank_of(const Model& model, const Entry& entry) {
  if (!entry.row) return entry.name.ends_with('/') ? SIZE_MAX : 0;
  const auto tables = model.tables();
  const auto has_it = [&](const catalog::Table& table) { return table.find_event(entry.name).has_value(); };
  const auto table = static_cast<std::size_t>(std::ranges::find_if(tables, has_it) - tables.begin());
  return 1 + 2 * table + (entry.deprecated ? 1 : 0);
}

}  // namespace

Result<Events> events_of(const Platform& platform, const Entry& entry) {
  Events events = PMUKIT_TRY(encode(platform, entry.name, Dialect::perf));
  const auto is_elsewhere = [&](const Event& event) { return event.pmu->family != entry.pmu; };
  if (!std::ranges::all_of(events, is_elsewhere)) std::erase_if(events, is_elsewhere);
  return events;
}

Result<NamesByConfig> names_by_config(const Platform& platform, const Pmu& pmu) {
  const Listing listing = PMUKIT_TRY(list_events(platform, Search(std::span(&pmu.family, 1))));
  std::map<Config, std::size_t> best;
  NamesByConfig names;
  for (const Entry& entry : listing.entries) {
    if (entry.pmu != pmu.family) continue;
    const Result<Events> events = events_of(platform, entry);
    if (!events || events->front().kind == EventKind::generic) continue;
    const Config& config = events->front().config;
    const std::size_t rank = rank_of(*platform.model(), entry);
    std::size_t& best_rank = best.try_emplace(config, rank).first->second;
    if (rank > best_rank) continue;
    if (std::exchange(best_rank, rank) > rank) names[config].clear();
    names[config].emplace_back(entry.name);
  }
  return names;
}

}  // namespace pmukit::browse
