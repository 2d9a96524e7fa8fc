// FreeBSD's `pmcstat`, as it counts and samples.
#include <regex.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <csignal>
#include <ctime>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "cli/compat/counting/tools.hpp"
#include "events/encode/encode.hpp"
#include "events/machine/tasks.hpp"
#include "tools/browse/listing.hpp"

namespace pmukit::commands {
namespace {

constexpr double kLongestSeconds = 1e8;

/// One of -p, -s, -P and -S, with the settings that the flags before it had made.
struct Allocation {
  char kind = 0;
  std::string spec;
  CpuList cpus;  // Empty: all.
  std::string period;
  bool descendants = false;
  bool cumulative = false;
  bool call_chains = true;

  [[nodiscard]] bool is_of_system() const { return to_lower(kind) == 's'; }
  [[nodiscard]] bool samples() const { return kind != to_lower(kind); }
};

Result<std::vector<Allocation>> allocations_of(const CommandLine& line) {
  std::vector<Allocation> all;
  Allocation next;
  for (const compat::GivenFlag& flag : line.given) {
    const char letter = flag.name[1];
    const std::string value = flag.value.value_or("");
    if (letter == 'C') next.cumulative = !next.cumulative;
    if (letter == 'd') next.descendants = !next.descendants;
    if (letter == 'N') next.call_chains = !next.call_chains;
    if (letter == 'c') next.cpus = value == "*" ? CpuList() : PMUKIT_TRY(parse_cpu_list(value));
    if (letter == 'n') {
      const std::uint64_t period = parse_c_unsigned(value).value_or(0);
      if (period == 0) return fail(ErrorKind::usage, format("-n is '{}'", value), "give 1 or more");
      next.period = std::to_string(period);
    }
    if (to_lower(letter) != 'p' && to_lower(letter) != 's') continue;
    if (split_specs(value, Dialect::pmcstat).size() != 1)
      return fail(ErrorKind::usage, "it has a word that is no qualifier", "give each event a flag of its own",
                  value);
    next.kind = letter;
    next.spec = value;
    all.push_back(next);
  }
  return all;
}

/// One run has one target, and its samples have one form.
Result<void> check_alike(const Allocation& first, const Allocation& other) {
  const auto differ = [&](std::string what) {
    return fail(ErrorKind::usage, format("{} and {} differ in {}", first.spec, other.spec, what),
                "run one pmcstat as the command of another");
  };
  if (first.kind != other.kind) return differ(format("kind, -{} and -{}", first.kind, other.kind));
  if (!first.is_of_system() && first.descendants != other.descendants) return differ("-d");
  if (!first.samples()) return {};
  if (first.is_of_system() && first.cpus != other.cpus) return differ("-c");
  if (first.period != other.period) return differ("-n");
  if (first.call_chains != other.call_chains) return differ("-N");
  return {};
}

/// -t takes a process's id, or an extended regular expression for the names of processes.
Result<std::string> processes_matching(const std::string& pattern) {
  if (parse_unsigned(pattern, 10)) return pattern;
  const std::vector<int> processes = PMUKIT_TRY(tasks::all_processes());
  regex_t expression{};
  if (regcomp(&expression, pattern.c_str(), REG_EXTENDED | REG_NOSUB) != 0)
    return fail(ErrorKind::usage, "not a regular expression", "give one, or the id of a process", pattern);
  std::vector<std::string> ids;
  for (const int process : processes) {
    if (process != getpid() && regexec(&expression, tasks::name_of(process).c_str(), 0, nullptr, 0) == 0)
      ids.push_back(std::to_string(process));
  }
  regfree(&expression);
  if (ids.empty()) return fail(ErrorKind::bad_input, "no process has such a name", "see `ps -e`", pattern);
  return join(ids, ",");
}

Result<void> pass_target(CommandLine& line, std::span<const Allocation> all) {
  if (!all[0].is_of_system()) {
    if (line.has("-c")) return fail(ErrorKind::usage, "-c is for -s and -S", "drop it");
    if (line.has("-t") == !line.operands.empty())
      return fail(ErrorKind::usage, "-p and -P need either a command or -t", "give one of them");
    for (const compat::GivenFlag& flag : line.given) {
      if (flag.name == "-t") line.pass("--pid", PMUKIT_TRY(processes_matching(flag.value.value_or(""))));
    }
    if (line.has("-t") && all[0].descendants) line.pass("--tree");
    return {};
  }
  if (line.has("-t")) return fail(ErrorKind::usage, "-t is for -p and -P", "drop it");
  std::vector<std::string> lists;
  for (const Allocation& each : all) lists.push_back(format_cpu_list(each.cpus));
  if (std::ranges::count(lists, "") != 0) {
    line.pass("--all-cpus");
  } else {
    line.pass("--cpus", join(lists, ","));
  }
  return {};
}

/// Without -d, pmcstat follows a process's threads, but not its children.
void choose_inheritance(const Allocation& allocation, Query& query) {
  if (allocation.is_of_system() || allocation.descendants) return;
  query.inherit = Inherit::threads;
  if (query.target) query.target->inherit = Inherit::threads;
}

class PmcstatLayout final : public StatLayout {
 public:
  PmcstatLayout(const Context& context, std::span<const Allocation> allocations, bool& wrote)
      : StatLayout(context), allocations_(allocations), wrote_(wrote) {}

