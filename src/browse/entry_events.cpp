#include "browse/entry_events.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "encode/encode.hpp"

namespace pmukit::browse {

Result<Events> events_of(const Platform& platform, const Entry& entry) {
  Events events = PMUKIT_TRY(encode(platform, entry.name, Dialect::perf));
  const auto is_elsewhere = [&](const Event& event) { return event.pmu->family != entry.pmu; };
  if (!std::ranges::all_of(events, is_elsewhere)) std::erase_if(events, is_elsewhere);
  return events;
}

Result<NamesByConfig> names_by_config(const Platform& platform, const Pmu& pmu) {
  NamesByConfig names;
  const Listing listing = PMUKIT_TRY(list_events(platform, Search(std::span(&pmu.family, 1))));
  for (const Entry& entry : listing.entries) {
    if (entry.pmu != pmu.family) continue;
    const Result<Events> events = events_of(platform, entry);
    if (!events || events->front().kind == EventKind::generic) continue;
    std::vector<std::string>& known = names[events->front().config];
    // A driver's name that only repeats the table's adds nothing.
    const std::string_view bare = cut(cut(entry.name, '/').second, '/').first;
    if (std::ranges::none_of(known, [&](const std::string& name) { return same_name(name, bare); })) {
      known.emplace_back(entry.name);
    }
  }
  return names;
}

}  // namespace pmukit::browse
