// Counts events over a command, some tasks or the system, and reports them.
#pragma once

#include "events/platform/platform.hpp"
#include "os/kernel/kernel.hpp"
#include "stat/report.hpp"
#include "stat/request.hpp"

namespace pmukit::stat {

/// Returns the command's exit status: the first that isn't 0, if it is run several times; 0 with no command.
/// Whatever can't be counted is noted before the command starts. If that is everything, or anything under
/// Request::strict, the result is an error and the command is not run. If the observer fails because its
/// reader has left, the status is that of SIGPIPE.
///
/// It takes over the process's signals while it runs, as launch::Launcher does.
Result<int> count_events(kernel::Kernel& kernel, const Platform& platform, const Request& request,
                         Observer& observer);

}  // namespace pmukit::stat
