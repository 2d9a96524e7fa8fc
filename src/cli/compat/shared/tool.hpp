// One of the other tools' commands: its flags, what it runs, and its exit statuses.
#pragma once

#include <sysexits.h>

#include "cli/shared/command.hpp"
#include "compat/commands/flag_table.hpp"

namespace pmukit::commands {

using compat::CommandLine;

struct ExitStatuses {
  int help;
  int usage;  // Of bad flags, and of events that have no such name.
  int failure;
};

inline constexpr ExitStatuses kPerfStatuses = {129, 129, 255};
inline constexpr ExitStatuses kPmcstatStatuses = {EX_USAGE, EX_USAGE, EX_OSERR};
inline constexpr ExitStatuses kOprofileStatuses = {0, 1, 1};

struct Tool {
  const compat::FlagTable& flags;
  Result<int> (*run)(CommandLine&);
  ExitStatuses statuses;
};

/// Reads the flags, and runs the tool or prints its help or version. Returns the exit status.
int run_tool(const Tool& tool, cli::Arguments arguments);

/// Scripts choose their flags by it, so it starts with that of the perf whose flags and layouts we have.
[[nodiscard]] std::string perf_version();

/// Refuses any operand past the first `most`.
Result<void> limit_operands(const CommandLine& line, std::size_t most);
/// A flag's last value, as a number from `least` to `most`. None if it wasn't given.
Result<std::optional<double>> number_of_flag(const CommandLine& line, std::string_view flag, double least,
                                             double most);

/// Without -i, perf reads standard input if that is a pipe. We do too, unless it has ended with nothing in
/// it and there is a perf.data.
void pass_piped_input(CommandLine& line);

/// Appends printable text, and then spaces up to `width` columns.
void append_padded(std::string& out, std::string_view text, std::size_t width);

}  // namespace pmukit::commands
