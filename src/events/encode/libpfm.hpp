// libpfm4's dialect: `[pmu::]EVENT[:MASK]...[:modifier[=value]]...`.
// The encoder only declares these. src/compat/libpfm/dialect defines them, and the linker joins the two.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "events/encode/event.hpp"
#include "events/platform/platform.hpp"

namespace pmukit {

/// Appends one Event for each PMU that counts `spec`, with no label, item or group. A name without a PMU is
/// counted on all its boxes. With the PMU of another CPU, the event's PMU isn't present.
Result<void> encode_libpfm(Events& out, const Platform& platform, std::string_view spec);

[[nodiscard]] bool is_libpfm_unit_mask(const Platform& platform, std::string_view event,
                                       std::string_view mask);

/// A spelling that encodes back to the same bits on the same PMUs, or why there is none.
Result<std::string> respell_libpfm(const Platform& platform, std::span<const Event> instances);

/// libpfm4's names for the platform's PMUs, such as "bdw_ep", "bdx_unc_imc0" and "perf". On a real machine,
/// an uncore box is listed only if the kernel has it.
Result<std::vector<std::string_view>> libpfm_pmus(const Platform& platform);

}  // namespace pmukit
