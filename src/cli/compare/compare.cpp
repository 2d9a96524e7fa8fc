#include "tools/compare/compare.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/format.hpp"
#include "base/text.hpp"
#include "cli/shared/counting/notes.hpp"
#include "cli/shared/counting/process.hpp"
#include "cli/shared/counting/progress_bar.hpp"
#include "cli/shared/counting/query_flags.hpp"
#include "count/saved/reader.hpp"
#include "show.hpp"
#include "tools/compare/saved_counts.hpp"
#include "tools/compare/words.hpp"

namespace pmukit::commands {
namespace {

constexpr std::string_view kCompareSummary =
    "Say whether commands differ in time, memory, events and metrics";
constexpr std::string_view kCompareExamples = R"(
pmukit compare -r 10 'gzip -1 -c FILE' 'gzip -9 -c FILE'
pmukit compare -r 10 -e page-faults --format markdown --shell 'sort FILE | uniq' 'sort -u FILE'
pmukit compare --simulate -r 1 -e instructions --fail-above 1 ./old ./new
)";

struct CompareFlags {
  cli::CommonFlags common;
  cli::QueryFlags query;
  std::vector<std::string> commands, inputs;
  std::optional<std::int64_t> rounds, warmup;
  std::optional<double> budget, precision, fail_above;
  std::string format = "table";
  bool shell = false, show_output = false, ignore_failure = false, quiet = false;

  [[nodiscard]] const std::vector<std::string>& names() const { return inputs.empty() ? commands : inputs; }

  void add_to(cli::Options& options) {
    query.add_events(options);
    query.add_metrics(options);
    query.add_levels(options);
    query.add_simulate(options);
    options.option("-i,--input", "FILE", inputs,
                   "Instead of a command: counts from `stat record`, or perf's -x or -j");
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

/// Moves saved counts that were given as commands to the inputs, and checks what is left.
Result<void> settle_operands(CompareFlags& flags) {
  if (!flags.inputs.empty() && std::ranges::any_of(flags.commands, saved::is_saved_counts))
    return fail(ErrorKind::usage, "only some of the files have -i, which leaves their order open",
                "give it to each");
  std::ranges::copy_if(flags.commands, std::back_inserter(flags.inputs), saved::is_saved_counts);
  std::erase_if(flags.commands, saved::is_saved_counts);
  if (!flags.inputs.empty() && !flags.commands.empty())
    return fail(ErrorKind::usage, "it compares commands or saved counts, and not one with the other",
                "save the command's counts with `pmukit stat record`");
  if (flags.names().size() < 2)
    return fail(ErrorKind::usage, "it takes two commands or more",
                "put each in quotes, as in: compare './old -x' './new -x'; or give -i for each of two files");
  if (flags.budget.value_or(1) <= 0 || flags.precision.value_or(1) <= 0 || flags.fail_above.value_or(0) < 0)
    return fail(ErrorKind::usage, "--budget, --precision and --fail-above take a positive number");
  return {};
}

Result<compare::Trial> trial_of(const CompareFlags& flags) {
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

Result<compare::Comparison> compare_commands(const CompareFlags& flags, launch::Launcher& launcher) {
  compare::Trial trial = PMUKIT_TRY(trial_of(flags));
  const Platform platform = PMUKIT_TRY(flags.common.counting_platform());
  const Fd null(open("/dev/null", O_RDWR | O_CLOEXEC));
  if (!null) return fail_errno(errno, "open", "/dev/null");
  trial.streams = flags.show_output ? launch::Streams{null.get(), STDERR_FILENO}
                                    : launch::Streams{null.get(), null.get(), null.get()};
  cli::ProgressBar bar;
  trial.progress = [&](std::size_t rounds, double spent) { bar.show(spent, format("{} runs each", rounds)); };
  return compare::run(kernel::live(), launcher, platform, trial);
}

Result<compare::Comparison> compare_files(const CompareFlags& flags) {
  const Query query = PMUKIT_TRY(flags.query.query(flags.common));
  if (flags.rounds || flags.warmup || flags.budget || flags.precision || flags.shell || flags.show_output ||
      query.simulate || query.levels != Levels::as_written) {
    return fail(ErrorKind::usage, "saved counts have had their runs",
                "give the flags that say how to run and count to `pmukit stat record`");
  }
  return compare::compare_saved(flags.inputs, query, flags.common.platform_options(), flags.ignore_failure);
}

/// A row with no interval is an error, so that a gate never passes for lack of data.
Result<int> gate(const compare::Comparison& comparison, const CompareFlags& flags, double limit) {
  if (std::ranges::none_of(comparison.rows, &compare::Row::chosen))
    return fail(ErrorKind::usage, "--fail-above has no time to judge", "name an event with -e");
  int status = 0;
  for (const compare::Row& row : comparison.rows) {
    if (!row.chosen) continue;
    if (!row.change)
      return fail(ErrorKind::unsupported, "--fail-above can't judge it: " + row.reason, {}, row.subject.name);
    const compare::Change& change = *row.change;
    if (!change.interval) {
      return fail(
          ErrorKind::usage, "there were too few runs for --fail-above",
          flags.inputs.empty() ? "give a larger -r, or none" : "save more, as with `stat record -r 12`");
    }
    const auto is_above = [&](double amount) {
      const std::optional<double> rise = change.percent(amount);
      return rise ? *rise > limit : amount > 0;
    };
    const std::string& name = flags.names()[row.command];
    if (change.verdict() == compare::Verdict::higher && is_above(change.difference)) {
      cli::say(format("{} is more than {}% higher in '{}'", row.subject.name, limit, name));
      status = cli::kExitFindings;
    } else if (is_above(change.interval->high)) {
      cli::say(format("{} passes in '{}', but these runs can't rule out a rise of over {}%", row.subject.name,
                      name, limit));
    }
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
  PMUKIT_TRY(settle_operands(flags));

  std::optional<cli::CountingProcess> process;
  const compare::Comparison comparison = PMUKIT_TRY(
      flags.inputs.empty() ? compare_commands(flags, process.emplace().launcher()) : compare_files(flags));
  for (const Error& note : comparison.notes) cli::say_note(note, flags.quiet);
  PMUKIT_TRY(markdown ? show_comparison_as_markdown(comparison, flags.names())
                      : show_comparison(comparison, flags.names(), output));
  if (const int signal = process ? process->launcher().interruption() : 0; signal != 0) return 128 + signal;
  return flags.fail_above ? gate(comparison, flags, *flags.fail_above) : 0;
}

}  // namespace

extern const cli::Command compare_command = {"compare", kCompareSummary, run_compare, cli::kExitOwnFailure};

}  // namespace pmukit::commands
