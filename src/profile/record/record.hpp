// One whole recording: of a command, of running tasks, or of CPUs.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "events/spec/dialect.hpp"
#include "os/launch/launcher.hpp"
#include "pmukit/target.hpp"
#include "profile/record/recorder.hpp"
#include "profile/record/settings.hpp"

namespace pmukit::sample {

struct Request {
  std::vector<std::string> events;  // None: cycles, or cpu-clock where they can't be sampled.
  Dialect dialect = Dialect::automatic;
  Settings settings;
  /// None: the command. With a scope, the command only sets how long the recording lasts.
  std::optional<Target> scope;
  std::vector<std::string> command;
  std::string output = "perf.data";  // "-" is standard output; the command's then goes to standard error.
  std::vector<std::string> command_line;  // The recorder's own, for the file's header.
};

struct Outcome {
  int status = 0;                  // The command's, as a shell gives it.
  std::optional<Summary> summary;  // None if the command couldn't be run.
};

/// For programs, not libraries: it takes over signals, as launch::Launcher does. `tell` gets what the user
/// should know, as it happens. After a failed write it lets the command finish, and then returns the error.
Result<Outcome> record(kernel::Kernel& kernel, launch::Launcher& launcher, const Platform& platform,
                       const Request& request, const std::function<void(std::string_view)>& tell);

}  // namespace pmukit::sample
