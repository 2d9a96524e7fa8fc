// What opreport and opannotate share: operf's session, the profile specification, and the words about events.
#pragma once

#include <string>
#include <vector>

#include "cli/compat/reports/readers.hpp"

namespace pmukit::commands {

struct OprofileSession {
  RecordingFlags flags;  // Its inputs are the session's recordings.
  std::vector<std::string> events, images, excluded_images, libraries, symbols, excluded_symbols;
  bool excludes_dependent = false;
  double threshold = 0;

  /// Reads the specification, such as "event:CYCLES tid:4711 /bin/ls", and the flags that choose symbols.
  static Result<OprofileSession> open(CommandLine& line);

  [[nodiscard]] bool admits(const profile::Event& event) const;
  /// `application` is the program that the process ran, and `image` is where the sample fell.
  [[nodiscard]] bool admits(std::string_view application, std::string_view image,
                            std::string_view symbol) const;
};

/// The program that gave a process its name; or that name, if the recording has no such program.
[[nodiscard]] std::string application_of(const profile::History& history, std::string_view comm);

/// The line "CPU: ...", and one that starts "Counted" for each event.
[[nodiscard]] std::vector<std::string> describe_session(const profile::SampleStream& stream,
                                                        std::span<const profile::Event> events);
/// Seven columns wide.
[[nodiscard]] std::string oprofile_percent(std::uint64_t samples, std::uint64_t total);
/// Whether any of the globs matches, in letter case too.
[[nodiscard]] bool matches_any(std::span<const std::string> globs, std::string_view name);

}  // namespace pmukit::commands
