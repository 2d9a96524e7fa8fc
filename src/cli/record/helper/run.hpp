// One whole recording: of a command, of running tasks, or of CPUs.
#pragma once

#include <functional>

#include "cli/record/helper/flags.hpp"
#include "profile/record/recorder.hpp"

namespace pmukit::commands {

/// For other tools' command lines, which have words of their own for these.
struct RecordListener {
  std::function<void()> started = [] {};  // The file is open, and the command is about to run.
  std::function<void(const record::Summary&)> wrote_file = [](const record::Summary&) {};
};

/// The exit status.
Result<int> run_record(const RecordJob& job, const RecordListener& listener = {});

}  // namespace pmukit::commands
