// The other tools' commands that count, sample or list. Those that read recordings need heavy libraries, and
// are in the helper pmukit-compat-report.
#pragma once

#include "cli/compat/shared/tool.hpp"
#include "cli/record/helper/run.hpp"
#include "cli/stat/stat.hpp"

namespace pmukit::commands {

/// All of the program, which acts as the tool whose name it was run by. `words` start with that name.
Result<int> run_as_named(cli::Arguments words);

Result<int> run_perf_stat(CommandLine& line);
/// What `perf script` prints of a file of `perf stat record`.
Result<int> print_saved_counts(const std::string& path);
Result<int> run_perf_record(CommandLine& line);
Result<int> run_perf_list(CommandLine& line);
Result<int> run_perf_workload(CommandLine& line);
Result<int> run_pmcstat(CommandLine& line);
Result<int> run_ocount(CommandLine& line);
Result<int> run_operf(CommandLine& line);
Result<int> run_ophelp(CommandLine& line);

/// The table of `perf stat`. `source` stands for the target in its title, unless it is empty.
std::unique_ptr<StatLayout> make_perf_table(const StatLayout::Context& context, std::string source);
/// The columns of `perf stat --metric-only`, in a table, with -x or with -j.
std::unique_ptr<StatLayout> make_perf_metric_columns(const StatLayout::Context& context, std::string source);
/// The lines of `perf script` for counts.
std::unique_ptr<StatLayout> make_perf_script_counts(const StatLayout::Context& context);

/// Runs `stat`, and fails before the command starts if any event can't be counted. `wrote` becomes true once
/// the front end has written results; they say by themselves if some work was missed.
Result<void> count_all_or_nothing(CommandLine& line, StatFrontEnd& front_end, const bool& wrote);

/// What OProfile counts if it is given no event.
[[nodiscard]] std::string oprofile_default_event(const Platform& platform);

}  // namespace pmukit::commands
