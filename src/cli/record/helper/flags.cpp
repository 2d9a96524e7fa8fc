#include "cli/record/helper/flags.hpp"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <memory>

#include "base/format.hpp"
#include "base/rank.hpp"
#include "base/text.hpp"
#include "cli/shared/counting/query_flags.hpp"
#include "events/machine/tasks.hpp"
#include "os/inspect/inspect.hpp"
#include "os/launch/control.hpp"
#include "profile/record/memory_events.hpp"

namespace pmukit::commands {
namespace {

constexpr std::string_view kRecordExamples = R"(
pmukit record -g -- ./a.out
pmukit record --wall -- ./a.out
pmukit record -g -F 999 -p 4711
pmukit record -e MEM_LOAD_RETIRED.L3_MISS:pp -- ./a.out
pmukit record -e page-faults -c 1 -g -- python3 app.py
pmukit record -a -g -z -- sleep 10
)";
constexpr std::string_view kMemExamples = R"(
pmukit mem record -- ./a.out
pmukit mem record --type load --ldlat 100 -g -- ./a.out
)";

/// The flags that need more work before they are part of a job.
struct RecordFlags {
  std::optional<std::string> frequency, call_graph, branch_filter, pages, user, clock, switch_output,
      synthesize;
  std::optional<std::int64_t> period, compression_level;
  std::vector<std::string> filters;
  bool whole_stacks = false;
  bool any_branch = false;
  bool compress = false;
  bool no_build_ids = false;
  bool no_cache = false;
  bool ignored = false;
  // Of `mem`.
  std::optional<std::string> accesses;
  std::optional<std::int64_t> least_latency;
};

void add_sampling_flags(cli::Options& options, RecordFlags& flags, record::Settings& settings, bool is_mem) {
  options.option("-F,--freq", "HZ", flags.frequency,
                 "Samples a second, or max (default 4000, or the table's period)");
  options.option("-c,--count", "N", flags.period, "Take a sample every N events");
  options.flag("-g", flags.whole_stacks, "Record whole stacks, with or without frame pointers");
  options.option("--call-graph", "KIND", flags.call_graph,
                 "fp[,DEPTH], dwarf, lbr; or dwarf,BYTES to store copies of stacks");
  options.flag("--phys-data", settings.physical_addresses, "Record the physical address of the data");
  options.option("-k,--clockid", "CLOCK", flags.clock, "Take times from this clock, such as monotonic");
  if (is_mem) {
    options.option("--type", "KIND,...", flags.accesses, "load, store or both (the default)");
    options.option("--ldlat", "CYCLES", flags.least_latency,
                   "Sample loads that take this long or more (default 30)");
    return;
  }
  options.option("--filter", "EXPRESSION", flags.filters,
                 "Keep the hits of the last -e's tracepoints that pass it");
  options.flag("--wall", settings.wall_clock, "Sample threads whether they run or wait, with their stacks");
  options.flag("-b,--branch-any", flags.any_branch, "Record the last taken branches with each sample");
  options.option("-j,--branch-filter", "KIND,...", flags.branch_filter,
                 "Record only these, such as any_call,u");
  options.flag("-d,--data", settings.data_addresses,
               "Record the address of the data, and where it came from");
  options.flag("-W,--weight", settings.weights, "Record each sample's weight, such as a load's latency");
}

void add_output_flags(cli::Options& options, RecordFlags& flags, RecordJob& job) {
  options.option("-u,--uid", "USER", flags.user, "Sample the processes of this user");
  options.flag("--per-thread", job.settings.per_thread,
               "Give each thread a buffer, and follow no new thread");
  options.option("-o,--output", "FILE", job.output,
                 "Write here (default perf.data), or - for standard output");
  options.flag("-z", flags.compress, "Compress with zstd");
  options.option("--compression-level", "N", flags.compression_level,
                 "The same, at a level from 1 (as -z) to 22");
  options.option("--switch-output", "WHEN", flags.switch_output,
                 "Start a new file at SIGUSR2; or with =100M or =30s, by size or time");
  options.option("-m,--mmap-pages", "SIZE", flags.pages, "Each CPU's buffer, in pages or as 4M");
  options.flag("-N,--no-buildid-cache", flags.no_cache, "Keep no copies of the sampled binaries");
  options.flag("-B,--no-buildid", flags.no_build_ids, "Record no build ids either");
  options.option("--synth", "WHAT", flags.synthesize,
                 "What to record of running tasks: all (default), mmap, task or no");
  options.flag("-q,--quiet", job.quiet, "Print only losses, and other notes on the samples");
  options.flag("--sample-cpu,-T,--timestamp,--no-bpf-event", flags.ignored, "Always so; accepted as in perf");
}

