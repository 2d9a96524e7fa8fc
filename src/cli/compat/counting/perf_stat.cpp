// `perf stat`: where it differs from ours in what it accepts, says and shows.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <ctime>
#include <map>

#include "base/format.hpp"
#include "base/text.hpp"
#include "cli/compat/counting/tools.hpp"
#include "compat/commands/perf_flags.hpp"
#include "events/encode/encode.hpp"

namespace pmukit::commands {
namespace {

/// With nothing to count, perf still runs the command, and we don't. So this is counted, and not shown.
constexpr std::string_view kPlaceholder = "duration_time";

/// How perf's results differ from the engine's.
struct PerfView {
  bool has_placeholder = false;
  std::vector<std::string> hidden_core_types;
  /// The events that show their whole core's count on each CPU: from the name that was counted to the user's.
  std::map<std::string, std::string> per_core;
  Topology topology;
  std::string first_lines;
  bool clears_screen = false;
  bool quiet = false;

  [[nodiscard]] bool changes_results() const {
    return has_placeholder || !hidden_core_types.empty() || !per_core.empty();
  }
};

void add_sibling(Value& sum, const Value& sibling) {
  sum.status = weakest(sum.status, sibling.status);
  sum.coverage = std::min(sum.coverage, sibling.coverage);
  sum.partial = sum.partial || sibling.partial;
  sum.value = sum.value && sibling.value ? std::optional(*sum.value + *sibling.value) : std::nullopt;
  sum.count = sum.count && sibling.count ? std::optional(*sum.count + *sibling.count) : std::nullopt;
  sum.ratio.reset();
}

void add_up_cores(const Results& results, std::size_t subject, const Topology& topology, Results& shown) {
  const auto core_of = [&](std::size_t aggregate) {
    const CpuPlace* place = topology.place(results.aggregates[aggregate].cpu);
    return place == nullptr ? std::array{-1, -1, -1} : std::array{place->package, place->die, place->core};
  };
  std::map<std::pair<std::string_view, std::array<int, 3>>, Value> sums;
  for (std::size_t i = 0; i < results.aggregates.size(); ++i) {
    const Value& value = results.at(i, subject);
    if (!value.applies) continue;
    const auto [sum, is_new] = sums.try_emplace({results.aggregates[i].cgroup, core_of(i)}, value);
    if (!is_new) add_sibling(sum->second, value);
  }
  for (std::size_t i = 0; i < results.aggregates.size(); ++i) {
    Value& value = shown.values[i * results.subjects.size() + subject];
    if (value.applies) value = sums[{results.aggregates[i].cgroup, core_of(i)}];
  }
}

Results apply_view(const PerfView& view, const Results& results) {
  Results shown = results;
  for (std::size_t i = 0; i < results.subjects.size(); ++i) {
    Subject& subject = shown.subjects[i];
    if (const auto own = view.per_core.find(subject.name); own != view.per_core.end()) {
      add_up_cores(results, i, view.topology, shown);
      subject.name = own->second;
    }
    if ((view.has_placeholder && subject.name == kPlaceholder) ||
        std::ranges::count(view.hidden_core_types, subject.pmu) != 0) {
      for (std::size_t at = i; at < shown.values.size(); at += shown.subjects.size())
        shown.values[at].applies = false;
    }
  }
  return shown;
}

class PerfViewLayout final : public StatLayout {
 public:
  PerfViewLayout(const Context& context, const PerfView& view, std::unique_ptr<StatLayout> inner, bool& wrote)
      : StatLayout(context), view_(view), inner_(std::move(inner)), wrote_(wrote) {}

  Result<void> write(const Results& results) override {
    if (!std::exchange(wrote_, true) && !view_.quiet)
      PMUKIT_TRY(write_all(fd_, view_.first_lines, "the output"));
    if (view_.quiet) return {};
    if (view_.clears_screen && results.time) PMUKIT_TRY(write_all(fd_, "\033[H\033[2J", "the output"));
    return view_.changes_results() ? inner_->write(apply_view(view_, results)) : inner_->write(results);
  }

