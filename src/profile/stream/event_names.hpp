// The names of a recording's events.
#pragma once

#include <string>
#include <string_view>

#include "profile/perfdata/metadata.hpp"

namespace pmukit::profile {

/// perf's name for an event that the recording doesn't name.
[[nodiscard]] std::string name_from_attr(const perf_event_attr& attr, const perfdata::Metadata& metadata);

/// A name such as "cpu_core/cycles/u" or "cycles:u [cpu_core]", taken apart.
struct EventName {
  std::string_view core_pmu;  // "cpu_core". Empty unless it is one core type's PMU.
  std::string plain;          // "cycles:u"

  explicit EventName(std::string_view name);
  /// Whether a user who typed `wanted` means this event: its PMU, terms and modifiers may be left out.
  [[nodiscard]] bool answers_to(const EventName& wanted) const;
};

}  // namespace pmukit::profile