Result<void> set_synthesis(std::string_view text, record::Settings& settings) {
  settings.describe_mappings = settings.describe_tasks = false;
  for (const std::string_view word : split(text, ',')) {
    if (same_name(word, "all") || same_name(word, "mmap")) {
      settings.describe_mappings = settings.describe_tasks = true;
    } else if (same_name(word, "task")) {
      settings.describe_tasks = true;
    } else if (!same_name(word, "no") && !same_name(word, "cgroup")) {
      return fail(ErrorKind::usage, format("--synth has '{}'", word), "use all, mmap, task or no");
    }
  }
  return {};
}

Result<void> set_contents(const RecordFlags& flags, record::Settings& settings) {
  if (flags.whole_stacks) settings.call_graph = record::CallGraph::whole();
  if (flags.call_graph) settings.call_graph = PMUKIT_TRY(record::parse_call_graph(*flags.call_graph));
  if (flags.any_branch) settings.branches = PERF_SAMPLE_BRANCH_ANY;
  if (flags.branch_filter) settings.branches |= PMUKIT_TRY(record::parse_branch_filter(*flags.branch_filter));
  if (flags.pages) settings.ring_pages = PMUKIT_TRY(record::parse_ring_pages(*flags.pages));
  if (flags.clock) settings.clock = PMUKIT_TRY(record::parse_clock(*flags.clock));
  if (flags.synthesize) PMUKIT_TRY(set_synthesis(*flags.synthesize, settings));
  settings.build_ids = !flags.no_build_ids;
  if (settings.wall_clock && !settings.describe_mappings)
    return fail(ErrorKind::usage, "--wall needs the threads and mappings that --synth leaves out",
                "drop --synth");
  return {};
}

Result<void> set_wall_clock(const RecordFlags& flags, RecordJob& job) {
  record::Settings& settings = job.settings;
  const Query& query = job.query;
  const bool sees_part = query.target && (!query.target->cpus.empty() || !query.target->cgroups.empty());
  const Inherit inherit = query.target ? query.target->inherit : query.inherit;
  const std::pair<bool, const char*> conflicts[] = {
      {!query.events.empty(), "-e"},
      {settings.period.has_value(), "-c"},
      {flags.call_graph && settings.call_graph.method != record::CallGraph::whole().method,
       "that --call-graph"},
      {settings.branches != 0, "-b or -j"},
      {settings.data_addresses || settings.physical_addresses || settings.weights, "-d or -W"},
      {sees_part, "-C or -G, whose threads come and go unseen"},
      {settings.per_thread || inherit != Inherit::everything, "-i or --per-thread"},
  };
  for (const auto& [applies, flag] : conflicts) {
    if (applies) return fail(ErrorKind::usage, format("--wall doesn't go with {}", flag), "drop one");
  }
  settings.call_graph = record::CallGraph::whole();
  settings.default_frequency = record::kWallClockFrequency;
  settings.clock = settings.clock.value_or(CLOCK_MONOTONIC);
  return {};
}

/// Each --filter is of the last -e before it. `words` are the flags, without the command.
Result<std::vector<std::string>> filters_by_list(cli::Arguments words, const RecordFlags& flags,
                                                 std::size_t lists) {
  std::vector<std::string> by_list;
  std::size_t next = 0;
  for (const std::string_view word : words) {
    const std::string_view name = cut(word, '=').first;
    const std::size_t first_with_value = word.find_first_not_of("abdgiqzBNTW", 1);
    const bool is_short_e =
        word.starts_with('-') && first_with_value < word.size() && word[first_with_value] == 'e';
    if (name == "--event" || is_short_e) by_list.emplace_back();
    if (name != "--filter" || by_list.empty() || next == flags.filters.size()) continue;
    std::string& filter = by_list.back();
    filter = filter.empty() ? flags.filters[next] : format("({}) && ({})", filter, flags.filters[next]);
    ++next;
  }
  if (next == flags.filters.size() && by_list.size() == lists) return by_list;
  return fail(ErrorKind::usage, "--filter comes before any -e", "put it after the -e of its tracepoints");
}

