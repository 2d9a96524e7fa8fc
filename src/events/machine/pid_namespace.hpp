// Who a running process is, to itself and to us.
#pragma once

#include <sys/types.h>

#include <optional>

namespace pmukit::tasks {

/// The pid that a process sees for itself, which differs inside a container.
[[nodiscard]] int innermost_pid(int process);
/// The user that owns the files which it makes. None if it has ended.
[[nodiscard]] std::optional<uid_t> user_of(int process);

}  // namespace pmukit::tasks
