// Why an event can't be counted, and the least that would let it be. Nothing here changes the machine.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "events/encode/event.hpp"
#include "events/platform/platform.hpp"
#include "os/kernel/attr.hpp"

namespace pmukit::diagnose {

/// What the calling process may do.
struct Privileges {
  bool perfmon = false;         // CAP_PERFMON or CAP_SYS_ADMIN, in its own user namespace.
  bool old_kernel = false;      // It is from before Linux 5.8, and has no CAP_PERFMON.
  bool user_namespace = false;  // It is in a user namespace, whose capabilities perf events ignore.
  bool seccomp = false;         // A filter screens its system calls.
  std::uint64_t soft_descriptors = 0;
  std::uint64_t hard_descriptors = 0;

  static Privileges current();
};

/// An open that the kernel refused.
struct Refusal {
  int code = 0;  // The errno.
  kernel::Attr attr;
  kernel::Target target;
};

/// What rules an event out with no need to ask the kernel: above all, a PMU that this machine lacks.
[[nodiscard]] std::optional<Error> obstacle(const Platform& platform, const Event& event);

/// The cause and remedy of a refusal. Its place is the event's label.
[[nodiscard]] Error explain(const Platform& platform, const Event& event, const Refusal& refusal,
                            const Privileges& privileges = Privileges::current());

/// What to tell the user when kernel mode was left out (kernel::Opened::user_only).
[[nodiscard]] Error user_only(const Platform& platform, const Privileges& privileges = Privileges::current());

/// For what the user didn't ask for by name: a missing PMU or permission in one short line, which leaves the
/// remedy to `doctor`. Any other error stays as it is.
[[nodiscard]] Error in_brief(Error error);
/// Whether a note says only what this machine lacks, and so is the same on every run.
[[nodiscard]] bool is_about_machine(const Error& note);

/// The error for a request that needs more descriptors than the hard limit allows.
[[nodiscard]] Error too_many_descriptors(std::uint64_t needed, std::uint64_t hard_limit);

/// kernel::open_degrading, with any failure explained.
Result<kernel::Opened> open(kernel::Kernel& kernel, const Platform& platform, const Event& event,
                            kernel::Attr& attr, const kernel::Target& target,
                            const kernel::Handle* leader = nullptr);

/// Whether the event would open here for counting, and if not, why. It is opened disabled, and closes with
/// the result. With no target: on the calling thread, or for an uncore on the first CPU of its cpumask.
Result<kernel::Opened> probe(kernel::Kernel& kernel, const Platform& platform, const Event& event,
                             std::optional<kernel::Target> target = {});

}  // namespace pmukit::diagnose