/// This program is static, so it knows only the users of /etc/passwd.
Result<std::uint32_t> user_named(const std::string& name) {
  if (const auto number = parse_unsigned(name, 10); number && *number < UINT32_MAX) return *number;
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen("/etc/passwd", "re"), std::fclose);
  while (const passwd* user = file ? fgetpwent(file.get()) : nullptr) {
    if (name == user->pw_name) return user->pw_uid;
  }
  return fail(ErrorKind::bad_input, format("/etc/passwd has no user '{}'", name),
              "give the number that `id -u` prints");
}

Result<void> target_user(const std::string& name, Query& query) {
  if (query.target) return fail(ErrorKind::usage, "-u doesn't go with -p, -t, -a, -C or -G", "choose one");
  const std::uint32_t user = PMUKIT_TRY(user_named(name));
  PMUKIT_TRY(tasks::check_proc());
  Target& target = query.target.emplace(Target{.inherit = query.inherit});
  for (const int process : PMUKIT_TRY(tasks::all_processes())) {
    if (process != getpid() && inspect::owner_of(process) == user) target.processes.push_back(process);
  }
  if (!target.processes.empty()) return {};
  return fail(ErrorKind::bad_input, format("the user {} has no process", name), "use -a to catch later ones");
}

Result<SwitchOutput> parse_switch_output(std::string_view text) {
  SwitchOutput when;
  for (const std::string_view word : split(text, ',')) {
    const std::uint64_t number = parse_unsigned(word.substr(0, word.size() - 1), 10).value_or(0);
    const bool has_number = number != 0 && number <= UINT32_MAX;
    const std::size_t size_unit = std::string_view("BKMG").find(word.back());
    const std::size_t time_unit = std::string_view("smhd").find(word.back());
    constexpr std::uint64_t kSeconds[] = {1, 60, 3600, 86400};
    if (word == "signal") {
      when.on_signal = true;
    } else if (has_number && size_unit != std::string_view::npos) {
      when.bytes = number << (10 * size_unit);
    } else if (has_number && time_unit != std::string_view::npos &&
               number * kSeconds[time_unit] <= UINT32_MAX) {
      when.period = std::chrono::seconds(number * kSeconds[time_unit]);
    } else {
      when = {};
      break;
    }
  }
  if (when.is_on()) return when;
  return fail(ErrorKind::usage, format("--switch-output is '{}'", text),
              "give signal, a size with B, K, M or G, or a time with s, m, h or d");
}

Result<void> choose_memory_events(const RecordFlags& flags, RecordJob& job) {
  job.settings.data_addresses = job.settings.weights = true;
  if (!job.query.events.empty()) return {};
  record::MemoryAccesses accesses{.loads = !flags.accesses, .stores = !flags.accesses};
  const std::string kinds = flags.accesses.value_or("");
  for (const std::string_view kind : split(kinds, ',')) {
    if (kind != "load" && kind != "store")
      return fail(ErrorKind::usage, format("--type has '{}'", kind), "use load or store");
    (kind == "load" ? accesses.loads : accesses.stores) = true;
  }
  if (flags.least_latency.value_or(1) < 1)
    return fail(ErrorKind::usage, "--ldlat is under 1", "give 3 or more");
  if (flags.least_latency) accesses.least_latency = static_cast<std::uint64_t>(*flags.least_latency);
  job.query.events = PMUKIT_TRY(record::memory_events(*job.platform, accesses));
  job.query.dialect = "perf";
  return {};
}

Result<void> set_output(const RecordFlags& flags, RecordJob& job) {
  constexpr std::int64_t kHighestLevel = 22;
  const std::int64_t level = flags.compression_level.value_or(flags.compress ? 1 : 0);
  if (level < 0 || level > kHighestLevel)
    return fail(ErrorKind::usage, format("--compression-level is {}", level), "give 1 to 22");
  job.compression_level = static_cast<int>(level);
  if (flags.switch_output) job.switch_output = PMUKIT_TRY(parse_switch_output(*flags.switch_output));
  job.output = own_output_name(job.output);
  job.keep_binaries = !flags.no_cache && !flags.no_build_ids;
  return {};
}

}  // namespace

