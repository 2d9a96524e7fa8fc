// Writes events again in another dialect.
#pragma once

#include <span>
#include <string>

#include "base/error.hpp"
#include "events/encode/event.hpp"
#include "events/platform/platform.hpp"
#include "events/spec/dialect.hpp"

namespace pmukit {

/// A spelling of one item's instances that `dialect` encodes back to the same bits, or why it has none.
/// operf needs a period, so an event without one gets its table's.
Result<std::string> respell_item(const Platform& platform, std::span<const Event> instances, Dialect dialect);

/// The same for a whole list, with its groups.
Result<std::string> respell(const Platform& platform, std::span<const Event> events, Dialect dialect);

}  // namespace pmukit
