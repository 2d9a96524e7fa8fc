#include "flags.hpp"

#include <unistd.h>

#include <climits>

#include "base/text.hpp"
#include "cli/shared/counting/notes.hpp"
#include "cli/shared/counting/query_flags.hpp"

namespace pmukit::commands {
namespace {

constexpr std::string_view kExamples = R"(
pmukit stat -- gzip -k FILE
pmukit stat -e cycles,instructions,branch-misses -r 10 -- ./a.out
pmukit stat -M ipc -p 4711 -I 1000
pmukit stat --topdown --td-level 2 -- make
pmukit stat --exact -ddd -- ./a.out
pmukit stat -a --per-socket -M memory_bandwidth --format json -- sleep 5
pmukit stat -I 100 --format html -o counts.html -- make
pmukit stat record -e task-clock,page-faults -- ./a.out
pmukit stat report -M 'faults_per_ms=page-faults / task-clock * 1e6'
)";

constexpr std::string_view kRecordExamples = R"(
pmukit stat record -- gzip -k FILE
pmukit stat record -o 'run.{host}.counts' -r 10 -- ./a.out
)";

constexpr std::string_view kReportExamples = R"(
pmukit stat report
pmukit stat report -i pmukit.counts -M ipc --format json
pmukit stat report -i perf.csv --cpu skylake --topdown
)";

constexpr std::string_view kUsualCounts = "pmukit.counts";

Failure misuse(std::string cause, std::string remedy = "see `pmukit stat --help`") {
  return fail(ErrorKind::usage, std::move(cause), std::move(remedy));
}

class FlagReader {
 public:
  Result<std::optional<StatInvocation>> read(cli::Arguments arguments) && {
    const std::string_view first = arguments.empty() ? "" : arguments[0];
    if (first == "report") return std::move(*this).read_report(arguments.subspan(1));
    const bool saves = first == "record";
    cli::Options options(saves ? "stat record" : "stat",
                         saves ? "Count as `stat` does, and save the counts" : kStatSummary,
                         saves ? kRecordExamples : kExamples);
    if (saves) {
      out_.mode = StatMode::record;
      out_.output = kUsualCounts;
      arguments = arguments.subspan(1);
    }
    declare_query(options);
    declare_output(options);
    out_.common.add_platform(options);
    out_.common.add_dialect(options);
    if (!PMUKIT_TRY(options.parse(arguments))) return std::nullopt;
    PMUKIT_TRY(take_query());
    PMUKIT_TRY(take_output());
    return std::move(out_);
  }

 private:
  Result<std::optional<StatInvocation>> read_report(cli::Arguments arguments) && {
    cli::Options options("stat report", "Show saved counts or perf's again, with other metrics, or merged",
                         kReportExamples);
    out_.mode = StatMode::report;
    out_.descriptor = STDOUT_FILENO;
    std::vector<std::string> files;
    std::optional<std::string> smt;
    options.option("file", "FILE", files, "The same as -i. Several files are merged as the ranks of a job");
    options.option(
        "-i,--input", "FILE", out_.inputs,
        "Saved counts (default pmukit.counts), or the output of perf's -x or -j; - for standard input");
    query_.add_metrics(options);
    query_.add_topdown(options);
    declare_output(options);
    out_.common.add_platform(options);
    options.option("--smt", "on|off", smt, "For perf's output: whether cores ran several threads");
    out_.common.add_dialect(options);
    if (!PMUKIT_TRY(options.parse(arguments))) return std::nullopt;
    out_.inputs.insert(out_.inputs.end(), files.begin(), files.end());
    if (out_.inputs.empty()) out_.inputs.emplace_back(kUsualCounts);
    if (smt && !same_name(*smt, "on") && !same_name(*smt, "off"))
      return misuse("--smt is '" + *smt + "'", "say on or off");
    if (smt) out_.smt = same_name(*smt, "on");
    out_.query = PMUKIT_TRY(query_.query(out_.common));
    add_conditions();
    PMUKIT_TRY(take_output());
    return std::move(out_);
  }

  void add_conditions() {
    for (std::string& metric : out_.gate.metrics()) out_.query.metrics.push_back(std::move(metric));
  }

  void declare_query(cli::Options& options) {
    query_.add_events(options);
    query_.add_metrics(options);
    query_.add_topdown(options);
    query_.add_detail(options);
    options.flag("-n,--null", null_, "Count no event by default: only take the time");
    query_.add_levels(options);
    query_.add_strict(options);
    query_.add_simulate(options);
    query_.add_tasks(options);
    query_.add_all_cpus(options);
    query_.add_cpus(options);
    query_.add_cgroups(options, true);
    query_.add_bpf_counters(options);
    query_.add_aggregation(options, true);
    options.flag("--no-regions", out_.no_regions, "Don't count the regions that the command marks");
    query_.add_command(options);
    schedule_.add_intervals(options);
    schedule_.add_window(options);
    schedule_.add_timeout(options);
    schedule_.add_reruns(options);
  }