  Result<void> write(const Results& results) override {
    constexpr std::size_t kLinesUnderHeading = 23;
    if (!std::exchange(wrote_, true)) choose_columns(results);
    std::string text;
    if (lines_++ % kLinesUnderHeading == 0) {
      text = "# ";
      for (const Column& column : columns_) append(text, "{:>{}} ", column.title, column.width());
      text += '\n';
    }
    text += "  ";
    for (Column& column : columns_) append(text, "{:>{}} ", next_cell(column, results), column.width());
    return write_all(fd_, text + '\n', "the output");
  }

 private:
  struct Column {
    std::size_t index;
    std::string title;
    bool cumulative;
    std::uint64_t sum = 0;
    bool has_gap = false;
    bool was_inexact = false;

    /// At least the digits of a counter of 48 bits.
    [[nodiscard]] std::size_t width() const { return std::max<std::size_t>(title.size(), 15); }
  };

  void choose_columns(const Results& results) {
    for (std::size_t subject = 0; subject < results.subjects.size(); ++subject) {
      const Allocation& allocation = allocations_[std::min(subject, allocations_.size() - 1)];
      const std::string name = utf8::printable(cut(results.subjects[subject].name, ',').first);
      for (std::size_t index = subject; index < results.values.size(); index += results.subjects.size()) {
        const Row row(results, index);
        const CpuList& cpus = allocation.cpus;
        if (!row.value.applies || (!cpus.empty() && std::ranges::count(cpus, row.aggregate.cpu) == 0))
          continue;
        columns_.push_back(
            {index, allocation.is_of_system() ? format("s/{:02}/{}", row.aggregate.cpu, name) : "p/" + name,
             allocation.cumulative});
      }
    }
  }

  static std::string next_cell(Column& column, const Results& results) {
    const Value& value = results.values[column.index];
    // The layout has no room for a status.
    if ((value.partial || value.status == Status::estimated) && !std::exchange(column.was_inexact, true))
      cli::say(format("{} is {}: {}", column.title, value.partial ? "partial" : "an estimate", value.reason));
    column.has_gap = (column.cumulative && column.has_gap) || !value.count;
    column.sum = (column.cumulative ? column.sum : 0) + value.count.value_or(0);
    return column.has_gap ? "<not-counted>" : std::to_string(column.sum);
  }

  std::span<const Allocation> allocations_;
  bool& wrote_;
  std::vector<Column> columns_;
  std::size_t lines_ = 0;
};

class PmcstatFrontEnd final : public StatFrontEnd {
 public:
  explicit PmcstatFrontEnd(std::span<const Allocation> allocations) : allocations_(allocations) {}

  Result<void> adjust(StatInvocation& invocation) override {
    choose_inheritance(allocations_[0], invocation.query);
    return {};
  }
  std::unique_ptr<StatLayout> make_layout(const StatLayout::Context& context) override {
    return std::make_unique<PmcstatLayout>(context, allocations_, wrote);
  }

  bool wrote = false;

