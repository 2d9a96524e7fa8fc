// Lists and groups of events: the part of the syntax that all dialects share.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "events/spec/dialect.hpp"

namespace pmukit {

/// The longest list that is read; a model's every event, end to end, is under a quarter of it.
inline constexpr std::size_t kLongestSpec = std::size_t{1} << 20;

/// Cuts a list at its top-level commas, so that each event or group can succeed or fail alone. A comma before
/// a pmcstat qualifier doesn't cut. The pieces are trimmed, and may be empty.
[[nodiscard]] std::vector<std::string_view> split_specs(std::string_view list,
                                                        Dialect dialect = Dialect::automatic);

/// Whether `text` is sure to be one event, which spares most specs all the rest.
[[nodiscard]] bool is_single_event(std::string_view text, Dialect dialect);

/// `[name]{members}[:modifiers]`
struct GroupSyntax {
  std::string_view members;
  std::string_view modifiers;
};

/// None if `item` is a single event.
Result<std::optional<GroupSyntax>> parse_group(std::string_view item);

}  // namespace pmukit
