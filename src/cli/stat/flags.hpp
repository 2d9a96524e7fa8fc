// From `stat`'s command line to a query, and to how its results are to be written.
#pragma once

#include <optional>
#include <string>

#include "cli/shared/command.hpp"
#include "layout.hpp"

namespace pmukit::commands {

inline constexpr std::string_view kStatSummary =
    "Count events over a command, some tasks or the whole system";

struct StatInvocation {
  cli::CommonFlags common;
  Query query;
  Schedule schedule;
  StatStyle style;
  std::string output;  // A file; empty for `descriptor`.
  bool append = false;
  bool quiet = false;
  int descriptor = 2;
};

/// None if the user asked for the help, which has then been printed.
Result<std::optional<StatInvocation>> parse_stat_flags(cli::Arguments arguments);

}  // namespace pmukit::commands
