#include "cli/report/helper/request.hpp"

#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"
#include "cli/report/helper/stacks.hpp"
#include "profile/stream/event_names.hpp"

namespace pmukit::commands {
namespace {

using profile::Key;

/// The flags that need more work before they are part of a request.
struct ReportFlags {
  std::vector<std::string> files;
  std::optional<std::string> sort, callers, callees, quantum;
  std::string format = "table";
  bool no_children = false;
  bool inverted = false;
  bool no_trees = false;
  bool branches = false;
  bool memory = false;
  bool ignored = false;
};

void add_row_flags(cli::Options& options, ReportFlags& flags, ReportRequest& request) {
  options.option(
      "-s,--sort", "KEYS", flags.sort,
      "Rows by any of symbol (default), dso, srcline, comm, pid, tid, cpu, rank, time, and keys of -b "
      "and --mem-mode");
  options.option("-e,--event", "NAME", request.event, "Only this event");
  options.option("--percent-limit", "N", request.least_percent, "Leave out what is under N percent");
  options.flag("--no-source", request.no_source, "Leave the text of source files out of an HTML page");
  request.recording.add_filters(options);
  request.recording.add_inlines(options);
  request.recording.add_symbols(options);
}

void add_view_flags(cli::Options& options, ReportFlags& flags, ReportRequest& request) {
  options.option("--format", "NAME", flags.format,
                 "table (default), csv, json, folded, firefox, pprof or html");
  options.flag("--children", request.query.by_inclusive,
               "Order by inclusive share, and list pure callers too");
  options.flag("--no-children", flags.no_children, "Leave out the inclusive share");
  options.flag("-g,--call-graph", request.query.keep_stacks,
               "Show the tree of callers under each row; `-g none` doesn't");
  options.flag("-G,--inverted", flags.inverted, "Show that tree from the outermost caller inwards");
  options.option("--callers", "SYMBOL", flags.callers, "List the functions that call this one");
  options.option("--callees", "SYMBOL", flags.callees, "List the functions that this one calls");
  options.option("--diff", "FILE", request.baseline, "Compare with this earlier recording");
  options.flag("--group", request.group, "Show the events side by side");
  options.option("-M,--metrics", "NAME=FORMULA", request.metrics,
                 "Add this metric of those events for each row");
  options.flag("-b,--branch-stack", flags.branches, "Count the branches in branch stacks");
  options.flag("--mem-mode", flags.memory, "Show memory accesses, weighed by their latency");
  options.flag("--contention", request.query.contended_lines,
               "Show the cache lines that threads contend for");
  options.option("--time-quantum", "TIME", flags.quantum, "The slices of --sort time: 100ms by default");
  options.flag("--period", request.by_period, "Weigh folded stacks by events, not by samples");
  options.flag("--tasks", request.tasks, "List the recording's threads, each under the one that started it");
  options.flag("--header", request.header, "First describe the recording's machine and command");
  options.flag("--header-only", request.header_only, "Do no more than that");
  options.flag("--stdio,-n,--show-nr-samples", flags.ignored, "Always so; accepted as in perf");
}

/// Reads what perf allows after -g, such as "none" or "graph,0.5,caller". False if `text` is something else.
bool read_tree_style(std::string_view text, ReportFlags& flags, ReportRequest& request) {
  constexpr std::string_view kWords[] = {"none", "graph", "caller", "callee", "function", "percent"};
  const std::vector<std::string_view> words = split(text, ',');
  const auto is_word = [&](std::string_view word) {
    return std::ranges::find(kWords, word) != std::end(kWords);
  };
  if (std::ranges::none_of(words, is_word) || !std::ranges::all_of(words, [&](std::string_view word) {
        return is_word(word) || parse_double(word);
      })) {
    return false;
  }
  for (const std::string_view word : words) {
    flags.no_trees = flags.no_trees || word == "none";
    flags.inverted = flags.inverted || word == "caller";
    if (!request.least_node_percent) request.least_node_percent = parse_double(word);
  }
  return true;
}

/// -g may have a value, or be followed by a file's name, which no parser of flags can tell apart.
std::vector<const char*> take_tree_style(cli::Arguments arguments, ReportFlags& flags,
                                         ReportRequest& request) {
  std::vector<const char*> rest;
  for (const char* argument : arguments) {
    const std::string_view word = argument;
    const std::string_view last = rest.empty() ? "" : rest.back();
    if ((last == "-g" || last == "--call-graph") && read_tree_style(word, flags, request)) continue;
    const std::string_view joined = word.starts_with("--call-graph=") ? cut(word, '=').second
                                    : word.starts_with("-g")          ? word.substr(2)
                                                                      : "";
    rest.push_back(read_tree_style(joined, flags, request) ? "-g" : argument);
  }
  return rest;
}

Result<void> choose_format(std::string_view name, ReportRequest& request) {
  if (same_name(name, "folded")) request.export_as = Export::folded;
  if (same_name(name, "pprof")) request.export_as = Export::pprof;
  if (same_name(name, "html")) request.export_as = Export::html;
  if (same_name(name, "firefox")) request.export_as = Export::firefox;
  if (request.export_as != Export::none) return {};
  Result<cli::Format> format = cli::parse_format(name);
  if (!format) format.error().remedy = "use table, csv, json, folded, firefox, pprof or html";
  request.format = PMUKIT_TRY(format);
  return {};
}

Result<std::uint64_t> parse_quantum(std::string_view text) {
  for (const auto& [unit, nanoseconds] :
       {std::pair<std::string_view, double>{"us", 1e3}, {"ms", 1e6}, {"s", 1e9}}) {
    if (!text.ends_with(unit)) continue;
    const double value = parse_double(text.substr(0, text.size() - unit.size())).value_or(0) * nanoseconds;
    if (value >= 1e4 && value <= 1e15) return static_cast<std::uint64_t>(std::llround(value));
  }
  return fail(ErrorKind::usage, format("'{}' is not a length of time", text),
              "give one such as 10ms or 1s, of at least 10us");
}

Result<void> check_combination(const ReportFlags& flags, const ReportRequest& request) {
  std::vector<std::string> views;
  if (flags.callers) views.emplace_back("--callers");
  if (flags.callees) views.emplace_back("--callees");
  if (!request.baseline.empty()) views.emplace_back("--diff");
  if (request.tasks) views.emplace_back("--tasks");
  if (request.group) views.emplace_back("--group");
  if (request.query.contended_lines) views.emplace_back("--contention");
  if (request.export_as != Export::none) {
    if (request.export_as != Export::html || request.baseline.empty())
      views.push_back("--format " + flags.format);
  } else if (request.query.keep_stacks) {
    views.emplace_back("-g");
    if (request.format != cli::Format::table) views.push_back("--format " + flags.format);
  }
  if (request.query.by_inclusive && !request.baseline.empty()) views.emplace_back("--children");
  if (request.profile.unit == profile::Unit::branch &&
      (request.baseline.empty() || request.export_as != Export::none)) {
    views.emplace_back("-b");
    if (flags.memory) views.emplace_back("--mem-mode");
  }
  if (views.size() > 1)
    return fail(ErrorKind::usage, format("{} doesn't go with {}", views[0], views[1]), "choose one");
  if (request.least_percent.value_or(0) < 0)
    return fail(ErrorKind::usage, "--percent-limit is negative", "give 0 to 100");
  return {};
}

Result<void> choose_keys(const ReportFlags& flags, ReportRequest& request) {
  std::vector<Key>& keys = request.profile.keys;
  const bool contention = request.query.contended_lines;
  const char* usual = flags.branches                ? "symbol_from,symbol_to"
                      : flags.memory && !contention ? "mem,symbol_daddr,symbol"
                                                    : "symbol";
  keys = PMUKIT_TRY(profile::parse_keys((contention ? "dcacheline,symbol_daddr,daddr,op,pid,tid," : "") +
                                        flags.sort.value_or(usual)));
  if (flags.branches || std::ranges::any_of(keys, profile::is_of_branch)) {
    request.profile.unit = profile::Unit::branch;
  } else if (flags.memory || contention) {
    request.profile.unit = profile::Unit::latency;
  }
  if (flags.quantum) request.profile.time_quantum = PMUKIT_TRY(parse_quantum(*flags.quantum));
  return {};
}

void choose_detail(const ReportFlags& flags, ReportRequest& request) {
  profile::ProfileOptions& profile = request.profile;
  std::vector<Key>& keys = profile.keys;
  const bool exports = request.export_as != Export::none;
  const bool by_frame = std::ranges::any_of(keys, profile::is_of_frame);
  const bool shows_inclusive = by_frame && !flags.no_children && request.baseline.empty() && !request.group &&
                               profile.unit == profile::Unit::event;
  request.query.by_inclusive = request.query.by_inclusive || flags.callers || flags.callees;
  profile.stacks = profile.unit != profile::Unit::branch &&
                   (exports || request.query.keep_stacks || request.query.by_inclusive || shows_inclusive);
  profile::Naming& naming = request.recording.stream.naming;
  naming.lines = keeps_samples(request.export_as) || std::ranges::any_of(keys, profile::is_line);
  // Debug information takes time to read, and matters only where functions are named.
  naming.inlines =
      naming.inlines &&
      (exports || request.query.keep_stacks || !request.query.subject.empty() ||
       !request.query.filter.symbols.empty() || std::ranges::any_of(keys, profile::names_function));
  if (exports) keys = {Key::comm};
  profile.last_names = (has_key(keys, Key::pid) || has_key(keys, Key::tid)) && !has_key(keys, Key::comm);
  if (profile.last_names) keys.push_back(Key::comm);
  const bool by_task = has_key(keys, Key::rank) || has_key(keys, Key::pid) || has_key(keys, Key::tid);
  profile.keeps_ranks = request.recording.inputs.size() > 1 && !exports && !by_task && !request.group &&
                        request.baseline.empty();
  profile.merges_core_types = profile::EventName(request.event).core_pmu.empty();
}

Result<std::optional<ReportRequest>> finish_request(const ReportFlags& flags, ReportRequest request) {
  request.group = request.group || !request.metrics.empty();
  request.query.keep_stacks = (request.query.keep_stacks || flags.inverted) && !flags.no_trees;
  if (flags.inverted) request.tree = profile::Direction::callees;
  if (flags.callers) request.query.relation = profile::Relation::callers;
  if (flags.callees) request.query.relation = profile::Relation::callees;
  request.query.subject = flags.callers.value_or(flags.callees.value_or(""));
  PMUKIT_TRY(choose_format(flags.format, request));
  PMUKIT_TRY(choose_keys(flags, request));
  PMUKIT_TRY(check_combination(flags, request));
  PMUKIT_TRY(request.recording.finish());
  request.query.filter = request.recording.frames;
  choose_detail(flags, request);
  return request;
}

}  // namespace

Result<std::optional<ReportRequest>> parse_report_request(cli::Arguments arguments) {
  cli::Options options("report", "Show where the samples of `pmukit record` or `perf record` fell.",
                       "pmukit report\n"
                       "pmukit report --sort comm,dso --percent-limit 1\n"
                       "pmukit report --sort srcline --symbols 'parse_*'\n"
                       "pmukit report --callers malloc\n"
                       "pmukit report --diff perf.data.old\n"
                       "pmukit report --format html -o profile.html");
  ReportFlags flags;
  ReportRequest request;
  options.option("file", "FILE", flags.files,
                 "The same as -i. Several recordings are merged as the ranks of a job");
  request.recording.add_files(options);
  add_view_flags(options, flags, request);
  add_row_flags(options, flags, request);
  if (!PMUKIT_TRY(options.parse(take_tree_style(arguments, flags, request)))) return std::nullopt;
  request.recording.inputs.insert(request.recording.inputs.end(), flags.files.begin(), flags.files.end());
  return finish_request(flags, std::move(request));
}

Result<std::optional<ReportRequest>> parse_diff_request(cli::Arguments arguments) {
  cli::Options options("diff", "Compare two recordings, function by function.",
                       "pmukit diff\n"
                       "pmukit diff perf.data.old perf.data --sort dso");
  ReportFlags flags;
  ReportRequest request;
  options.option("file", "FILE", flags.files,
                 "The baseline and the new recording: perf.data.old and perf.data by default");
  options.option("-o,--output", "FILE", request.recording.output, "Write here, not to standard output");
  options.flag("-q,--quiet", request.recording.quiet, "Print no notes");
  options.option("--format", "NAME", flags.format, "table (default), csv, json or html");
  add_row_flags(options, flags, request);
  if (!PMUKIT_TRY(options.parse(arguments))) return std::nullopt;
  if (flags.files.size() > 2)
    return fail(ErrorKind::usage, "more than two recordings are named",
                "give the baseline, and then the new one");
  // As in perf, a lone file is the new one.
  request.baseline = flags.files.size() == 2 ? flags.files[0] : "perf.data.old";
  if (!flags.files.empty()) request.recording.inputs = {flags.files.back()};
  return finish_request(flags, std::move(request));
}

}  // namespace pmukit::commands
