// The readers of single events. Each appends one Event for every PMU that counts it. They set no group, and a
// label only where the spec gives one; `item` counts from 0, and rises only where a glob matches several.
// After an error, `out` may have gained events, which the caller drops.
#pragma once

#include <string_view>

#include "base/error.hpp"
#include "events/encode/event.hpp"
#include "events/platform/platform.hpp"
#include "events/spec/dialect.hpp"
#include "events/spec/punctuation.hpp"

namespace pmukit {

Result<void> encode_perf(Events& out, const Platform& platform, std::string_view spec);
Result<void> encode_pmcstat(Events& out, const Platform& platform, std::string_view spec);
/// `dialect` is ocount or operf.
Result<void> encode_oprofile(Events& out, const Platform& platform, const ColonFields& fields,
                             Dialect dialect);

/// Chooses the reader. `automatic` accepts a spec if every dialect that can read it agrees.
Result<void> encode_one(Events& out, const Platform& platform, std::string_view spec, Dialect dialect);

/// Appends the event that a tool's own name stands for, by the catalog's `[KIND.TOOL]`. False if it has none.
Result<bool> append_tool_name(Events& out, const Platform& platform, std::string_view kind,
                              std::string_view tool, std::string_view name);

/// Counts at the chosen privilege levels only, as perf's `:u` and `:k` do. With both, nothing is left out.
void choose_levels(Modifiers& modifiers, bool user, bool kernel);

}  // namespace pmukit