 private:
  std::span<const Allocation> allocations_;
};

std::string as_milliseconds(double seconds) { return std::to_string(std::llround(1000 * seconds)); }

Result<int> count_as_pmcstat(CommandLine& line, std::span<const Allocation> all,
                             std::optional<double> duration) {
  if (line.has("-O") || line.has("-n"))
    return fail(ErrorKind::usage, "-O and -n are for -P and -S", "drop them");
  line.pass("--interval",
            as_milliseconds(PMUKIT_TRY(number_of_flag(line, "-w", 0.001, kLongestSeconds)).value_or(5)));
  if (duration) line.pass("--timeout", as_milliseconds(*duration));
  if (const auto path = line.value("-o")) line.pass("--output", *path);
  if (all[0].is_of_system()) line.pass("--per-cpu");
  PmcstatFrontEnd front_end(all);
  PMUKIT_TRY(count_all_or_nothing(line, front_end, front_end.wrote));
  return front_end.wrote ? 0 : kPmcstatStatuses.failure;
}

/// The recorder ends at SIGTERM, and passes it on to its command.
Result<void> terminate_after(double seconds) {
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGTERM;
  const auto nanoseconds = std::llround(seconds * 1e9);
  const itimerspec time{.it_value = {nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000}};
  timer_t timer{};
  if (timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 && timer_settime(timer, 0, &time, nullptr) == 0)
    return {};
  return fail_errno(errno, "set", "the timer of -l");
}

/// Empty if each event has a period in its table. pmcstat never samples by frequency.
Result<std::string> default_period(std::span<const Allocation> all) {
  const Platform platform = PMUKIT_TRY(Platform::open());
  for (const Allocation& each : all) {
    const Events events = PMUKIT_TRY(encode(platform, each.spec, Dialect::pmcstat));
    if (!events[0].row || events[0].row->period() == 0) return "65536";
  }
  return "";
}

Result<int> sample_as_pmcstat(CommandLine& line, std::span<const Allocation> all,
                              std::optional<double> duration) {
  const Allocation& first = all[0];
  const std::optional<std::string> log = line.value("-O");
  if (!log)
    return fail(ErrorKind::usage, "-P and -S need -O FILE", "give one, and then read it with -R FILE -G -");
  line.pass("--output", *log);
  line.pass("--quiet");
  if (const std::string period = first.period.empty() ? PMUKIT_TRY(default_period(all)) : first.period;
      !period.empty())
    line.pass("--count", period);
  if (first.call_chains) line.pass("-g");
  std::optional<RecordJob> job = PMUKIT_TRY(parse_record_flags(line.arguments()));
  if (!job) return 0;
  choose_inheritance(first, job->query);
  bool wrote = false;
  RecordListener listener{.wrote_file = [&](const record::Summary&) { wrote = true; }};
  listener.started = [&] {
    const Result<void> set = duration ? terminate_after(*duration) : Result<void>();
    if (!set) cli::say(set.error().message());
  };
  PMUKIT_TRY(run_record(*job, listener));
  return wrote ? 0 : kPmcstatStatuses.failure;
}

Result<int> list_as_pmcstat(const std::optional<std::string>& part) {
  const Platform platform = PMUKIT_TRY(Platform::open());
  const browse::Listing listing = PMUKIT_TRY(browse::list_events(platform, browse::Search({})));
  std::string text;
  for (const browse::Entry& entry : listing.entries) {
    if (!entry.present || entry.refused || entry.category == browse::Category::tracepoint) continue;
    const std::string name = utf8::printable(entry.row ? to_lower(entry.name) : std::string(entry.name));
    if (!part) append(text, "\t{}\n", name);
    if (part && contains_name(name, *part))
      append(text, "{}:\t{}\n", name, utf8::printable(entry.description));
  }
  PMUKIT_TRY(cli::print(text));
  return 0;
}

}  // namespace

Result<int> run_pmcstat(CommandLine& line) {
  if (line.has("-L") || line.has("-u"))
    return list_as_pmcstat(line.has("-L") ? std::nullopt : line.value("-u"));
  for (const std::string_view flag : {"-G", "-T", "-i", "-r", "-z"}) {
    if (!line.has(flag)) continue;
    return fail(ErrorKind::usage, format("{} is supported only with -R", flag),
                flag == "-T" ? "`pmukit top` samples live" : "record with -O FILE first");
  }
  const std::vector<Allocation> all = PMUKIT_TRY(allocations_of(line));
  if (all.empty()) return fail(ErrorKind::usage, "no event is named", "give -p, -s, -P or -S; -L lists them");
  for (const Allocation& each : all) {
    PMUKIT_TRY(check_alike(all[0], each));
    line.pass("--event", each.spec);
  }
  line.pass("--dialect", "pmcstat");
  PMUKIT_TRY(pass_target(line, all));
  const std::optional<double> duration = PMUKIT_TRY(number_of_flag(line, "-l", 0.001, kLongestSeconds));
  return all[0].samples() ? sample_as_pmcstat(line, all, duration) : count_as_pmcstat(line, all, duration);
}

}  // namespace pmukit::commands
