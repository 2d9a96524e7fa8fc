#include "flags.hpp"

#include <algorithm>
#include <array>
#include <climits>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/encode/encode.hpp"
#include "events/machine/tasks.hpp"

namespace pmukit::commands {
namespace {

constexpr std::string_view kExamples = R"(
pmukit stat -- gzip -k FILE
pmukit stat -e cycles,instructions,branch-misses -r 10 -- ./a.out
pmukit stat -M ipc -p 4711 -I 1000
pmukit stat --topdown --td-level 2 -- make
pmukit stat --exact -ddd -- ./a.out
pmukit stat -a --per-socket -M memory_bandwidth --format json -- sleep 5
)";

struct PerFlag {
  std::string_view names;
  count::Per per;
  std::string_view help;
};
constexpr std::array kPerFlags = {
    PerFlag{"-A,--no-aggr", count::Per::cpu, "Report each CPU"},
    PerFlag{"--per-core", count::Per::core, "Report each core"},
    PerFlag{"--per-die", count::Per::die, "Report each die"},
    PerFlag{"--per-socket", count::Per::socket, "Report each socket"},
    PerFlag{"--per-node", count::Per::node, "Report each NUMA node"},
    PerFlag{"--per-thread", count::Per::thread, "Report each thread, with -p, -t or -a"},
};

Failure misuse(std::string cause, std::string remedy = "see `pmukit stat --help`") {
  return fail(ErrorKind::usage, std::move(cause), std::move(remedy));
}

Result<std::int64_t> in_range(std::int64_t value, std::string_view flag, std::int64_t least,
                              std::int64_t most) {
  if (value >= least && value <= most) return value;
  return misuse(format("{} is {}", flag, value), format("give a number from {} to {}", least, most));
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

class FlagReader {
 public:
  Result<std::optional<StatInvocation>> read(cli::Arguments arguments) && {
    cli::Options options("stat", kStatSummary, kExamples);
    declare_subjects(options);
    declare_scope(options);
    declare_timing(options);
    declare_output(options);
    out_.common.add_platform(options);
    out_.common.add_dialect(options);
    options.command(request_.command);
    if (!PMUKIT_TRY(options.parse(arguments))) return std::nullopt;
    PMUKIT_TRY(take_subjects());
    PMUKIT_TRY(take_timing());
    PMUKIT_TRY(take_scope());
    PMUKIT_TRY(take_aggregation());
    PMUKIT_TRY(take_output());
    return std::move(out_);
  }

 private:
  void declare_subjects(cli::Options& options) {
    options.option("-e,--event", "SPEC,...", request_.events, "Events to count; see `pmukit list`");
    options.option("-M,--metrics", "LIST", request_.metrics, "Metrics, groups, NAME=FORMULA or FILE.toml");
    options.flag("--topdown", request_.topdown_level, "The top-down tree, with its bottleneck marked");
    options.option("--td-level", "N", topdown_level_, "The tree's depth (default 1)");
    options.flag("-d,--detailed", request_.detail, "Add cache events; -dd and -ddd add more");
    options.flag("--all-user", all_user_, "Count user mode only");
    options.flag("--all-kernel", all_kernel_, "Count kernel mode only");
    options.flag("--exact", request_.exact, "Rerun the command for each group instead of multiplexing");
    options.flag("--strict", request_.strict, "Exit 125 at once if any event can't be counted");
  }

  void declare_scope(cli::Options& options) {
    options.option("-p,--pid", "PID,...", processes_, "Count these processes, with all their threads");
    options.option("-t,--tid", "TID,...", threads_, "Count these threads");
    options.flag("-a,--all-cpus", all_cpus_, "Count everything on every CPU");
    options.option("-C,--cpus", "LIST", cpus_, "Count everything on these CPUs, such as 0-3,8");
    options.option("-G,--cgroup", "NAME,...", cgroups_, "Count in this cgroup; or in one for each event");
    options.option("--for-each-cgroup", "NAME,...", each_cgroup_, "Count every event in each cgroup");
    options.flag("-i,--no-inherit", no_inherit_, "Leave out threads and children that are created later");
    for (std::size_t i = 0; i < kPerFlags.size(); ++i)
      options.flag(kPerFlags[i].names, per_[i], kPerFlags[i].help);
    options.flag("--no-merge", no_merge_, "Report each uncore box and each core type");
  }

  void declare_timing(cli::Options& options) {
    options.option("-I,--interval-print", "MS", interval_, "Report at this interval");
    options.option("--interval-count", "N", interval_count_, "Stop after this many intervals");
    options.flag("--summary", request_.summary, "Report the totals after the intervals");
    options.option("-D,--delay", "MS", delay_, "Start counting after this time");
    options.option("--timeout", "MS", timeout_, "Stop after this time, and send the command SIGTERM");
    options.option("-r,--repeat", "N", repeats_, "Report the mean and spread of N runs; 0 for no end");
    options.option("--pre", "SCRIPT", request_.before_each, "Run this before each run, uncounted");
    options.option("--post", "SCRIPT", request_.after_each, "Run this after each run, uncounted");
  }

  void declare_output(cli::Options& options) {
    out_.common.add_format(options);
    options.option("-x,--field-separator", "SEP", separator_, "Use perf's layout of separated fields");
    options.flag("-j,--json-output", perf_json_, "Use perf's JSON layout");
    options.option("-o,--output", "FILE", out_.output, "Write here instead of to standard error");
    options.flag("--append", out_.append, "Add to the end of FILE");
    options.option("--log-fd", "N", descriptor_, "Write to this descriptor");
    options.flag("--metric-only", out_.style.metrics_only, "Leave out events where there are metrics");
    options.flag("--no-scale", no_scale_, "Don't scale multiplexed counts up to the whole time");
    options.flag("-B,--big-num", big_numbers_, "Group the table's digits, as is the default");
    options.flag("--no-big-num", out_.style.plain_numbers, "Don't group the table's digits");
    options.flag("-v,--verbose", out_.style.verbose, "Show the events under the top-down tree too");
  }

  Result<void> take_subjects() {
    constexpr int kDeepest = 9;
    if (topdown_level_ || request_.topdown_level != 0) {
      const std::int64_t level = topdown_level_.value_or(request_.topdown_level);
      request_.topdown_level =
          static_cast<int>(PMUKIT_TRY(in_range(level, "the top-down level", 1, kDeepest)));
    }
    if (all_user_ && all_kernel_) return misuse("--all-user and --all-kernel exclude each other");
    if (all_user_) request_.levels = stat::Levels::user;
    if (all_kernel_) request_.levels = stat::Levels::kernel;
    request_.dialect = PMUKIT_TRY(out_.common.dialect());
    if (no_scale_ && (!request_.metrics.empty() || request_.topdown_level != 0)) {
      return misuse("metrics need scaled counts", "drop --no-scale, or use --exact");
    }
    request_.inherit = !no_inherit_;
    request_.merge = !no_merge_;
    request_.scale = !no_scale_;
    return {};
  }

  Result<void> take_timing() {
    request_.interval = PMUKIT_TRY(milliseconds(interval_, "-I", 1));
    request_.timeout = PMUKIT_TRY(milliseconds(timeout_, "--timeout", 1));
    request_.delay = PMUKIT_TRY(milliseconds(delay_, "-D", 0)).value_or(std::chrono::nanoseconds());
    request_.repeats =
        static_cast<std::uint64_t>(PMUKIT_TRY(in_range(repeats_.value_or(1), "-r", 0, INT_MAX)));
    if (interval_count_) {
      if (!interval_) return misuse("--interval-count needs -I");
      request_.interval_count = PMUKIT_TRY(in_range(*interval_count_, "--interval-count", 1, INT64_MAX));
    }
    if (request_.repeats == 1 && !request_.exact) return {};
    const std::string_view flag = request_.exact ? "--exact" : "-r";
    if (request_.command.empty()) return misuse(format("{} needs a command to run again", flag));
    if (interval_) return misuse(format("{} joins several runs, so it has no intervals", flag), "drop -I");
    return {};
  }

  Result<void> take_scope() {
    count::Scope scope = PMUKIT_TRY(count::scope_of_tasks(threads_, processes_));
    if (const std::string& model = out_.common.platform_options().cpu;
        !model.empty() && parse_cpu_list(model))
      return misuse("--cpu names a CPU model", format("to count on CPU {0}, give -C {0}", model));
    if (cpus_) scope.cpus = PMUKIT_TRY(parse_cpu_list(*cpus_));
    if (cpus_ && scope.cpus.empty()) return misuse("-C has no CPU", "give a list such as 0-3,8");
    PMUKIT_TRY(take_cgroups(scope));

    const bool on_cpus = all_cpus_ || cpus_ || !scope.cgroups.empty();
    if (on_cpus && scope.follows_tasks())
      return misuse("-p and -t can't go with -a, -C or -G", "choose one kind");
    if (!on_cpus && !scope.follows_tasks()) {
      if (!request_.command.empty()) return {};
      if (!interval_ && !timeout_) {
        return misuse("there is nothing to count", "name a command, or give -p, -t, -a, -C or -G");
      }
    }
    request_.scope = std::move(scope);
    return {};
  }

  Result<void> take_cgroups(count::Scope& scope) {
    if (!cgroups_.empty() && !each_cgroup_.empty())
      return misuse("-G and --for-each-cgroup exclude each other");
    scope.cgroups = cgroup_names(cgroups_.empty() ? each_cgroup_ : cgroups_);
    std::size_t specs = 0;
    for (const std::string& list : request_.events) specs += split_specs(list, request_.dialect).size();
    // As in perf, several names go with the events in order.
    request_.cgroup_per_event = !cgroups_.empty() && scope.cgroups.size() > 1 && specs > 1;
    if (!request_.cgroup_per_event) return {};
    if (scope.cgroups.size() > specs || !request_.metrics.empty() || request_.topdown_level != 0) {
      return misuse("the cgroups of -G don't go one for one with the events",
                    "use --for-each-cgroup to count everything in each");
    }
    scope.cgroups.emplace_back();
    return {};
  }

  Result<void> take_aggregation() {
    if (std::ranges::count(per_, true) > 1) return misuse("-A and the --per flags exclude each other");
    const auto* chosen = std::ranges::find(per_, true);
    if (chosen == per_.end()) return {};
    const PerFlag& flag = kPerFlags[static_cast<std::size_t>(chosen - per_.begin())];
    request_.per = flag.per;
    std::optional<count::Scope>& scope = request_.scope;
    if (flag.per != count::Per::thread) {
      if (scope && !scope->follows_tasks()) return {};
      return misuse(format("{} needs counters on CPUs", cut(flag.names, ',').first), "add -a or -C");
    }
    if (!scope || !scope->cpus.empty() || !scope->cgroups.empty()) {
      return misuse("--per-thread needs threads that exist already", "use it with -p, -t or -a");
    }
    if (scope->follows_tasks()) return {};
    scope->processes = PMUKIT_TRY(tasks::all_processes());
    out_.style.hide_idle = true;
    return {};
  }

  Result<void> take_output() {
    StatStyle& style = out_.style;
    style.format = PMUKIT_TRY(out_.common.format());
    if ((separator_ ? 1 : 0) + (perf_json_ ? 1 : 0) + (style.format != cli::Format::table ? 1 : 0) > 1) {
      return misuse("-x, -j and --format exclude each other");
    }
    if (separator_ == "") return misuse("-x has no separator", "give one, as in -x,");
    style.separator = separator_ == "\\t" ? "\t" : separator_.value_or("");
    style.perf_json = perf_json_;
    request_.clocks_in_milliseconds = style.format == cli::Format::table;  // perf's layouts included.
    if (descriptor_ && !out_.output.empty()) return misuse("-o and --log-fd exclude each other");
    if (descriptor_)
      out_.descriptor = static_cast<int>(PMUKIT_TRY(in_range(*descriptor_, "--log-fd", 0, INT_MAX)));
    return {};
  }

  StatInvocation out_;
  stat::Request& request_ = out_.request;
  std::vector<std::string> processes_, threads_, cgroups_, each_cgroup_;
  std::optional<std::string> cpus_, separator_;
  std::optional<std::int64_t> topdown_level_, interval_, interval_count_, delay_, timeout_, repeats_,
      descriptor_;
  std::array<bool, kPerFlags.size()> per_{};
  bool all_user_ = false, all_kernel_ = false, all_cpus_ = false, no_inherit_ = false;
  bool no_merge_ = false, no_scale_ = false, perf_json_ = false, big_numbers_ = false;
};

}  // namespace

Result<std::optional<StatInvocation>> parse_stat_flags(cli::Arguments arguments) {
  return FlagReader().read(arguments);
}

}  // namespace pmukit::commands
