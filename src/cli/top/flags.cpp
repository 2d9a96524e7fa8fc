#include "flags.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "cli/shared/counting/notes.hpp"
#include "cli/shared/counting/query_flags.hpp"

namespace pmukit::commands {
namespace {

constexpr std::string_view kTopExamples = R"(
pmukit top
pmukit top --by process -M ipc
pmukit top --by cgroup -e cycles,cache-misses --sort cache-misses
pmukit top -g -p 4711
pmukit top --per-socket -M memory_bandwidth,power
pmukit top -b -n 3 -I 500 -e page-faults
)";

constexpr std::pair<std::string_view, std::string_view> kViewNames[] = {
    {"cpu", "cpus"}, {"process", "processes"}, {"cgroup", "cgroups"}, {"function", "functions"}};

Result<By> parse_by(std::string_view name) {
  for (std::size_t i = 0; i < std::size(kViewNames); ++i) {
    if (same_name(name, kViewNames[i].first) || same_name(name, kViewNames[i].second))
      return static_cast<By>(i);
  }
  return fail(ErrorKind::usage, format("--by is '{}'", name), "use cpu, process, cgroup or function");
}

bool asks_for_samples(const TopJob& job) {
  return job.frequency || job.period || job.call_graph || job.pages || job.whole_stacks;
}

bool has_metrics(const Query& query) { return !query.metrics.empty() || query.topdown_level != 0; }

std::optional<By> implied_view(const TopJob& job, const Target& target) {
  if (asks_for_samples(job)) return By::function;
  if (target.follows_tasks()) return has_metrics(job.query) ? By::process : By::function;
  const bool is_about_cpus = !target.cpus.empty() || !target.cgroups.empty() ||
                             job.query.aggregation != Aggregation::all || !names_nothing(job.query);
  return is_about_cpus ? std::optional(By::cpu) : std::nullopt;
}

Result<void> check_view(const TopJob& job, const Target& target, By by) {
  const std::pair<bool, const char*> conflicts[] = {
      {by != By::cpu && job.query.aggregation != Aggregation::all, "-A or the --per flags"},
      {(by == By::cpu || by == By::cgroup) && target.follows_tasks(), "-p or -t"},
      {by == By::process && !target.threads.empty(), "-t"},
      {by == By::process && (!target.cpus.empty() || !target.cgroups.empty()), "-C or -G"},
      {by == By::function && has_metrics(job.query), "-M or --topdown"},
  };
  for (const auto& [applies, flags] : conflicts) {
    if (!applies) continue;
    return fail(
        ErrorKind::usage,
        format("the view by {} doesn't go with {}", kViewNames[static_cast<std::size_t>(by)].first, flags),
        "drop that, or choose another with --by");
  }
  return {};
}

}  // namespace

Result<std::optional<TopJob>> parse_top_flags(cli::Arguments arguments) {
  TopJob job;
  cli::QueryFlags query;
  cli::ScheduleFlags schedule_flags;
  std::optional<std::string> by;
  std::optional<std::int64_t> frames;
  cli::Options options("top", kTopSummary, kTopExamples);
  options.option("--by", "VIEW", by, "cpu, process, cgroup or function; the keys c, p, g and f change it");
  query.add_events(options);
  query.add_metrics(options);
  query.add_topdown(options);
  query.add_levels(options);
  query.add_tasks(options);
  query.add_all_cpus(options);
  query.add_cpus(options);
  query.add_cgroups(options, false);
  query.add_bpf_counters(options);
  query.add_aggregation(options, false);
  options.option("-F,--freq", "HZ", job.frequency,
                 "Sample functions this often a second, or max (default 999)");
  options.option("-c,--count", "N", job.period, "Sample functions every N events");
  options.flag("-g", job.whole_stacks, "Sample whole stacks, for inclusive shares, callers and callees");
  options.option("--call-graph", "KIND", job.call_graph, "The same by fp[,DEPTH], dwarf or lbr");
  options.option("-m,--mmap-pages", "SIZE", job.pages, "Each CPU's buffer for samples, in pages or as 4M");
  schedule_flags.add_intervals(options);
  options.option("-n", "N", frames, "The same as --interval-count");
  options.option("-s,--sort", "NAME", job.sort, "Start with the highest of this column first");
  options.flag("-b,--batch,--stdio", job.plain, "Print one frame after another, as when not on a terminal");
  options.flag("-q,--quiet", job.quiet, cli::kQuietHelp);
  job.common.add_platform(options);
  job.common.add_dialect(options);
  if (!PMUKIT_TRY(options.parse(arguments))) return std::nullopt;

  job.query = PMUKIT_TRY(query.query(job.common, true));
  const Target target = job.query.target.value_or(Target());
  job.by = by ? PMUKIT_TRY(parse_by(*by)) : implied_view(job, target);
  if (job.by) PMUKIT_TRY(check_view(job, target, *job.by));
  const Schedule schedule = PMUKIT_TRY(schedule_flags.schedule());
  job.interval = schedule.interval.value_or(std::chrono::seconds(1));
  PMUKIT_TRY(cli::in_range(job.interval / std::chrono::milliseconds(1), "-I", 10, 86'400'000));
  job.frames = schedule.interval_count;
  if (frames) job.frames = PMUKIT_TRY(cli::in_range(*frames, "-n", 1, INT64_MAX));
  return job;
}

}  // namespace pmukit::commands
