// From text to events. Pure: the result depends only on the platform and the text.
#pragma once

#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "events/encode/event.hpp"
#include "events/platform/platform.hpp"
#include "events/spec/dialect.hpp"
#include "events/spec/list.hpp"

namespace pmukit {

/// Appends the events that `spec` names: one event, or a list with groups. Items and groups are numbered on
/// from those already in `out`. After an error, `out` is as it was.
Result<void> encode_into(Events& out, const Platform& platform, std::string_view spec,
                         Dialect dialect = Dialect::automatic);

Result<Events> encode(const Platform& platform, std::string_view spec, Dialect dialect = Dialect::automatic);

/// Refuses the events that name a symbol, for whoever would show their bits.
Result<void> check_bits_are_known(const Events& events);

}  // namespace pmukit
