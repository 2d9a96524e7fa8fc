// From an event to what the kernel is asked for, and what is given up when it says no.
#pragma once

#include <string_view>
#include <vector>

#include "events/encode/event.hpp"
#include "os/kernel/kernel.hpp"

namespace pmukit::kernel {

/// The event's type, bits and modifiers; the caller adds how it is read or sampled. `event.type` must be set.
[[nodiscard]] Attr attr_of(const Event& event);

/// Whether the event happens only in the kernel, so that counting user mode alone would give a false 0.
[[nodiscard]] bool happens_only_in_kernel(const Event& event);

/// Whether the event is a clock, whose count takes no notice of privilege levels.
[[nodiscard]] bool is_clock(const Event& event);

struct Opened {
  Handle handle;
  bool user_only = false;                  // Kernel mode was left out, for lack of permission.
  std::vector<std::string_view> given_up;  // One sentence for each feature that this kernel lacks.
};

/// Opens `attr`, giving up what it must: features newer than the kernel (back to Linux 4.18), precision under
/// the `P` modifier, and kernel mode where the user named no levels. It never changes which event is counted.
/// On success `attr` is what was opened, ready for further targets. On failure it is unchanged, and the errno
/// is the one that best explains the refusal.
OrErrno<Opened> open_degrading(Kernel& kernel, const Event& event, Attr& attr, const Target& target,
                               const Handle* leader = nullptr);

}  // namespace pmukit::kernel
