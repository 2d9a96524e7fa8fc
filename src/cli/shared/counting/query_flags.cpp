#include "cli/shared/counting/query_flags.hpp"

#include <algorithm>
#include <climits>

#include "base/format.hpp"
#include "base/text.hpp"
#include "count/attach.hpp"
#include "events/machine/tasks.hpp"
#include "events/spec/list.hpp"

namespace pmukit::cli {
namespace {

/// Intel's tree, which is the deepest.
constexpr int kDeepestLevel = 6;

Failure misuse(std::string cause, std::string remedy) {
  return fail(ErrorKind::usage, std::move(cause), std::move(remedy));
}

Result<std::optional<std::chrono::nanoseconds>> milliseconds(std::optional<std::int64_t> value,
                                                             std::string_view flag, std::int64_t least) {
  constexpr std::int64_t kTenYears = 315'360'000'000;
  if (!value) return std::nullopt;
  return std::chrono::milliseconds(PMUKIT_TRY(in_range(*value, flag, least, kTenYears)));
}

/// Unlike `split`, keeps empty names, which stand for no cgroup.
std::vector<std::string> cgroup_names(const std::vector<std::string>& lists) {
  std::vector<std::string> names;
  for (std::string_view list : lists) {
    for (auto more = std::ranges::count(list, ','); more >= 0; --more) {
      names.emplace_back(cut(list, ',').first);
      list = cut(list, ',').second;
    }
  }
  return names;
}

}  // namespace

std::string_view name_of(Aggregation aggregation) {
  const auto* found = std::ranges::find(kAggregationNames, aggregation, &AggregationName::aggregation);
  return found != kAggregationNames.end() ? found->name : "";
}

std::string label_of(const Aggregate& at, Aggregation aggregation) {
  switch (aggregation) {
    case Aggregation::cpu:
      return format("CPU{}", at.cpu);
    case Aggregation::core:
      return format("S{}-D{}-C{}", at.socket, at.die, at.core);
    case Aggregation::cluster:
      return format("S{}-D{}-CLS{}", at.socket, at.die, at.cluster);
    case Aggregation::cache:
      return format("S{}-D{}-L3-ID{}", at.socket, at.die, at.cache);
    case Aggregation::die:
      return format("S{}-D{}", at.socket, at.die);
    case Aggregation::socket:
      return format("S{}", at.socket);
    case Aggregation::node:
      return format("N{}", at.node);
    case Aggregation::thread:
      return at.thread < 0 ? "system" : format("{}-{}", at.comm, at.thread);
    case Aggregation::all:
      break;
  }
  return {};
}

Result<std::int64_t> in_range(std::int64_t value, std::string_view flag, std::int64_t least,
                              std::int64_t most) {
  if (value >= least && value <= most) return value;
  return misuse(format("{} is {}", flag, value), format("give a number from {} to {}", least, most));
}

void QueryFlags::add_events(Options& options) {
  options.option("-e,--event", "SPEC,...", query_.events,
                 "Events; {braces} keep a group together. See `pmukit list`");
}

void QueryFlags::add_metrics(Options& options) {
  options.option("-M,--metrics", "LIST", query_.metrics, "Metrics, groups, NAME=FORMULA or FILE.toml");
}

void QueryFlags::add_topdown(Options& options) {
  options.flag("--topdown", query_.topdown_level, "The top-down tree, with its bottleneck marked");
  options.option("--td-level", "N", topdown_level_, "The tree's depth, from 1 (default) to 6");
}

void QueryFlags::add_detail(Options& options) {
  options.flag("-d,--detailed", query_.detail, "Add cache events; -dd and -ddd add more");
}

void QueryFlags::add_levels(Options& options) {
  options.flag("--all-user", all_user_, "User mode only");
  options.flag("--all-kernel", all_kernel_, "Kernel mode only");
}

void QueryFlags::add_strict(Options& options) {
  options.flag("--strict", query_.strict,
               "Exit 125 if any event can't be counted, or any of the work is missed");
}

void QueryFlags::add_simulate(Options& options) {
  options.flag("--simulate", query_.simulate,
               "Needs no PMU: instructions, branches and misses from Cachegrind");
}

void QueryFlags::add_bpf_counters(Options& options) {
  options.flag("--bpf-counters", bpf_counters_, "Count cgroups with BPF, or fail");
  options.flag("--no-bpf-counters", no_bpf_counters_,
               "Count cgroups with a descriptor for each cgroup, event and CPU");
}

void QueryFlags::add_tasks(Options& options) {
  options.option("-p,--pid", "PID,...", processes_, "These processes, with all their threads");
  options.flag("--tree", tree_, "With -p: also the descendants that they have already");
  options.option("-t,--tid", "TID,...", threads_, "These threads");
  options.flag("-i,--no-inherit", no_inherit_, "Leave out threads and children that are created later");
}

void QueryFlags::add_all_cpus(Options& options) {
  options.flag("-a,--all-cpus", all_cpus_, "Everything on every CPU");
}

void QueryFlags::add_cpus(Options& options) {
  options.option("-C,--cpus", "LIST", cpus_, "Everything on these CPUs, such as 0-3,8");
}

void QueryFlags::add_cgroups(Options& options, bool per_event) {
  if (per_event) options.option("-G,--cgroup", "NAME,...", cgroups_, "This cgroup; or one for each event");
  options.option(per_event ? "--for-each-cgroup" : "-G,--cgroup", "NAME,...", each_cgroup_,
                 "Every event in each of these cgroups");
}

void QueryFlags::add_aggregation(Options& options, bool of_threads) {
  for (std::size_t i = 0; i < per_.size(); ++i) {
    const AggregationName& each = kAggregationNames[i];
    if (of_threads || each.aggregation != Aggregation::thread)
      options.flag(each.flags, per_[i], format("Report each {}", each.name));
  }
  if (of_threads) options.flag("--no-merge", no_merge_, "Report each uncore box and each core type");
}

Result<void> QueryFlags::take_cgroups(Target& target, Dialect dialect) const {
  if (!cgroups_.empty() && !each_cgroup_.empty())
    return misuse("-G and --for-each-cgroup exclude each other", "keep one");
  target.cgroups = cgroup_names(cgroups_.empty() ? each_cgroup_ : cgroups_);
  if (cgroups_.empty() || target.cgroups.size() == 1) return {};

  // As in perf, several names go with the events in order.
  std::size_t specs = 0;
  for (const std::string& list : query_.events) specs += split_specs(list, dialect).size();
  if (specs <= 1) return {};
  if (target.cgroups.size() > specs || !query_.metrics.empty() || query_.topdown_level != 0 ||
      topdown_level_) {
    return misuse("the cgroups of -G don't go one for one with the events",
                  "use --for-each-cgroup to count everything in each");
  }
  target.cgroup_per_event = true;
  target.cgroups.emplace_back();
  return {};
}

Result<std::optional<Target>> QueryFlags::target(const CommonFlags& common) const {
  Target target{.tree = tree_, .inherit = no_inherit_ ? Inherit::nothing : Inherit::everything};
  target.threads = PMUKIT_TRY(tasks::parse_ids(threads_, "-t"));
  target.processes = PMUKIT_TRY(tasks::parse_ids(processes_, "-p"));
  for (const int thread : target.threads) PMUKIT_TRY(count::threads_in({.threads = {thread}}));
  for (const int process : target.processes) PMUKIT_TRY(count::threads_in({.processes = {process}}));
  if (tree_ && target.processes.empty())
    return misuse("--tree needs -p", "a command's descendants are always taken");

  if (const std::string& model = common.platform_options().cpu; !model.empty() && parse_cpu_list(model))
    return misuse("--cpu names a CPU model", format("for CPU {0}, give -C {0}", model));
  if (cpus_) target.cpus = PMUKIT_TRY(parse_cpu_list(*cpus_));
  if (cpus_ && target.cpus.empty()) return misuse("-C has no CPU", "give a list such as 0-3,8");
  PMUKIT_TRY(take_cgroups(target, PMUKIT_TRY(common.dialect())));

  const bool on_cpus = all_cpus_ || cpus_ || !target.cgroups.empty();
  if (on_cpus && target.follows_tasks())
    return misuse("-p and -t can't go with -a, -C or -G", "choose one kind");
  return on_cpus || target.follows_tasks() ? std::optional(std::move(target)) : std::nullopt;
}

Result<void> QueryFlags::take_aggregation(Query& query) const {
  if (std::ranges::count(per_, true) > 1)
    return misuse("-A and the --per flags exclude each other", "keep one");
  const auto* chosen = std::ranges::find(per_, true);
  if (chosen == per_.end()) return {};
  const AggregationName& flag = kAggregationNames[static_cast<std::size_t>(chosen - per_.begin())];
  query.aggregation = flag.aggregation;
  if (flag.aggregation != Aggregation::thread) {
    if (query.counts_cpus()) return {};
    return misuse(format("{} needs counters on CPUs", cut(flag.flags, ',').first), "add -a or -C");
  }
  std::optional<Target>& target = query.target;
  if (!target || !target->cpus.empty() || !target->cgroups.empty())
    return misuse("--per-thread needs threads that exist already", "use it with -p, -t or -a");
  target->every_thread = !target->follows_tasks();
  return {};
}

Result<Query> QueryFlags::query(const CommonFlags& common, bool system_by_default) const {
  Query query = query_;
  query.dialect = to_string(PMUKIT_TRY(common.dialect()));
  if (topdown_level_ || query.topdown_level != 0) {
    query.topdown_level = static_cast<int>(
        PMUKIT_TRY(in_range(topdown_level_.value_or(query.topdown_level), "--td-level", 1, kDeepestLevel)));
  }
  if (all_user_ && all_kernel_) return misuse("--all-user and --all-kernel exclude each other", "keep one");
  if (all_user_ || all_kernel_) query.levels = all_user_ ? Levels::user : Levels::kernel;
  if (no_inherit_) query.inherit = Inherit::nothing;
  query.merge = !no_merge_;
  if (bpf_counters_ && no_bpf_counters_)
    return misuse("--bpf-counters and --no-bpf-counters exclude each other", "keep one");
  if (bpf_counters_ || no_bpf_counters_)
    query.bpf_counters = bpf_counters_ ? BpfCounters::always : BpfCounters::never;
  query.target = PMUKIT_TRY(target(common));
  if (system_by_default && !query.target && query.command.empty()) query.target.emplace();
  PMUKIT_TRY(take_aggregation(query));
  return query;
}

void ScheduleFlags::add_intervals(Options& options) {
  options.option("-I,--interval-print,--interval", "MS", interval_, "Report at this interval");
  options.option("--interval-count", "N", interval_count_, "Stop after this many intervals");
}

void ScheduleFlags::add_window(Options& options) {
  options.option("-D,--delay", "MS", delay_,
                 "Start after this time; with -1, when --control or the command says so");
  options.option("--control", "fifo:CTL[,ACK]", schedule_.control,
                 "Take enable and disable from here; or fd:CTL[,ACK]");
  options.flag("--wait-all", schedule_.wait_all, "Go on until everything that the command started has ended");
}

void ScheduleFlags::add_timeout(Options& options) {
  options.option("--timeout", "MS", timeout_, "Stop after this time, and send the command SIGTERM");
}

void ScheduleFlags::add_reruns(Options& options) {
  options.option("-r,--repeat", "N", repeats_, "Report the mean and spread of N runs; 0 for no end");
  options.flag("--exact", schedule_.exact, "Rerun the command for each group instead of multiplexing");
  options.flag("--ignore-failure", schedule_.ignore_failure, "Go on after a run whose status isn't 0");
  options.option("--pre", "SCRIPT", schedule_.before_each, "Run this before each run, uncounted");
  options.option("--post", "SCRIPT", schedule_.after_each, "Run this after each run, uncounted");
}

Result<Schedule> ScheduleFlags::schedule() const {
  Schedule schedule = schedule_;
  schedule.interval = PMUKIT_TRY(milliseconds(interval_, "-I", 1));
  schedule.timeout = PMUKIT_TRY(milliseconds(timeout_, "--timeout", 1));
  schedule.start_disabled = delay_ == -1;
  if (!schedule.start_disabled)
    schedule.delay = PMUKIT_TRY(milliseconds(delay_, "-D", -1)).value_or(std::chrono::nanoseconds());
  schedule.repeats = static_cast<std::uint64_t>(PMUKIT_TRY(in_range(repeats_.value_or(1), "-r", 0, INT_MAX)));
  if (interval_count_)
    schedule.interval_count = PMUKIT_TRY(in_range(*interval_count_, "--interval-count", 1, INT64_MAX));
  return schedule;
}

}  // namespace pmukit::cli
