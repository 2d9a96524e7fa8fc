// The command line of `record` and `mem`.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "cli/shared/command.hpp"
#include "pmukit/query.hpp"
#include "profile/record/settings.hpp"

namespace pmukit::commands {

/// When the recording goes on in a new file.
struct SwitchOutput {
  bool on_signal = false;
  std::optional<std::uint64_t> bytes;
  std::optional<std::chrono::seconds> period;

  [[nodiscard]] bool is_on() const { return on_signal || bytes || period; }
};

struct RecordJob {
  std::optional<Platform> platform;  // Always set.
  Query query;
  record::Settings settings;
  std::vector<std::string> command_line;  // The recorder's own, for the file's header.
  std::string output = "perf.data";
  std::chrono::nanoseconds delay{};
  std::string control;  // As launch::Control takes it.
  bool start_disabled = false;
  SwitchOutput switch_output;
  int compression_level = 0;
  bool keep_binaries = true;
  bool wait_all = false;
  bool quiet = false;
};

/// None if the user asked for the help.
Result<std::optional<RecordJob>> parse_record_flags(cli::Arguments arguments);

}  // namespace pmukit::commands
