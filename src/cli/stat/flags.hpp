// From `stat`'s command line to a query, and to how its results are to be written.
#pragma once

#include <optional>
#include <string>

#include "cli/shared/command.hpp"
#include "gate.hpp"
#include "layout.hpp"

namespace pmukit::commands {

inline constexpr std::string_view kStatSummary =
    "Count events over a command, some tasks or the whole system";

enum class StatMode : std::uint8_t { count, record, report };

struct StatInvocation {
  StatMode mode = StatMode::count;
  cli::CommonFlags common;
  Query query;
  Schedule schedule;
  StatStyle style;
  StatGate gate;
  std::string
      output;  // A file; empty for `descriptor`. `stat record` saves the counts there, and prints them too.
  bool append = false;
  bool quiet = false;
  bool no_regions = false;
  bool silent = false;  // No results are printed.
  int descriptor = 2;

  // Of `stat report`, whose query has only metrics until a file is read.
  std::vector<std::string> inputs;
  std::optional<bool> smt;
};

/// None if the user asked for the help, which has then been printed.
Result<std::optional<StatInvocation>> parse_stat_flags(cli::Arguments arguments);

}  // namespace pmukit::commands
