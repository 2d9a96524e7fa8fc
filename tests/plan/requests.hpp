// Platforms and seeded requests for the planner's tests.
#pragma once

#include <map>
#include <random>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "events/encode/encode.hpp"
#include "events/plan/plan.hpp"
#include "support/result.hpp"

namespace pmukit::plan {

using test::must;

inline Platform cpu(const std::string& model) { return must(Platform::open({.cpu = model})); }

inline std::string labels(std::span<const Event> events) {
  std::vector<std::string> names;
  for (const Event& event : events) names.push_back(event.label);
  return join(names, ",");
}

inline Events events_of(const Plan& plan, const Group& group) {
  Events events;
  for (const Member& member : group.members) events.push_back(plan.events[member.event]);
  return events;
}

/// Draws core events so that rare kinds, which have the interesting constraints, come up often.
class EventDice {
 public:
  /// On a hybrid CPU, `core_type` names the PMU to draw for.
  EventDice(const Platform& platform, std::uint64_t seed, std::string core_type = {})
      : platform_(platform), core_type_(std::move(core_type)), random_(seed) {
    for (const catalog::EventRow& row : platform.model()->events()) add(row.name());
  }

  /// Ignores a spec that isn't one event of the core.
  void add(std::string_view spec) {
    auto events = encode(platform_, spec, Dialect::perf);
    if (events && !core_type_.empty())
      std::erase_if(*events, [&](const Event& event) { return event.pmu->name != core_type_; });
    if (!events || events->size() != 1 || events->front().pmu->kind != PmuKind::core) return;
    const Event& event = events->front();
    const auto shape = std::tuple(event.kind, event.config[0] >> 18 != 0, event.config[1] != 0,
                                  event.modifiers.precise, event.row ? event.row->attribute("MSRIndex") : "",
                                  event.row ? event.row->attribute("Counter") : "",
                                  must(allowed_counters(platform_, event)));
    kinds_[shape].push_back(all_.size());
    all_.push_back(event);
  }

  std::uint64_t below(std::uint64_t limit) { return random_() % limit; }
  std::uint64_t bits() { return random_(); }
  [[nodiscard]] const Events& all() const { return all_; }

  Event draw() {
    if (below(2) == 0) return all_[below(all_.size())];
    const auto& kind = std::next(kinds_.begin(), static_cast<std::ptrdiff_t>(below(kinds_.size())))->second;
    return all_[kind[below(kind.size())]];
  }

  /// Bundles of up to four of the first `items` items.
  std::vector<Bundle> bundles(std::size_t count, std::size_t items) {
    std::vector<Bundle> drawn(count);
    for (Bundle& bundle : drawn) {
      for (auto size = 2 + below(3); size > 0; --size)
        bundle.items.push_back(static_cast<std::uint32_t>(below(items)));
    }
    return drawn;
  }

 private:
  using Shape = std::tuple<EventKind, bool, bool, std::uint8_t, std::string_view, std::string_view,
                           std::vector<std::string>>;

  const Platform& platform_;
  std::string core_type_;
  std::mt19937_64 random_;
  Events all_;
  std::map<Shape, std::vector<std::size_t>> kinds_;
};

/// Makes each event an item of its own.
inline Events numbered(Events events) {
  for (std::uint32_t i = 0; i < events.size(); ++i) events[i].item = i;
  return events;
}

}  // namespace pmukit::plan
