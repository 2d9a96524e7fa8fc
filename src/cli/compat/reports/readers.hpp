// The other tools' commands that read recordings.
#pragma once

#include "cli/compat/shared/tool.hpp"
#include "cli/report/recording/recording_flags.hpp"
#include "profile/aggregate/rows.hpp"

namespace pmukit::commands {

/// All of the helper. The first word names the tool, as "perf report" or "opreport".
Result<int> run_reader(cli::Arguments words);

Result<int> run_perf_report(CommandLine& line);
Result<int> run_perf_diff(CommandLine& line);
Result<int> run_perf_evlist(CommandLine& line);
Result<int> run_perf_inject(CommandLine& line);
Result<int> run_pmcstat_reader(CommandLine& line);
Result<int> run_opreport(CommandLine& line);
Result<int> run_opannotate(CommandLine& line);

/// The files, filters and sources of symbols among the flags that were passed. As in those tools, inlined
/// code counts as the function that holds it.
Result<RecordingFlags> recording_flags_of(const CommandLine& line);
/// Adds up recordings, and prints their notes.
Result<profile::Profile> read_recordings(const RecordingFlags& flags, std::span<const std::string> paths,
                                         profile::ProfileOptions options);

/// `perf report --stats`.
Result<std::string> count_records(const profile::SampleStream& stream);

}  // namespace pmukit::commands
