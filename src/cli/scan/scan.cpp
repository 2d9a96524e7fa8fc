#include "tools/scan/scan.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/output_file.hpp"
#include "base/text.hpp"
#include "cli/shared/command.hpp"
#include "cli/shared/counting/process.hpp"
#include "cli/shared/counting/progress_bar.hpp"
#include "os/diagnose/diagnose.hpp"
#include "tools/scan/render.hpp"

namespace pmukit::commands {
namespace {

constexpr std::string_view kSummary = "Find out which values of a field count";
constexpr std::string_view kExamples =
    "pmukit scan 'cpu/event=0xc0,umask=0..255/' -- gzip -c FILE\n"
    "pmukit scan 'software/config=0..255/'\n"
    "pmukit scan 'cpu/event=0..255,umask=0..3/u' --draft draft.toml\n"
    "pmukit scan 'uncore_imc/event=4,umask=0..15/' --all --format csv -- sleep 0.1";

using scan::State;

std::string note_on(const scan::Point& point) {
  if (point.state == State::refused) return point.reason;
  if (point.state == State::silent) return point.names.empty() ? "" : "in the catalog, but silent";
  if (point.sum_of.empty()) return point.names.empty() ? "not in the catalog" : "";
  return (point.names.empty() ? "not in the catalog; the sum of " : "the sum of ") + point.sum_of;
}

Result<void> print_points(const scan::Sweep& sweep, const scan::Scan& scan, cli::Format format, bool all) {
  const bool table = format == cli::Format::table;
  cli::RowWriter rows(STDOUT_FILENO, format,
                      {{"terms"},
                       {"config"},
                       {"config1"},
                       {"config2"},
                       {"value", true},
                       {"status"},
                       {"name"},
                       {"note"},
                       {"sum_of"},
                       {"spec"}});
  for (std::size_t index = 0; index < scan.points.size(); ++index) {
    const scan::Point& point = scan.points[index];
    if (point.state == State::not_reached || (point.state != State::counted && !all)) continue;
    const auto word = [&](std::size_t i) {
      return point.config[i] != 0 ? cli::Cell(cli::Code{point.config[i]}) : cli::Absent{};
    };
    const auto detail = [&](std::string_view text) { return table || text.empty() ? cli::Cell() : text; };
    rows.add({sweep.values_at(index), cli::Code{point.config[0]}, word(1), word(2),
              point.state == State::refused ? cli::Cell(nullptr) : point.value, to_string(point.state),
              join(point.names, " "), note_on(point), detail(point.sum_of), detail(sweep.spec_at(index))});
  }
  return rows.flush();
}

/// Runs of refused values, such as "config=0xc to config=0xff", with the reason for the first of each.
std::string refusals(const scan::Sweep& sweep, const scan::Scan& scan) {
  constexpr int kMostLines = 8;
  const auto is_refused = [](const scan::Point& point) { return point.state == State::refused; };
  const auto index = [&](auto point) { return static_cast<std::size_t>(point - scan.points.begin()); };
  std::string text;
  int lines = 0;
  for (auto end = scan.points.begin();;) {
    const auto first = std::find_if(end, scan.points.end(), is_refused);
    if (first == scan.points.end()) return text;
    if (++lines > kMostLines) return text + "--all lists the other refusals\n";
    end = std::find_if(first, scan.points.end(), [&](const scan::Point& point) {
      return !is_refused(point) || point.refusal != first->refusal;
    });
    append(text, "refused {}{}: {}\n", sweep.values_at(index(first)),
           end - first > 1 ? format(" to {}, as in", sweep.values_at(index(end) - 1)) : "", first->reason);
  }
}

/// The catalog's events that ended in `state`.
std::string named_points(const scan::Sweep& sweep, const scan::Scan& scan, State state) {
  std::vector<std::string> names;
  for (std::size_t index = 0; index < scan.points.size(); ++index) {
    const scan::Point& point = scan.points[index];
    if (point.state != state || point.names.empty()) continue;
    names.push_back(format("{}({})", point.names.front(), sweep.values_at(index)));
  }
  if (names.empty()) return "";
  std::string text = format("in the catalog, but {}:\n", to_string(state));
  cli::append_wrapped(text, join(names, " "), 2, cli::terminal_width(STDOUT_FILENO).value_or(110));
  return text;
}

std::size_t points_that_are(State state, const scan::Scan& scan) {
  return static_cast<std::size_t>(std::ranges::count(scan.points, state, &scan::Point::state));
}

Result<void> print_scan(const scan::Sweep& sweep, const scan::Scan& scan, cli::Format output, bool all) {
  if (output != cli::Format::table) return print_points(sweep, scan, output, all);
  if (cli::terminal_width(STDOUT_FILENO))
    PMUKIT_TRY(cli::print(scan::heat_map(sweep, scan, cli::Palette(STDOUT_FILENO).enabled())));
  PMUKIT_TRY(print_points(sweep, scan, output, all));
  const std::string rest = all ? ""
                               : named_points(sweep, scan, State::silent) +
                                     named_points(sweep, scan, State::refused) + refusals(sweep, scan);
  return cli::print(format("\n{}{} values in {} run{}: {} counted, {} silent, {} refused\n", rest, scan.done,
                           scan.runs, scan.runs == 1 ? "" : "s", points_that_are(State::counted, scan),
                           points_that_are(State::silent, scan), points_that_are(State::refused, scan)));
}

/// Says what the results can't show, and gives the exit status.
int conclude(const Platform& platform, const scan::Scan& scan, int interruption) {
  if (scan.user_only) cli::say(diagnose::user_only(platform).message());
  if (scan.failed_status) cli::say(format("the command ended with status {}", *scan.failed_status));
  if (interruption != 0) {
    cli::say(format("interrupted after {} of {} values", scan.done, scan.points.size()));
    return 128 + interruption;
  }
  if (points_that_are(State::refused, scan) < scan.points.size()) return 0;
  cli::say("every value was refused, as in: " + scan.points.front().reason);
  return cli::kExitFindings;
}

Result<int> run(cli::Arguments arguments) {
  cli::CommonFlags flags;
  std::string spec, draft, model;
  bool all = false;
  scan::Options scanning;
  cli::Options options("scan", kSummary, kExamples);
  options.option(
      "SPEC", "", spec,
      format("An event with FIELD=FIRST..LAST terms; at most {} combinations", scan::kMostCombinations));
  options.option("COMMAND", "", scanning.command, "What to run, after `--`; by default, built-in workloads");
  options.flag("--all", all, "Show every value, the silent and the refused too");
  options.option("--draft", "FILE", draft, "Write what counted as a table for `catalog import`");
  options.option("--as-cpu", "NAME", model, "The draft's model (default: this CPU's)");
  flags.add_platform(options);
  flags.add_format(options);
  const auto dashes = std::ranges::find(arguments, std::string_view("--"));
  if (!PMUKIT_TRY(options.parse({arguments.begin(), dashes}))) return 0;
  if (dashes != arguments.end()) {
    if (!scanning.command.empty())
      return fail(ErrorKind::usage, "only one event can be swept at a time", "run a scan for each");
    scanning.command.assign(dashes + 1, arguments.end());
  }
  if (spec.empty())
    return fail(ErrorKind::usage, "there is nothing to sweep", "try pmukit scan 'software/config=0..255/'");

  const cli::Format output = PMUKIT_TRY(flags.format());
  const Platform platform = PMUKIT_TRY(flags.counting_platform());
  const scan::Sweep sweep = PMUKIT_TRY(scan::Sweep::parse(platform, spec));
  std::optional<OutputFile> draft_file;
  if (!draft.empty()) {
    PMUKIT_TRY(scan::draft_table(platform, sweep, {}, model));  // Fails before the long part.
    draft_file =
        PMUKIT_TRY(OutputFile::claim(draft, {.kind = OutputKind::table, .command = scanning.command}));
  }
  cli::CountingProcess process;
  launch::Launcher& launcher = process.launcher();
  const scan::Scan scan = PMUKIT_TRY([&] {
    cli::ProgressBar bar;
    scanning.progress = [&](const scan::Scan& so_far) {
      const std::size_t total = so_far.points.size();
      bar.show(static_cast<double>(so_far.done) / static_cast<double>(total),
               format("{}/{}", so_far.done, total));
    };
    return scan::run_scan(kernel::live(), platform, sweep, launcher, scanning);
  }());
  const Result<void> printed = print_scan(sweep, scan, output, all);
  if (draft_file) PMUKIT_TRY(draft_file->commit(PMUKIT_TRY(scan::draft_table(platform, sweep, scan, model))));
  if (!printed) return fail(printed.error());
  return conclude(platform, scan, launcher.interruption());
}

}  // namespace

extern const cli::Command scan_command;
const cli::Command scan_command{"scan", kSummary, run};

}  // namespace pmukit::commands
