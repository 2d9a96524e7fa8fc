// What the commands that read recordings share: their inputs and output, filters and sources of symbols.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/output_file.hpp"
#include "cli/shared/command.hpp"
#include "profile/stream/sample_stream.hpp"

namespace pmukit::commands {

class RecordingFlags {
 public:
  std::vector<std::string> inputs;
  std::string output = "-";
  bool quiet = false;
  profile::StreamOptions stream;  // Complete after `finish`, as is the next.
  profile::FrameFilter frames;

  void add_files(cli::Options& options);
  void add_filters(cli::Options& options);
  void add_symbols(cli::Options& options);
  void add_inlines(cli::Options& options);

  /// Checks the flags, and readies this process for reading debug files.
  Result<void> finish();
  /// For a command that can't merge recordings.
  Result<std::string> only_input() const;
  /// `also_read` is a file that must not be replaced, besides the inputs.
  Result<OutputFile> claim_output(OutputMode mode, const std::string& also_read = {}) const;
  Result<std::unique_ptr<profile::SampleStream>> open(const std::string& path, profile::Frames& names) const;
  /// Prints notes, unless the user asked for quiet.
  void say(std::span<const std::string> notes) const;
  void say(const std::string& note) const { say({&note, 1}); }

 private:
  std::optional<std::string> cpus_, time_;
  std::vector<std::string> comms_, dsos_, symbols_, pids_, tids_;
  bool no_demangle_ = false;
  bool no_inline_ = false;
  bool ignored_ = false;
};

/// What a recording says of its machine and its command, as lines that start with '#'.
[[nodiscard]] std::string describe_header(const profile::SampleStream& stream);

}  // namespace pmukit::commands
