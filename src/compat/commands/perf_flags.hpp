// The flags of perf 6.12's subcommands. Each of them is in its table, so that names may be cut as short as
// perf allows.
#pragma once

#include "compat/commands/flag_table.hpp"

namespace pmukit::compat {

extern const FlagTable kPerfStat, kPerfRecord, kPerfList, kPerfTest, kPerfTop, kPerfReport, kPerfScript,
    kPerfDiff, kPerfEvlist, kPerfInject, kPerfAnnotate, kPerfBuildIdList;

/// What to use instead of a subcommand of perf that we lack. Empty for any other word.
[[nodiscard]] std::string_view nearest_to_perf_command(std::string_view name);

}  // namespace pmukit::compat
