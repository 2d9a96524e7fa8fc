// Event indexes, and what the API tells of PMUs, events and attributes.
#pragma once

#include <perfmon/pfmlib.h>

#include "registry.hpp"

namespace pmukit::dropin {

/// An event of a PMU: libpfm4's come first, and the extras follow.
struct ApiEvent {
  const ApiPmu* api_pmu = nullptr;
  std::size_t place = 0;
  const EventRecord* record = nullptr;  // One of these two is null.
  const ExtraEvent* extra = nullptr;

  [[nodiscard]] int index() const;
};

[[nodiscard]] ApiEvent listed(const Registry& registry, const ApiPmu& api_pmu, const EventRecord& event);
/// Nothing if the PMU has no such extra event.
[[nodiscard]] std::optional<ApiEvent> find_extra(const Registry& registry, const ApiPmu& api_pmu,
                                                 std::string_view name);
[[nodiscard]] std::optional<ApiEvent> at_index(const Registry& registry, int index);
/// The first event at or after `place` that the PMU has here. Only an active PMU lists its extras.
[[nodiscard]] std::optional<ApiEvent> first_from(const Registry& registry, const ApiPmu& api_pmu,
                                                 std::size_t place);

[[nodiscard]] pfm_pmu_info_t pmu_info(const Registry& registry, const ApiPmu& api_pmu);
[[nodiscard]] pfm_event_info_t event_info(const Registry& registry, const ApiEvent& event, Layer layer);
[[nodiscard]] std::optional<pfm_event_attr_info_t> attribute_info(const Registry& registry,
                                                                  const ApiEvent& event, Layer layer,
                                                                  std::size_t index);

/// The settings that an event has in a layer.
[[nodiscard]] Bits settings_of(const Registry& registry, const ApiEvent& event, Layer layer);

}  // namespace pmukit::dropin
