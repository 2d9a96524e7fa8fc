// What every dialect does once it has a name: find it, and turn it into bits on each PMU that counts it.
// These set no label, item or group. After an error, `out` may have gained events, which the caller drops.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/error.hpp"
#include "events/encode/event.hpp"
#include "events/encode/symbols.hpp"
#include "events/platform/platform.hpp"

namespace pmukit {

/// The index of "config" to "config3" in a Config.
[[nodiscard]] std::optional<std::size_t> config_word(std::string_view key);

/// Replaces one of the PMU's fields. A value that is too wide, or a field that the PMU lacks, is an error.
Result<void> set_field(Event& event, std::string_view field, std::uint64_t value);

/// Appends a native event with no bits set.
Event& append_blank(Events& out, const Pmu& pmu);

/// Gives an event whose PMU is chosen the name, bits, scale and unit of a table's row or a driver's alias.
Result<void> apply_row(Event& event, catalog::EventRow row);
Result<void> apply_alias(Event& event, const Alias& alias);

/// The PMUs, present or described, that count a row.
[[nodiscard]] std::vector<const Pmu*> pmus_of_row(const Platform& platform, catalog::EventRow row);

/// Appends a row once for each box or core type that counts it.
Result<void> append_row(Events& out, const Platform& platform, catalog::EventRow row);
/// The same for a row and its later namesakes, which on a hybrid CPU are the other core types'.
Result<void> append_namesakes(Events& out, const Platform& platform, catalog::EventRow first);

/// Appends a generic event (PERF_TYPE_HARDWARE or PERF_TYPE_HW_CACHE) for each core type, or for `only`.
void append_generic(Events& out, const Platform& platform, std::uint32_t type, std::uint64_t config,
                    const Pmu* only = nullptr);
void append_symbol(Events& out, const Platform& platform, const Symbol& symbol);
/// Appends a raw code for each core type.
void append_raw(Events& out, const Platform& platform, std::uint64_t code);

/// Appends what a bare name means: a built-in name, a table's event, a raw code or a driver's alias.
/// False, and quickly so, if it means nothing here. With `only`, just what that PMU calls so.
Result<bool> append_named(Events& out, const Platform& platform, std::string_view name,
                          const Pmu* only = nullptr);

/// The same for the table's event `EVENT.MASK`.
Result<bool> append_masked(Events& out, const Platform& platform, std::string_view event,
                           std::string_view mask);

/// The error of a dialect that can't find `name`. It costs nothing: `explain_unknown` fills it in later, and
/// only if no other dialect knows the name either.
[[nodiscard]] Failure unknown_name(std::string_view name);
/// For an error from `unknown_name`: whose event it is, or the nearest names. Any other is left as it is.
[[nodiscard]] Error explain_unknown(const Platform& platform, Error error);

}  // namespace pmukit