  void declare_output(cli::Options& options) {
    options.option("--format", "NAME", format_, "table (default), csv, json, or html to plot the intervals");
    options.option("-x,--field-separator", "SEP", separator_, "Use perf's layout of separated fields");
    options.flag("-j,--json-output", perf_json_, "Use perf's JSON layout");
    const StatMode mode = out_.mode;
    options.option("-o,--output", "FILE", out_.output,
                   mode == StatMode::record
                       ? "Save the counts here (default pmukit.counts), or - for standard output"
                   : mode == StatMode::report ? "Write here instead of to standard output"
                                              : "Write here instead of to standard error");
    if (mode != StatMode::record) options.flag("--append", out_.append, "Add to the end of FILE");
    options.option("--log-fd", "N", descriptor_, "Write to this descriptor");
    options.flag("--summary", out_.style.summary, "Report the totals after the intervals");
    options.flag("--no-csv-summary", no_csv_summary_,
                 "With -x: don't start the totals' lines with 'summary'");
    options.flag("--table", out_.style.lists_runs, "With -r: show each run's elapsed time");
    options.flag("--metric-only", out_.style.metrics_only, "Leave out events where there are metrics");
    options.flag("--fail-on-threshold", out_.gate.on_threshold, "Exit 1 if a metric is over its threshold");
    options.option("--fail-if", "CONDITION", out_.gate.conditions,
                   "Exit 1 if this formula holds, such as 'ipc < 1'");
    if (mode != StatMode::report)
      options.flag("--no-scale", no_scale_, "Don't scale multiplexed counts up to the whole time");
    options.flag("-B,--big-num", big_numbers_, "Group the table's digits, as is the default");
    options.flag("--no-big-num", out_.style.plain_numbers, "Don't group the table's digits");
    options.flag("-q,--quiet", out_.quiet, cli::kQuietHelp);
    options.flag("-v,--verbose", out_.style.verbose,
                 "Also show the events under the top-down tree, and regions' threads");
  }

  Result<void> take_query() {
    const Schedule& schedule = out_.schedule = PMUKIT_TRY(schedule_.schedule());
    Query& query = out_.query = PMUKIT_TRY(query_.query(out_.common, schedule.interval || schedule.timeout));
    add_conditions();
    if (out_.mode == StatMode::record && out_.output.empty())
      return misuse("the output's name is empty", "name a file");
    if (schedule.interval_count && !schedule.interval) return misuse("--interval-count needs -I");
    if (!query.target && query.command.empty())
      return misuse("there is nothing to count", "name a command, or give -p, -t, -a, -C or -G");
    if (no_scale_ && (!query.metrics.empty() || query.topdown_level != 0))
      return misuse("metrics need scaled counts", "drop --no-scale, or use --exact");
    query.scale = !no_scale_;
    if (out_.style.lists_runs && schedule.repeats == 1) return misuse("--table needs -r", "add -r 5");
    if (null_) query.detail = 0;
    out_.style.times_only =
        null_ && query.events.empty() && query.metrics.empty() && query.topdown_level == 0;
    if (out_.style.times_only) query.events = {"duration_time"};
    return {};
  }

  [[nodiscard]] Result<void> check_plot() const {
    if (out_.mode == StatMode::record)
      return misuse("stat record writes no page", "plot its file with `pmukit stat report --format html`");
    if (out_.append) return misuse("--append doesn't go with --format html");
    if (out_.mode == StatMode::report) return {};
    if (!out_.schedule.interval) return misuse("--format html plots intervals", "add -I 100");
    if (out_.output.empty() && !descriptor_)
      return misuse("a page can't share standard error with messages", "add -o counts.html");
    return {};
  }

  Result<void> take_output() {
    StatStyle& style = out_.style;
    style.plots = same_name(format_, "html");
    Result<cli::Format> named = style.plots ? cli::Format::table : cli::parse_format(format_);
    if (!named) named.error().remedy = "use table, csv, json or html";
    style.format = PMUKIT_TRY(std::move(named));
    const bool has_format = style.plots || style.format != cli::Format::table;
    if ((separator_ ? 1 : 0) + (perf_json_ ? 1 : 0) + (has_format ? 1 : 0) > 1)
      return misuse("-x, -j and --format exclude each other");
    if (style.plots) PMUKIT_TRY(check_plot());
    style.summary = style.summary || style.plots;
    if (separator_ == "") return misuse("-x has no separator", "give one, as in -x,");
    style.separator = separator_ == "\\t" ? "\t" : separator_.value_or("");
    style.perf_json = perf_json_;
    style.marks_summary = !no_csv_summary_;
    if (descriptor_ && !out_.output.empty() && out_.mode != StatMode::record)
      return misuse("-o and --log-fd exclude each other");
    if (descriptor_)
      out_.descriptor = static_cast<int>(PMUKIT_TRY(cli::in_range(*descriptor_, "--log-fd", 0, INT_MAX)));
    return {};
  }

  StatInvocation out_;
  cli::QueryFlags query_;
  cli::ScheduleFlags schedule_;
  std::string format_ = "table";
  std::optional<std::string> separator_;
  std::optional<std::int64_t> descriptor_;
  bool no_scale_ = false, perf_json_ = false, big_numbers_ = false, null_ = false, no_csv_summary_ = false;
};

}  // namespace

Result<std::optional<StatInvocation>> parse_stat_flags(cli::Arguments arguments) {
  return FlagReader().read(arguments);
}

}  // namespace pmukit::commands
