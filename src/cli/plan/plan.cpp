#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "cli/shared/command.hpp"
#include "events/encode/encode.hpp"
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
constexpr std::int64_t kDeepestLevel = 6;

struct PlanFlags {
  cli::CommonFlags common;
  std::vector<std::string> events;
  std::vector<std::string> metrics;
  bool topdown = false;
  std::optional<std::int64_t> level;
  bool system_wide = false;
  std::optional<std::string> watchdog;
  std::optional<std::string> smt;
  std::optional<std::int64_t> counters;
  bool registers = false;

  void add_to(cli::Options& options) {
    options.option("-e,--event", "SPEC", events,
                   "Events, separated by commas; {braces} keep a group together");
    options.option("-M,--metrics", "NAME", metrics, "Metrics, groups of metrics, name=formula or FILE.toml");
    options.flag("--topdown", topdown, "The top-down tree");
    options.option("--td-level", "N", level, "The tree's deepest level, from 1 (default) to 6");
    options.flag("-a,--all-cpus", system_wide, "Plan for counting CPUs, not a command");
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

Result<void> check_range(std::string_view flag, std::optional<std::int64_t> value, std::int64_t most) {
  if (!value || (*value >= 1 && *value <= most)) return {};
  return fail(ErrorKind::usage, format("{} is {}", flag, *value), format("give a number from 1 to {}", most));
}

Result<plan::Options> planning_options(const PlanFlags& flags) {
  PMUKIT_TRY(check_range("--counters", flags.counters, kMostGeneralCounters));
  plan::Options options{.system_wide = flags.system_wide, .obey_tables = flags.registers};
  options.watchdog = PMUKIT_TRY(read_switch("--watchdog", flags.watchdog));
  options.smt = PMUKIT_TRY(read_switch("--smt", flags.smt));
  if (flags.counters) options.counters = static_cast<unsigned>(*flags.counters);
  if (flags.registers && !options.watchdog) options.watchdog = false;
  return options;
}

/// Says, once each, what is in the request and not in the output. Returns the exit status.
int report_left_out(const plan::Plan& plan, std::span<const metrics::Metric> metrics, bool registers) {
  int status = 0;
  std::set<std::string> said;
  const auto say_once = [&](const std::string& text) {
    if (said.insert(text).second) cli::say(text);
    status = cli::kExitFindings;
  };
  for (const metrics::Metric& metric : metrics) {
    if (metric.missing) say_once(format("{} can't be computed: {}", metric.label, metric.missing->message()));
  }
  for (const plan::Group& group : plan.groups) {
    if (group.impossible) say_once(group.reason);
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
  PMUKIT_TRY(check_range("--td-level", flags.level, kDeepestLevel));
  const auto level = static_cast<int>(flags.level.value_or(flags.topdown ? 1 : 0));
  if (flags.events.empty() && flags.metrics.empty() && level == 0) {
    return fail(ErrorKind::usage, "there is nothing to plan",
                "give -e, -M or --topdown; see `pmukit plan --help`");
  }
  const plan::Options options = PMUKIT_TRY(planning_options(flags));
  const cli::Format format = PMUKIT_TRY(flags.common.format());
  const Dialect dialect = PMUKIT_TRY(flags.common.dialect());
  const Platform platform = PMUKIT_TRY(flags.common.platform());

  Events events;
  for (const std::string& spec : flags.events) {
    if (const auto done = encode_into(events, platform, spec, dialect); !done) return finding(done.error());
  }
  const auto set = metrics::MetricSet::resolve(events, platform,
                                               {.selections = flags.metrics,
                                                .topdown_level = level,
                                                .core_wide = flags.system_wide,
                                                .dialect = dialect});
  if (!set) return finding(set.error());
  const auto planned = plan::make_plan(platform, std::move(events), set->bundles(), options);
  if (!planned) return finding(planned.error());

  if (flags.registers) {
    const auto programs = plan::program_registers(platform, *planned, options);
    if (!programs) return finding(programs.error());
    PMUKIT_TRY(show_registers(*programs, format));
  } else {
    PMUKIT_TRY(show_groups(platform, *planned, set->metrics(), format));
  }
  return report_left_out(*planned, set->metrics(), flags.registers);
}

}  // namespace

extern const cli::Command plan_command;
const cli::Command plan_command{"plan", kSummary, run_plan};

}  // namespace pmukit::commands
