// Gives the events that name a symbol their bits: a uprobe as it is resolved, a breakpoint as it is opened.
#pragma once

#include <optional>

#include "count/resolved.hpp"
#include "os/kernel/kernel.hpp"
#include "pmukit/target.hpp"

namespace pmukit::count {

/// Readies an event that has a place. A uprobe is then a tracepoint like any other, while a copy of it lasts.
Result<void> define_place(Event& event, const Platform& platform);

/// Whether the event is `mem:SYMBOL`. A command must then have loaded its program before counters are opened.
[[nodiscard]] bool watches_symbol(const Event& event);
[[nodiscard]] bool watches_symbol(const Platform& platform, const Query& query);

/// Sets the address of such an event, and its length unless the spec gave one.
Result<void> aim_at_symbol(const Event& event, const Target& target, bool before_exec, kernel::Attr& attr);

}  // namespace pmukit::count
