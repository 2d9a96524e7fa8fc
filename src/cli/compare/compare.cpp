#include "tools/compare/compare.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "base/format.hpp"
#include "base/text.hpp"
#include "cli/shared/counting/notes.hpp"
#include "cli/shared/counting/process.hpp"
#include "cli/shared/counting/progress_bar.hpp"
#include "cli/shared/counting/query_flags.hpp"
#include "show.hpp"
#include "tools/compare/words.hpp"

namespace pmukit::commands {
namespace {

constexpr std::string_view kCompareSummary =
    "Say whether commands differ in time, memory, events and metrics";
constexpr std::string_view kCompareExamples = R"(
pmukit compare -r 10 'gzip -1 -c FILE' 'gzip -9 -c FILE'
pmukit compare -r 10 -e page-faults --format markdown --shell 'sort FILE | uniq' 'sort -u FILE'
)";

struct CompareFlags {
  cli::CommonFlags common;
  cli::QueryFlags query;
  std::vector<std::string> commands;
  std::optional<std::int64_t> rounds, warmup;
  std::optional<double> budget, precision, fail_above;
  std::string format = "table";
  bool shell = false, show_output = false, ignore_failure = false, quiet = false;

  void add_to(cli::Options& options) {
    query.add_events(options);
    query.add_metrics(options);
    query.add_levels(options);
    options.option("-r,--runs", "N", rounds,
                   "Run each command N times, instead of until the times are clear");
    options.option("--warmup", "N", warmup, "First run each N times, uncounted (default 1)");
    options.option("--budget", "SECONDS", budget, "Stop after about this long (default 30)");
    options.option("--precision", "PERCENT", precision,
                   "Stop when the time's interval is this narrow (default 2)");
    options.option("--fail-above", "PERCENT", fail_above,
                   "Exit 1 if the time, or a named event or metric, rose by more");
    options.flag("--shell", shell, "Run each command with /bin/sh");
    options.flag("--show-output", show_output, "Show the commands' output, on standard error");
    options.flag("--ignore-failure", ignore_failure, "Go on after a run whose status isn't 0");
    options.flag("-q,--quiet", quiet, cli::kQuietHelp);
    options.option("--format", "NAME", format, "table (default), markdown, csv or json");
    options.option("commands", "COMMAND", commands, "Each in quotes. The first is the baseline");
    common.add_platform(options);
    common.add_dialect(options);
  }
};

Result<compare::Trial> trial_of(const CompareFlags& flags) {
  if (flags.commands.size() < 2)
    return fail(ErrorKind::usage, "it takes two commands or more",
                "put each in quotes, as in: compare './old -x' './new -x'");
  if (flags.budget.value_or(1) <= 0 || flags.precision.value_or(1) <= 0 || flags.fail_above.value_or(0) < 0)
    return fail(ErrorKind::usage, "--budget, --precision and --fail-above take a positive number");
  compare::Trial trial{.query = PMUKIT_TRY(flags.query.query(flags.common)),
                       .ignore_failure = flags.ignore_failure};
  for (const std::string& command : flags.commands) {
    trial.commands.push_back(flags.shell ? std::vector<std::string>{"/bin/sh", "-c", command}
                                         : PMUKIT_TRY(compare::split_words(command)));
  }
  constexpr auto kMost = static_cast<std::int64_t>(compare::kMostRounds);
  if (flags.rounds) trial.rounds = PMUKIT_TRY(cli::in_range(*flags.rounds, "-r", 1, kMost));
  if (flags.warmup)
    trial.warmup = static_cast<std::size_t>(PMUKIT_TRY(cli::in_range(*flags.warmup, "--warmup", 0, kMost)));
  if (flags.budget) trial.budget = std::chrono::duration<double>(*flags.budget);
  trial.precision = flags.precision.value_or(trial.precision);
  trial.note = [quiet = flags.quiet](const Error& note) { cli::say_note(note, quiet); };
  return trial;
}

/// A gate that can't tell never passes.
Result<int> gate(const compare::Comparison& comparison, const CompareFlags& flags, double limit) {
  int status = 0;
  for (const compare::Row& row : comparison.rows) {
    if (!row.chosen) continue;
    if (!row.change)
      return fail(ErrorKind::unsupported, "--fail-above can't judge it: " + row.reason, {}, row.subject.name);
    if (!row.change->interval)
      return fail(ErrorKind::usage, "there were too few runs for --fail-above", "give a larger -r, or none");
    const std::optional<double> rise = row.change->percent(row.change->difference);
    if (row.change->verdict() != compare::Verdict::higher || (rise && *rise <= limit)) continue;
    cli::say(
        format("{} is more than {}% higher in '{}'", row.subject.name, limit, flags.commands[row.command]));
    status = cli::kExitFindings;
  }
  return status;
}

Result<int> run_compare(cli::Arguments arguments) {
  CompareFlags flags;
  cli::Options options("compare", kCompareSummary, kCompareExamples);
  flags.add_to(options);
  if (!PMUKIT_TRY(options.parse(arguments))) return 0;
  const bool markdown = same_name(flags.format, "markdown");
  const cli::Format output = markdown ? cli::Format::table : PMUKIT_TRY(cli::parse_format(flags.format));
  compare::Trial trial = PMUKIT_TRY(trial_of(flags));
  const Platform platform = PMUKIT_TRY(flags.common.counting_platform());

  const Fd null(open("/dev/null", O_RDWR | O_CLOEXEC));
  if (!null) return fail_errno(errno, "open", "/dev/null");
  trial.streams = flags.show_output ? launch::Streams{null.get(), STDERR_FILENO}
                                    : launch::Streams{null.get(), null.get(), null.get()};
  cli::CountingProcess process;
  const compare::Comparison comparison = PMUKIT_TRY([&] {
    cli::ProgressBar bar;
    trial.progress = [&](std::size_t rounds, double spent) {
      bar.show(spent, format("{} runs each", rounds));
    };
    return compare::run(kernel::live(), process.launcher(), platform, trial);
  }());
  PMUKIT_TRY(markdown ? show_comparison_as_markdown(comparison, flags.commands)
                      : show_comparison(comparison, flags.commands, output));
  if (const int signal = process.launcher().interruption(); signal != 0) return 128 + signal;
  return flags.fail_above ? gate(comparison, flags, *flags.fail_above) : 0;
}

}  // namespace

extern const cli::Command compare_command = {"compare", kCompareSummary, run_compare, cli::kExitOwnFailure};

}  // namespace pmukit::commands