 private:
  const PerfView& view_;
  std::unique_ptr<StatLayout> inner_;
  bool& wrote_;
};

/// The engine refuses the term under -A, so it gets "percore=0".
std::string without_percore(std::string spec) {
  constexpr std::string_view kTerm = "percore";
  for (std::size_t at = spec.find(kTerm); at != std::string::npos; at = spec.find(kTerm, at + 1)) {
    const std::size_t end = std::min(spec.find_first_of(",/", at), spec.size());
    const std::string_view term = std::string_view(spec).substr(at, end - at);
    const bool starts_term = at > 0 && (spec[at - 1] == ',' || spec[at - 1] == '/');
    if (starts_term && (term == kTerm || term == "percore=1")) spec.replace(at, term.size(), "percore=0");
  }
  return spec;
}

class PerfStatFrontEnd final : public StatFrontEnd {
 public:
  PerfStatFrontEnd(const CommandLine& line, std::string source) : line_(line), source_(std::move(source)) {
    view_.clears_screen = line.has("--interval-clear");
    view_.quiet = line.has("--quiet");
  }

  Result<void> adjust(StatInvocation& invocation) override {
    const Platform platform = PMUKIT_TRY(invocation.common.counting_platform());
    Query& query = invocation.query;
    for (std::string& list : query.events) PMUKIT_TRY(check_events(platform, query, list));
    if (const auto type = line_.value("--cputype")) PMUKIT_TRY(choose_core_type(platform, *type, query));
    if (view_.has_placeholder) query.events.emplace_back(kPlaceholder);
    const bool prints_to_file = !invocation.output.empty() && invocation.mode != StatMode::record;
    if (prints_to_file && !invocation.style.perf_json) {
      const std::time_t now = std::time(nullptr);
      std::array<char, 32> date{};
      view_.first_lines = format("# started on {}\n", ctime_r(&now, date.data()));
    }
    const bool for_programs = invocation.style.perf_json || !invocation.style.separator.empty();
    keeps_stderr_clean_ = for_programs && !prints_to_file && invocation.descriptor == STDERR_FILENO;
    return {};
  }

  std::unique_ptr<StatLayout> make_layout(const StatLayout::Context& context) override {
    const StatStyle& style = context.style;
    auto inner = style.metrics_only                            ? make_perf_metric_columns(context, source_)
                 : style.perf_json || !style.separator.empty() ? make_stat_perf(context)
                                                               : make_perf_table(context, source_);
    return std::make_unique<PerfViewLayout>(context, view_, std::move(inner), wrote_);
  }

  /// perf's results share standard error with our messages, and scripts search them for the names of events.
  /// So what the results show by themselves, as <not supported> or :u, is said only with -v or on failure.
  void note(const Error& note) override {
    const bool is_shown = note.kind == ErrorKind::no_pmu || note.kind == ErrorKind::unsupported ||
                          note.kind == ErrorKind::permission || note.kind == ErrorKind::conflict;
    if (line_.has("--verbose") || !(is_shown || keeps_stderr_clean_)) return cli::say(note.message());
    held_.push_back(note);
  }

  Result<int> run(cli::Arguments arguments) {
    Result<int> status = run_stat(arguments, *this);
    const bool is_forbidden = std::ranges::count(held_, ErrorKind::permission, &Error::kind) != 0;
    if (!status && status.error().kind == ErrorKind::unsupported && !wrote_ && !is_forbidden &&
        (line_.has("--event") || line_.has("--pfm-events"))) {
      view_.has_placeholder = true;
      held_.clear();
      status = run_stat(arguments, *this);
    }
    // A command that is ended for us hasn't failed.
    const bool is_timed = line_.has("--timeout") || line_.has("--interval-count");
    if (status && wrote_) return is_timed && *status == 128 + SIGTERM ? 0 : *status;
    // With no results, a status is that of a command that couldn't start.
    if (status) return *status != 0 ? kPerfStatuses.failure : 0;
    for (const Error& note : held_) cli::say(note.message());
    return status;
  }

 private:
  /// Scripts find out whether a CPU has an event by perf's failure, where we would count the others.
  Result<void> check_events(const Platform& platform, const Query& query, std::string& list) {
    Result<Events> events = encode(platform, list, PMUKIT_TRY(parse_dialect(query.dialect)));
    if (!events) {
      events.error().kind = ErrorKind::usage;
      return fail(events.error());
    }
    const bool adds_up_cores = query.aggregation == Aggregation::cpu && line_.has("--percore-show-thread");
    for (const Event& event : *events) {
      const std::string_view name = cut(event.label, ':').first;
      const bool is_raw = name.starts_with('r') && parse_unsigned(name.substr(1), 16);
      if (event.kind == EventKind::native && !event.type && !is_raw) {
        return fail(ErrorKind::usage, format("this machine has no PMU {}", event.pmu->name),
                    "`pmukit doctor` says why", event.label);
      }
      if (adds_up_cores &&
          std::ranges::count(event.options, std::pair<std::string, std::string>("percore", "1")) != 0)
        view_.per_core[without_percore(event.label)] = event.label;
    }
    if (view_.per_core.empty()) return {};
    list = without_percore(list);
    view_.topology = PMUKIT_TRY(platform.machine().topology());
    return {};
  }

