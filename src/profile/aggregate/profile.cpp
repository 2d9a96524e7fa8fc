#include "profile/aggregate/profile.hpp"

#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "profile/stream/event_names.hpp"

namespace pmukit::profile {

std::vector<EventId> Profile::match_events(std::span<const perfdata::EventType> recorded) {
  const auto core_type = [](const perfdata::EventType& event) {
    const bool is_generic = event.attr.type == PERF_TYPE_HARDWARE || event.attr.type == PERF_TYPE_HW_CACHE;
    return format("{} {}", EventName(event.name).core_pmu,
                  is_generic ? event.attr.config >> PERF_PMU_TYPE_SHIFT : 0);
  };
  std::map<std::string, std::set<std::string>> core_types;
  for (const perfdata::EventType& event : recorded)
    core_types[EventName(event.name).plain].insert(core_type(event));

  std::multimap<std::string, EventId> by_name;
  for (EventId id{}; id != events.end_id(); ++id) by_name.emplace(events[id].name, id);
  std::set<std::pair<EventId, std::string>> taken;
  std::vector<EventId> matches;
  for (const perfdata::EventType& event : recorded) {
    const std::string plain = EventName(event.name).plain;
    const std::string& name = options.merges_core_types && core_types[plain].size() > 1 ? plain : event.name;
    // An event that one recording has twice stays two.
    auto [same, end] = by_name.equal_range(name);
    while (same != end && taken.contains({same->second, core_type(event)})) ++same;
    if (same == end) {
      same = by_name.emplace(name, events.end_id());
      events.push_back({event});
    }
    Event& merged = events[matches.emplace_back(same->second)];
    merged.name = name;
    merged.attr.sample_type |= event.attr.sample_type;
    taken.emplace(same->second, core_type(event));
  }
  return matches;
}

void Profile::note_truncated_stacks() {
  for (const Event& event : events) {
    if (event.truncated.samples == 0) continue;
    notes.push_back(
        format("{:.2f}% of {} ({} sample{}) has stacks that are cut short, which hang under {}; "
               "their outer callers' inclusive shares are too low by up to that",
               event.truncated.percent_of(event.total), event.name, event.truncated.samples,
               event.truncated.samples == 1 ? "" : "s", kTruncated));
  }
}

std::uint32_t Profile::value_of(OriginId origin, Key key) const {
  return origins[origin]
                [static_cast<std::size_t>(std::ranges::find(options.keys, key) - options.keys.begin())];
}

Result<std::vector<EventId>> Profile::find_events(std::string_view name) const {
  std::vector<EventId> exact;
  std::vector<EventId> modified;
  std::vector<std::string_view> all;
  for (EventId id{}; id != events.end_id(); ++id) {
    if (events[id].is_tracker() && events[id].total.samples == 0) continue;
    const std::string_view own = all.emplace_back(events[id].name);
    if (name.empty() || same_name(own, name)) exact.push_back(id);
    if (EventName(own).answers_to(EventName(name))) modified.push_back(id);
  }
  if (!exact.empty()) return exact;
  if (!modified.empty()) return modified;
  if (all.empty()) return fail(ErrorKind::bad_input, "the recording has no event that takes samples");
  return fail(ErrorKind::usage, format("the recording has no event '{}'", name), "it has " + join(all, ", "));
}

std::vector<StackId> Profile::select_stacks(EventId event, const FrameFilter& filter) const {
  const Table<FrameId, bool> passes = filter.apply(frames);
  std::vector<StackId> chosen;
  for (StackId id{}; id != stacks.end_id(); ++id) {
    if (event_of(id) == event &&
        std::ranges::any_of(stacks[id], [&](FrameId frame) { return passes[frame]; })) {
      chosen.push_back(id);
    }
  }
  return chosen;
}

}  // namespace pmukit::profile
