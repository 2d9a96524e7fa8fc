// PAPI's presets are metrics in the catalog. One that is a single event works as that event's name too.
#pragma once

#include <optional>
#include <string_view>

#include "base/error.hpp"
#include "events/encode/event.hpp"
#include "events/platform/platform.hpp"

namespace pmukit {

/// Whether the name is a preset that is computed from several events, and so can be counted only as a metric.
[[nodiscard]] bool is_derived_preset(const Platform& platform, std::string_view name);

/// Appends the event that a preset stands for, on each core type or on `only`. False if the name is no such
/// preset.
Result<bool> append_preset(Events& out, const Platform& platform, std::string_view name, const Pmu* only);

/// Why a preset is not an event here; none if the name is no preset on any CPU.
[[nodiscard]] std::optional<Error> explain_preset(const Platform& platform, std::string_view name);

}  // namespace pmukit