  Result<void> choose_core_type(const Platform& platform, const std::string& type, Query& query) {
    std::vector<std::string>& others = view_.hidden_core_types = {};
    std::vector<std::string_view> names;
    for (const Pmu* pmu : platform.core_pmus()) {
      names.emplace_back(pmu->name);
      if (pmu->name != type && pmu->name != "cpu_" + type) others.push_back(pmu->name);
    }
    if (others.size() == names.size())
      return fail(ErrorKind::usage, format("--cputype is '{}'", type), "give " + join(names, " or "));
    if (!others.empty()) query.merge = false;
    return {};
  }

  const CommandLine& line_;
  const std::string source_;
  PerfView view_;
  std::vector<Error> held_;
  bool keeps_stderr_clean_ = false;
  bool wrote_ = false;
};

class SavedCountsFrontEnd final : public StatFrontEnd {
 public:
  std::unique_ptr<StatLayout> make_layout(const StatLayout::Context& context) override {
    return make_perf_script_counts(context);
  }
};

constexpr compat::FlagRow kStatReportRows[] = {
    compat::passed(
        "-i,--input= -x,--field-separator= -j,--json-output -A,--no-aggr -M,--metrics= -o,--output= "
        "--metric-only --no-big-num --per-cache --per-cluster --per-core --per-die --per-node --per-socket"),
};

/// Reads the flags that follow `record` or `report`, on top of those before it.
Result<void> read_further(CommandLine& line, const compat::FlagTable& table) {
  std::vector<const char*> words;
  for (const std::string& word : line.operands) words.push_back(word.c_str());
  CommandLine further = PMUKIT_TRY(read_flags(table, std::span(words).subspan(1)));
  line.given.insert(line.given.end(), further.given.begin(), further.given.end());
  line.words.insert(line.words.end(), further.words.begin(), further.words.end());
  line.words.insert(line.words.begin(), line.operands[0]);
  line.operands = std::move(further.operands);
  return {};
}

Result<int> report_saved_counts(CommandLine& line) {
  PMUKIT_TRY(read_further(line, {"perf stat report", "", kStatReportRows}));
  PMUKIT_TRY(limit_operands(line, 0));
  pass_piped_input(line);
  if (!line.has("--input")) line.pass("--input", "perf.data");
  if (!line.has("--output") && !line.has("--log-fd")) line.pass("--log-fd", "2");
  return PerfStatFrontEnd(line, line.value("--input") == "-" ? "'pipe'" : "").run(line.arguments());
}

}  // namespace

Result<int> run_perf_stat(CommandLine& line) {
  const std::string first = line.operands.empty() ? "" : line.operands[0];
  if (first == "report") return report_saved_counts(line);
  if (first == "record") PMUKIT_TRY(read_further(line, compat::kPerfStat));
  if (first == "record" && !line.has("--output")) line.pass("--output", "perf.data");

  if (line.has("--per-cache")) {
    if (!same_name(line.value("--per-cache").value_or("L3"), "L3"))
      return fail(ErrorKind::usage, "--per-cache is only for the last level",
                  "use --per-cluster or --per-core");
    line.pass("--per-cache");
  }
  if (const std::optional<std::string> hook = line.value("--pre"); hook || line.has("--sync"))
    line.pass("--pre", line.has("--sync") ? format("{{ {}\n}} && sync", hook.value_or(":")) : *hook);
  if (!line.has("--pfm-events")) line.pass("--dialect", "perf");
  if (line.has("--repeat")) line.pass("--ignore-failure");
  const bool has_tasks = line.has("--pid") || line.has("--tid");
  if (has_tasks) std::erase(line.words, "--all-cpus");
  if (!has_tasks && line.operands.empty()) line.pass("--all-cpus");
  return PerfStatFrontEnd(line, "").run(line.arguments());
}

Result<int> print_saved_counts(const std::string& path) {
  SavedCountsFrontEnd front_end;
  return run_stat(std::array{"report", "--input", path.c_str(), "--log-fd", "1"}, front_end);
}

}  // namespace pmukit::commands
