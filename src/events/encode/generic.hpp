// The kernel's generic hardware and cache events, and what each driver turns them into.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "events/encode/event.hpp"
#include "events/platform/platform.hpp"

namespace pmukit {

enum class GenericSupport : std::uint8_t {
  unknown,  // The model has no descriptor with a generic map.
  absent,   // The driver has no such event, which is not the same as code 0.
  mapped,
};

struct GenericMapping {
  GenericSupport support = GenericSupport::unknown;
  Config config{};        // The native code, if mapped.
  std::string_view note;  // Where the native event differs from what the generic name promises.
  bool refused = false;   // The native event is known to miscount, and the note says how.
};

/// What the driver counts for an event of kind `generic`.
[[nodiscard]] GenericMapping generic_mapping(const Platform& platform, const Event& event);

/// The bits that reach the PMU: a native event's own, or a generic event's mapping if that is known.
[[nodiscard]] std::optional<Config> native_config(const Platform& platform, const Event& event);

/// Turns a generic event on one of several Arm core types into that type's own code, if it has one. Before
/// Linux 6.6, Arm's driver can't be told which type a generic event is for.
void use_arm_code(const Platform& platform, Event& event);

}  // namespace pmukit
