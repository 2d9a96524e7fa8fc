// Event indexes, and what the API tells of PMUs, events and attributes.
#pragma once

#include <perfmon/pfmlib.h>

#include "registry.hpp"

namespace pmukit::dropin {

/// An event of a unit: libpfm4's come first, and the extras follow.
struct Listed {
  const Unit* unit = nullptr;
  std::size_t place = 0;
  const EventRecord* record = nullptr;  // One of these two is null.
  const ExtraEvent* extra = nullptr;

  [[nodiscard]] int index() const;
};

[[nodiscard]] Listed listed(const Registry& registry, const Unit& unit, const EventRecord& event);
/// Nothing if the unit has no such extra event.
[[nodiscard]] std::optional<Listed> find_extra(const Registry& registry, const Unit& unit,
                                               std::string_view name);
[[nodiscard]] std::optional<Listed> at_index(const Registry& registry, int index);
/// The first event at or after `place` that the unit has here. Only an active unit lists its extras.
[[nodiscard]] std::optional<Listed> first_from(const Registry& registry, const Unit& unit, std::size_t place);

[[nodiscard]] pfm_pmu_info_t pmu_info(const Registry& registry, const Unit& unit);
[[nodiscard]] pfm_event_info_t event_info(const Registry& registry, const Listed& event, Layer layer);
[[nodiscard]] std::optional<pfm_event_attr_info_t> attribute_info(const Registry& registry,
                                                                  const Listed& event, Layer layer,
                                                                  std::size_t index);

/// The settings that an event has in a layer.
[[nodiscard]] Bits settings_of(const Registry& registry, const Listed& event, Layer layer);

}  // namespace pmukit::dropin
