#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "cli/shared/counting/query_flags.hpp"
#include "count/resolved.hpp"
#include "show.hpp"

namespace pmukit::commands {
namespace {

constexpr std::string_view kSummary = "Show the groups and counters that events and metrics would get";
constexpr std::string_view kExamples = R"(
pmukit plan --cpu haswell -e cycles,L1D_PEND_MISS.PENDING,CYCLE_ACTIVITY.STALLS_L1D_PENDING
pmukit plan --cpu skylake -M ipc,tma_memory_bound --watchdog on
pmukit plan --cpu sapphirerapids --topdown --td-level 2 --format json
pmukit plan --cpu knc -e CPU_CLK_UNHALTED,L2_READ_MISS:u --registers)";

constexpr std::int64_t kMostGeneralCounters = 32;

struct PlanFlags {
  cli::CommonFlags common;
  cli::QueryFlags query;
  std::optional<std::string> watchdog;
  std::optional<std::string> smt;
  std::optional<std::int64_t> counters;
  bool registers = false;

  void add_to(cli::Options& options) {
    query.add_events(options);
    query.add_metrics(options);
    query.add_topdown(options);
    query.add_detail(options);
    query.add_levels(options);
    query.add_all_cpus(options);
    query.add_cpus(options);
    options.option("--watchdog", "on|off", watchdog,
                   "Whether the NMI watchdog holds a counter; default: as on the machine");
    options.option("--smt", "on|off", smt, "Whether cores run several threads; default: as on the machine");
    options.option("--counters", "N", counters,
                   "The core's general counters, if not the model's usual number");
    options.flag("--registers", registers, "Show how to program an x86 core's registers, without a kernel");
    common.add_platform(options);
    common.add_dialect(options);
    common.add_format(options);
  }
};

Result<std::optional<bool>> read_switch(std::string_view flag, const std::optional<std::string>& text) {
  if (!text) return std::optional<bool>();
  if (same_name(*text, "on") || same_name(*text, "off")) return std::optional(same_name(*text, "on"));
  return fail(ErrorKind::usage, format("{} is '{}'", flag, *text), "say on or off");
}

Result<plan::Options> planning_options(const PlanFlags& flags) {
  if (flags.counters) PMUKIT_TRY(cli::in_range(*flags.counters, "--counters", 1, kMostGeneralCounters));
  plan::Options options{.obey_tables = flags.registers};
  options.watchdog = PMUKIT_TRY(read_switch("--watchdog", flags.watchdog));
  options.smt = PMUKIT_TRY(read_switch("--smt", flags.smt));
  if (flags.counters) options.counters = static_cast<unsigned>(*flags.counters);
  if (flags.registers && !options.watchdog) options.watchdog = false;
  return options;
}

/// Says, once each, what is in the request and not in the output. Returns the exit status.
int report_left_out(const count::Resolved& resolved, bool registers) {
  int status = 0;
  std::set<std::string> said;
  const auto say_once = [&](const std::string& text) {
    if (said.insert(text).second) cli::say(text);
    status = cli::kExitFindings;
  };
  for (const count::Output& output : resolved.outputs) {
    if (!output.failure) continue;
    say_once(output.metric
                 ? format("{} can't be computed: {}", output.subject.name, output.failure->message())
                 : fail_at(output.subject.name, *output.failure).value().message());
  }
  const plan::Plan& plan = resolved.plan;
  for (const plan::Group& group : plan.groups) {
    if (group.impossible && !group.miscounts) say_once(group.reason);
    for (const plan::Member& member : group.members) {
      const Event& event = plan.events[member.event];
      if (registers && event.pmu->kind != PmuKind::core && event.kind != EventKind::tool) {
        say_once(format("{} is left out: --registers is for the core's own events", event.label));
      }
    }
  }
  return status;
}

/// A request that is well formed, and can't be met.
Result<int> finding(const Error& error) {
  if (error.kind == ErrorKind::bad_input) return fail(error);
  cli::say(error.message());
  return cli::kExitFindings;
}

Result<int> run_plan(cli::Arguments arguments) {
  PlanFlags flags;
  cli::Options parser("plan", kSummary, kExamples);
  flags.add_to(parser);
  if (!PMUKIT_TRY(parser.parse(arguments))) return 0;
  const Query query = PMUKIT_TRY(flags.query.query(flags.common));
  if (query.events.empty() && query.metrics.empty() && query.topdown_level == 0 && query.detail == 0)
    return fail(ErrorKind::usage, "there is nothing to plan",
                "give -e, -M or --topdown; see `pmukit plan --help`");
  const plan::Options options = PMUKIT_TRY(planning_options(flags));
  const cli::Format format = PMUKIT_TRY(flags.common.format());
  const Platform platform = PMUKIT_TRY(flags.common.platform());

  const Result<count::Resolved> resolved = count::resolve(platform, query, options);
  if (!resolved) return finding(resolved.error());
  if (resolved->plan.groups.empty()) return report_left_out(*resolved, flags.registers);
  if (flags.registers) {
    const auto programs = plan::program_registers(platform, resolved->plan, resolved->planning);
    if (!programs) return finding(programs.error());
    PMUKIT_TRY(show_registers(*programs, format));
  } else {
    const metrics::MetricSet metrics =
        resolved->metric_sets.empty() ? metrics::MetricSet() : resolved->metric_sets.front().set;
    PMUKIT_TRY(show_groups(platform, resolved->plan, metrics.metrics(), format));
  }
  return report_left_out(*resolved, flags.registers);
}

}  // namespace

extern const cli::Command plan_command;
const cli::Command plan_command{"plan", kSummary, run_plan};

}  // namespace pmukit::commands
