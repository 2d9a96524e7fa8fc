#include "profile/record/record.hpp"

#include <unistd.h>

#include "base/format.hpp"
#include "base/text.hpp"
#include "cli/shared/command.hpp"
#include "cli/shared/counting/process.hpp"
#include "events/machine/images.hpp"
#include "events/machine/tasks.hpp"

namespace pmukit::commands {
namespace {

constexpr std::string_view kRecordSummary = "Sample events into a perf.data file";
constexpr std::string_view kRecordExamples = R"(
pmukit record -g -- ./a.out
pmukit record --call-graph dwarf -F 999 -p 4711
pmukit record -e MEM_LOAD_RETIRED.L3_MISS:pp -- ./a.out
pmukit record -e page-faults -c 1 -g -- python3 app.py
pmukit record -a -g -- sleep 10
)";

/// The flags that need more work before they are part of a request.
struct RecordFlags {
  std::optional<std::string> frequency, call_graph, pages, cpus, cgroup;
  std::optional<std::int64_t> period;
  std::vector<std::string> processes, threads;
  bool frame_pointers = false;
  bool all_cpus = false;
  bool no_inherit = false;
  bool quiet = false;
  bool ignored = false;
};

void add_record_flags(cli::Options& options, RecordFlags& flags, sample::Request& request) {
  options.option("-e,--event", "SPEC,...", request.events,
                 "Events to sample (default cycles); see `pmukit list`");
  options.option("-F,--freq", "HZ", flags.frequency,
                 "Samples a second, or max (default 4000, or the table's period)");
  options.option("-c,--count", "N", flags.period, "Take a sample every N events");
  options.flag("-g", flags.frame_pointers, "Record stacks by their frame pointers");
  options.option("--call-graph", "KIND", flags.call_graph,
                 "fp[,DEPTH], or dwarf[,BYTES] for code without frame pointers");
  options.option("-p,--pid", "PID,...", flags.processes, "Sample these processes, with all their threads");
  options.option("-t,--tid", "TID,...", flags.threads, "Sample these threads");
  options.flag("-a,--all-cpus", flags.all_cpus, "Sample everything on every CPU");
  options.option("-C,--cpus", "LIST", flags.cpus, "Sample everything on these CPUs, such as 0-3,8");
  options.option("-G,--cgroup", "NAME", flags.cgroup, "Sample the tasks of this cgroup");
  options.flag("-i,--no-inherit", flags.no_inherit, "Leave out threads and children that are created later");
  options.option("-o,--output", "FILE", request.output,
                 "Write here (default perf.data), or - for standard output");
  options.option("-m,--mmap-pages", "SIZE", flags.pages, "Each CPU's buffer, in pages or as 4M");
  options.flag("-q,--quiet", flags.quiet, "Leave out the summary; losses are still reported");
  options.flag("--sample-cpu,-T,--timestamp,-N,--no-buildid-cache", flags.ignored,
               "Always so; accepted as in perf");
  options.command(request.command);
}

Result<sample::Settings> record_settings(const RecordFlags& flags) {
  sample::Settings settings{.inherit = !flags.no_inherit};
  if (flags.period && flags.frequency)
    return fail(ErrorKind::usage, "-c and -F exclude each other", "choose one");
  if (flags.period) {
    if (*flags.period < 1) return fail(ErrorKind::usage, format("-c is {}", *flags.period), "give 1 or more");
    settings.period = *flags.period;
  }
  if (flags.frequency) {
    settings.frequency = same_name(*flags.frequency, "max") ? images::most_samples_a_second()
                                                            : parse_unsigned(*flags.frequency);
    if (settings.frequency.value_or(0) == 0) {
      return fail(ErrorKind::usage, format("-F is '{}'", *flags.frequency), "give 1 or more, or max");
    }
  }
  settings.call_graph =
      PMUKIT_TRY(sample::parse_call_graph(flags.call_graph.value_or(flags.frame_pointers ? "fp" : "no")));
  if (flags.pages) settings.ring_pages = PMUKIT_TRY(sample::parse_ring_pages(*flags.pages));
  return settings;
}

Result<std::optional<Target>> record_scope(const RecordFlags& flags) {
  Target scope;
  scope.threads = PMUKIT_TRY(tasks::parse_ids(flags.threads, "-t"));
  scope.processes = PMUKIT_TRY(tasks::parse_ids(flags.processes, "-p"));
  if (flags.cpus) scope.cpus = PMUKIT_TRY(parse_cpu_list(*flags.cpus));
  if (flags.cpus && scope.cpus.empty())
    return fail(ErrorKind::usage, "-C has no CPU", "give a list such as 0-3,8");
  if (flags.cgroup && flags.cgroup->empty()) return fail(ErrorKind::usage, "-G has no cgroup", "name one");
  if (flags.cgroup) scope.cgroups = {*flags.cgroup};
  const bool on_cpus = flags.all_cpus || flags.cpus || flags.cgroup;
  if (on_cpus && scope.follows_tasks()) {
    return fail(ErrorKind::usage, "-p and -t don't go with -a, -C or -G", "sample either tasks or CPUs");
  }
  return on_cpus || scope.follows_tasks() ? std::optional(scope) : std::nullopt;
}

Result<int> run_record(cli::Arguments arguments) {
  cli::Options options("record", kRecordSummary, kRecordExamples);
  cli::CommonFlags common;
  RecordFlags flags;
  sample::Request request{.command_line = {"pmukit", "record"}};
  add_record_flags(options, flags, request);
  common.add_platform(options);
  common.add_dialect(options);
  if (!PMUKIT_TRY(options.parse(arguments))) return 0;
  request.command_line.insert(request.command_line.end(), arguments.begin(), arguments.end());
  request.dialect = PMUKIT_TRY(common.dialect());
  request.settings = PMUKIT_TRY(record_settings(flags));
  request.scope = PMUKIT_TRY(record_scope(flags));
  if (!request.scope && request.command.empty()) {
    return fail(ErrorKind::usage, "there is nothing to sample", "give a command, -p PID or -a");
  }
  if (request.output == "-" && isatty(STDOUT_FILENO) != 0) {
    return fail(ErrorKind::usage, "a recording is binary",
                "pipe it into `pmukit report -i -`, or name a file");
  }

  const Platform platform = PMUKIT_TRY(common.counting_platform());
  cli::CountingProcess process;
  const auto [status, summary] =
      PMUKIT_TRY(sample::record(kernel::live(), process.launcher(), platform, request, cli::say));
  if (!summary) return status;
  for (const std::string& warning : summary->warnings) cli::say(warning);
  if (!flags.quiet) {
    cli::say(format("wrote {} samples ({} lost, {:.2f} MB) to {}", summary->samples, summary->lost,
                    static_cast<double>(summary->bytes) / 1e6,
                    request.output == "-" ? "standard output" : request.output));
  }
  return status;
}

}  // namespace

extern const cli::Command record_command = {"record", kRecordSummary, run_record, cli::kExitOwnFailure};

}  // namespace pmukit::commands
