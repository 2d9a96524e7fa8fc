#include "cli/report/helper/request.hpp"

#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/machine/tasks.hpp"

namespace pmukit::commands {
namespace {

using profile::Key;

/// The flags that need more work before they are part of a request.
struct ReportFlags {
  std::optional<std::string> input, file, callers, callees, cpus, time;
  std::string format = "table";
  std::string sort = "symbol";
  std::vector<std::string> comms, dsos, symbols, pids, tids;
  bool no_children = false;
  bool no_demangle = false;
  bool ignored = false;
};

void add_report_flags(cli::Options& options, ReportFlags& flags, ReportRequest& request) {
  options.option("file", "FILE", flags.file, "The same as -i");
  options.option("-i,--input", "FILE", flags.input,
                 "The recording: perf.data by default, - for standard input");
  options.option("-o,--output", "FILE", request.output, "Write here, not to standard output");
  options.option("--format", "NAME", flags.format, "table (default), csv, json, folded, pprof or html");
  options.option("-s,--sort", "KEYS", flags.sort,
                 "Rows by any of symbol (default), dso, srcline, comm, pid, tid, cpu");
  options.flag("--children", request.query.by_inclusive,
               "Order by inclusive share, and list pure callers too");
  options.flag("--no-children", flags.no_children, "Leave out the inclusive share");
  options.flag("-g,--call-graph", request.query.keep_stacks, "Show the tree of callers under each row");
  options.option("--callers", "SYMBOL", flags.callers, "List the functions that call this one");
  options.option("--callees", "SYMBOL", flags.callees, "List the functions that this one calls");
  options.option("--diff", "FILE", request.baseline, "Compare with this earlier recording");
  options.option("-e,--event", "NAME", request.event, "Only this event");
  options.option("-S,--symbols", "LIST", flags.symbols, "Only these functions; * and ? match anything");
  options.option("-d,--dsos", "LIST", flags.dsos, "Only these programs and libraries");
  options.option("-c,--comms", "LIST", flags.comms, "Only threads of these names");
  options.option("--pid", "LIST", flags.pids, "Only these processes");
  options.option("--tid", "LIST", flags.tids, "Only these threads");
  options.option("-C,--cpu", "LIST", flags.cpus, "Only these CPUs, such as 0-3,8");
  options.option("--time", "START,END", flags.time,
                 "Only these times, in the seconds that `perf script` shows");
  options.option("--percent-limit", "N", request.least_percent, "Leave out what is under N percent");
  options.flag("--period", request.by_period, "Weigh folded stacks by events, not by samples");
  options.option("--symfs", "DIR", request.stream.sources.root, "Look for binaries under this folder");
  options.option("--kallsyms", "FILE", request.stream.sources.kallsyms,
                 "The recorded kernel's /proc/kallsyms");
  options.flag("--debuginfod", request.debuginfod, "Fetch debug files from the servers in $DEBUGINFOD_URLS");
  options.flag("--no-demangle", flags.no_demangle, "Show C++ and Rust names as the linker has them");
  options.flag("--stdio,-n,--show-nr-samples", flags.ignored, "Always so; accepted as in perf");
}

Result<void> choose_format(std::string_view name, ReportRequest& request) {
  if (same_name(name, "folded")) request.export_as = Export::folded;
  if (same_name(name, "pprof")) request.export_as = Export::pprof;
  if (same_name(name, "html")) request.export_as = Export::html;
  if (request.export_as != Export::none) return {};
  Result<cli::Format> format = cli::parse_format(name);
  if (!format) format.error().remedy = "use table, csv, json, folded, pprof or html";
  request.format = PMUKIT_TRY(format);
  return {};
}

Result<profile::Interval> parse_interval(std::string_view text) {
  profile::Interval interval;
  const auto read = [](std::string_view seconds, std::uint64_t& time) {
    const double value = parse_double(seconds).value_or(-1);
    if (value >= 0 && value < 9e9) time = static_cast<std::uint64_t>(std::llround(value * 1e9));
    return seconds.empty() || (value >= 0 && value < 9e9);
  };
  const auto [start, end] = cut(text, ',');
  if (read(start, interval.first) && read(end, interval.last) && interval.first <= interval.last)
    return interval;
  return fail(ErrorKind::usage, format("'{}' is not a range of times", text),
              "give seconds, such as 1200.5,1203; either may be left out");
}

Result<void> choose_filters(const ReportFlags& flags, ReportRequest& request) {
  request.query.filter = {profile::Patterns(flags.symbols), profile::Patterns(flags.dsos)};
  profile::SampleFilter& filter = request.stream.filter;
  filter.comms = profile::Patterns(flags.comms);
  filter.pids = PMUKIT_TRY(tasks::parse_ids(flags.pids, "--pid"));
  filter.tids = PMUKIT_TRY(tasks::parse_ids(flags.tids, "--tid"));
  if (flags.cpus) filter.cpus = PMUKIT_TRY(parse_cpu_list(*flags.cpus));
  if (flags.time) filter.time = PMUKIT_TRY(parse_interval(*flags.time));
  return {};
}

Result<void> check_combination(const ReportFlags& flags, const ReportRequest& request) {
  std::vector<std::string> views;
  if (flags.callers) views.emplace_back("--callers");
  if (flags.callees) views.emplace_back("--callees");
  if (!request.baseline.empty()) views.emplace_back("--diff");
  if (request.export_as != Export::none) {
    views.push_back("--format " + flags.format);
  } else if (request.query.keep_stacks) {
    views.emplace_back("-g");
    if (request.format != cli::Format::table) views.push_back("--format " + flags.format);
  }
  if (request.query.by_inclusive && !request.baseline.empty()) views.emplace_back("--children");
  if (views.size() > 1)
    return fail(ErrorKind::usage, format("{} doesn't go with {}", views[0], views[1]), "choose one");
  if (flags.input && flags.file) {
    return fail(ErrorKind::usage, "two recordings are named",
                "to compare them, give the earlier with --diff");
  }
  if (request.least_percent.value_or(0) < 0) {
    return fail(ErrorKind::usage, "--percent-limit is negative", "give 0 to 100");
  }
  return {};
}

void choose_detail(const ReportFlags& flags, ReportRequest& request) {
  std::vector<Key>& keys = request.profile.keys;
  const bool exports = request.export_as != Export::none;
  request.query.by_inclusive = request.query.by_inclusive || flags.callers || flags.callees;
  const bool shows_inclusive =
      !flags.no_children && request.baseline.empty() && std::ranges::any_of(keys, profile::is_of_frame);
  request.profile.stacks =
      exports || request.query.keep_stacks || request.query.by_inclusive || shows_inclusive;
  request.stream.naming = {has_key(keys, Key::srcline), !flags.no_demangle};
  if (exports) keys = {Key::comm};
  request.profile.last_names =
      (has_key(keys, Key::pid) || has_key(keys, Key::tid)) && !has_key(keys, Key::comm);
  if (request.profile.last_names) keys.push_back(Key::comm);
}

}  // namespace

Result<std::optional<ReportRequest>> parse_report_request(cli::Arguments arguments) {
  cli::Options options("report", "Show where the samples of `pmukit record` or `perf record` fell.",
                       "pmukit report\n"
                       "pmukit report --sort comm,dso --percent-limit 1\n"
                       "pmukit report --sort srcline --symbols 'parse_*'\n"
                       "pmukit report --callers malloc\n"
                       "pmukit report --diff perf.data.old\n"
                       "pmukit report --format html -o flame.html");
  ReportFlags flags;
  ReportRequest request;
  add_report_flags(options, flags, request);
  if (!PMUKIT_TRY(options.parse(arguments))) return std::nullopt;

  PMUKIT_TRY(choose_format(flags.format, request));
  PMUKIT_TRY(check_combination(flags, request));
  PMUKIT_TRY(choose_filters(flags, request));
  request.input = flags.input.value_or(flags.file.value_or(request.input));
  request.profile.keys = PMUKIT_TRY(profile::parse_keys(flags.sort));
  if (flags.callers) request.query.relation = profile::Relation::callers;
  if (flags.callees) request.query.relation = profile::Relation::callees;
  request.query.subject = flags.callers.value_or(flags.callees.value_or(""));
  choose_detail(flags, request);
  return request;
}

}  // namespace pmukit::commands
