// What perf's `/terms/` do to an event.
#pragma once

#include <span>
#include <string_view>

#include "base/error.hpp"
#include "events/encode/event.hpp"
#include "events/platform/platform.hpp"
#include "events/spec/perf_syntax.hpp"

namespace pmukit {

/// Applies the user's terms over what a name gave: whole words first, then fields.
Result<void> apply_terms(Event& event, std::span<const TermSyntax> terms);

/// Appends `PMU/TERMS/` for each of `pmus`. One term may name an event; a PMU without it is left out.
Result<void> append_pmu_events(Events& out, const Platform& platform, std::span<const Pmu* const> pmus,
                               std::vector<TermSyntax> terms);

/// Refuses an event whose alias leaves a value to the user, who gave none.
Result<void> check_parameters(const Event& event);

/// Gives an event of the software or tracepoint PMU the kind, name and unit that its config implies.
void settle_builtin(Event& event, const Platform& platform);

}  // namespace pmukit