Result<std::optional<RecordJob>> parse_record_flags(cli::Arguments arguments) {
  const bool is_mem = !arguments.empty() && arguments[0] == std::string_view("--mem");
  if (is_mem) arguments = arguments.subspan(1);
  cli::Options options(
      is_mem ? "mem" : "record",
      is_mem ? "Sample loads and stores, with their addresses and latencies; `mem report` shows them"
             : "Sample events into a perf.data file",
      is_mem ? kMemExamples : kRecordExamples);
  cli::CommonFlags common;
  cli::QueryFlags query_flags;
  RecordFlags flags;
  RecordJob job;
  cli::ScheduleFlags schedule_flags;
  query_flags.add_events(options);
  add_sampling_flags(options, flags, job.settings, is_mem);
  query_flags.add_levels(options);
  query_flags.add_tasks(options);
  query_flags.add_all_cpus(options);
  query_flags.add_cpus(options);
  query_flags.add_cgroups(options, false);
  schedule_flags.add_window(options);
  add_output_flags(options, flags, job);
  query_flags.add_strict(options);
  query_flags.add_command(options);
  common.add_platform(options);
  common.add_dialect(options);

  // As in perf, these take a value only after `=`.
  std::vector<const char*> words(arguments.begin(), arguments.end());
  for (const char*& word : words) {
    if (word == std::string_view("--switch-output")) word = "--switch-output=signal";
    if (word == std::string_view("--compression-level")) word = "-z";
  }
  // perf's `mem -t load` has the letter that otherwise names threads.
  for (std::size_t i = 1; is_mem && i < words.size(); ++i) {
    const std::string_view value = words[i];
    if (words[i - 1] == std::string_view("-t") && !value.empty() && !is_digit(value[0]))
      words[i - 1] = "--type";
  }
  if (!PMUKIT_TRY(options.parse(words))) return std::nullopt;
  job.query = PMUKIT_TRY(query_flags.query(common));
  const Schedule schedule = PMUKIT_TRY(schedule_flags.schedule());
  job.delay = schedule.delay;
  job.control = schedule.control;
  job.start_disabled = schedule.start_disabled;
  job.wait_all = schedule.wait_all;
  Query& query = job.query;
  const std::size_t flag_count = arguments.size() - query.command.size();
  query.command.assign(arguments.begin() + static_cast<std::ptrdiff_t>(flag_count), arguments.end());
  job.command_line = {"pmukit", is_mem ? "mem" : "record"};
  job.command_line.insert(job.command_line.end(), arguments.begin(), arguments.end());

  if (flags.user) PMUKIT_TRY(target_user(*flags.user, query));
  if (!query.target && query.command.empty())
    return fail(ErrorKind::usage, "there is nothing to sample", "give a command, -p PID or -a");
  if (job.start_disabled && job.control.empty() && query.command.empty())
    return fail(launch::Control::nobody_can_enable());
  if (query.target && std::ranges::count(query.target->cgroups, "") != 0)
    return fail(ErrorKind::usage, "-G has no cgroup", "name one");
  if (job.settings.per_thread && query.counts_cpus())
    return fail(ErrorKind::usage, "--per-thread doesn't go with -a, -C or -G", "sample either tasks or CPUs");
  PMUKIT_TRY(record::choose_rate(job.settings, flags.frequency, flags.period));
  PMUKIT_TRY(set_contents(flags, job.settings));
  PMUKIT_TRY(set_output(flags, job));
  if (!flags.filters.empty())
    job.settings.filters =
        PMUKIT_TRY(filters_by_list(arguments.first(flag_count), flags, query.events.size()));
  if (job.settings.wall_clock) PMUKIT_TRY(set_wall_clock(flags, job));
  job.settings.start_on_exec = job.delay.count() == 0 && !job.start_disabled;
  job.platform = PMUKIT_TRY(common.counting_platform());
  if (is_mem) PMUKIT_TRY(choose_memory_events(flags, job));
  return job;
}

}  // namespace pmukit::commands
