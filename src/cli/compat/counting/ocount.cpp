// OProfile's `ocount`.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "cli/compat/counting/tools.hpp"
#include "events/encode/encode.hpp"

namespace pmukit::commands {
namespace {

class OcountLayout final : public StatLayout {
 public:
  OcountLayout(const Context& context, bool brief, bool& wrote)
      : StatLayout(context), brief_(brief), wrote_(wrote) {}

  Result<void> write(const Results& results) override {
    wrote_ = true;
    text_.clear();
    if (results.time) add_clock_time();
    text_ += '\n';
    std::size_t width = 0;
    for (const Subject& subject : results.subjects) width = std::max(width, name_of(subject).size() + 9);
    if (!brief_) add_heading(results, width);
    for (std::size_t i = 0; i < results.values.size(); ++i) {
      const Row row(results, i);
      if (shows(row)) add_row(row, width);
    }
    return write_all(fd_, text_, "the output");
  }

 private:
  [[nodiscard]] bool is_separated() const { return query_.aggregation != Aggregation::all; }

  void add_clock_time() {
    using std::chrono::seconds;
    const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
    const bool is_whole = schedule_.interval.value_or(seconds()) % seconds(1) == seconds();
    const std::string_view brief_label = query_.command.empty() ? "t:" : "timestamp,";
    append(text_, "\n{}{:.{}f}", brief_ ? brief_label : "Current time (seconds since epoch): ",
           is_whole ? std::floor(now.count()) : now.count(), is_whole ? 0 : 1);
  }

  static std::string duration_text(double seconds) {
    const auto whole = static_cast<std::uint64_t>(seconds);
    if (whole >= 60)
      return format(" {} minute{} and {} seconds", whole / 60, whole >= 120 ? "s" : "", whole % 60);
    return whole > 0 ? format("{:.1f} seconds", seconds) : format("{:.0f} nanoseconds", seconds * 1e9);
  }

  [[nodiscard]] std::string target() const {
    if (!query_.target) return utf8::printable(query_.command[0]);
    if (!query_.target->processes.empty()) return "the specified process(es)";
    if (!query_.target->threads.empty()) return "the specified thread(s)";
    return query_.target->cpus.empty() ? "the whole system" : "the specified CPU(s)";
  }

  void add_heading(const Results& results, std::size_t width) {
    if (!results.time)
      append(text_, "Events were actively counted for {}.\n", duration_text(results.times.elapsed));
    const bool is_scaled = std::ranges::count(results.values, Status::estimated, &Value::status) != 0;
    append(text_, "Event counts ({}) for {}:\n\t{:<{}}", is_scaled ? "scaled" : "actual", target(), "Event",
           width);
    if (is_separated()) append(text_, "{:<10}", query_.aggregation == Aggregation::cpu ? "CPU" : "Task ID");
    append(text_, "{:<25}% time counted\n", "Count");
  }

  void add_row(const Row& row, std::size_t width) {
    const std::string name = utf8::printable(name_of(row.subject));
    const int element = query_.aggregation == Aggregation::cpu ? row.aggregate.cpu : row.aggregate.thread;
    const std::optional<std::uint64_t> count = row.value.count;
    const std::string number = count ? std::to_string(*count) : "-";
    const std::string share = !count              ? "Event not counted"
                              : row.value.partial ? "Partial count"
                                                  : format("{:.2f}", 100 * row.value.coverage);
    if (brief_) {
      if (is_separated()) append(text_, "{},", element);
      return append(text_, "{},{},{}\n", name, number, share);
    }
    append(text_, "\t{:<{}}", name, width);
    if (is_separated()) append(text_, "{:<10}", element);
    append(text_, "{:<25}{}\n", group_digits(number, ","), share);
  }

  const bool brief_;
  bool& wrote_;
  std::string text_;
};

class OcountFrontEnd final : public StatFrontEnd {
 public:
  explicit OcountFrontEnd(bool brief) : brief_(brief) {}

  Result<void> adjust(StatInvocation& invocation) override {
    Query& query = invocation.query;
    if (query.events.empty())
      query.events = {oprofile_default_event(PMUKIT_TRY(invocation.common.counting_platform()))};
    if (!query.command.empty()) return {};
    return cli::print(format("ocount: Press Ctl-c or 'kill -SIGINT {}' to stop counting\n", getpid()));
  }
  std::unique_ptr<StatLayout> make_layout(const StatLayout::Context& context) override {
    return std::make_unique<OcountLayout>(context, brief_, wrote);
  }

  bool wrote = false;

 private:
  bool brief_;
};

}  // namespace

std::string oprofile_default_event(const Platform& platform) {
  for (const char* name : {"CPU_CLK_UNHALTED", "CPU_CYCLES"}) {
    if (encode(platform, name, Dialect::ocount)) return name;
  }
  return "CYCLES";
}

Result<void> count_all_or_nothing(CommandLine& line, StatFrontEnd& front_end, const bool& wrote) {
  line.pass("--strict");
  Result<int> status = run_stat(line.arguments(), front_end);
  if (status || (wrote && status.error().kind == ErrorKind::unsupported)) return {};
  // Those tools have no such flag.
  if (status.error().remedy.find("--strict") != std::string::npos) status.error().remedy.clear();
  return fail(status.error());
}

Result<int> run_ocount(CommandLine& line) {
  const auto modes =
      std::ranges::count_if(std::array{"--system-wide", "--cpu-list", "--process-list", "--thread-list"},
                            [&](const char* flag) { return line.has(flag); });
  if (modes + (line.operands.empty() ? 0 : 1) != 1)
    return fail(ErrorKind::usage, "ocount needs exactly one thing to count",
                "give a command, -s, -C, -p or -r");
  if (const std::optional<std::string> interval = line.value("--time-interval")) {
    const auto [length, count] = cut(*interval, ':');
    line.pass("--interval", length);
    if (!count.empty()) line.pass("--interval-count", count);
  }
  const std::optional<std::string> path = line.value("--output-file");
  line.pass(path ? "--output" : "--log-fd", path.value_or("1"));
  line.pass("--dialect", "ocount");
  OcountFrontEnd front_end(line.has("--brief-format"));
  PMUKIT_TRY(count_all_or_nothing(line, front_end, front_end.wrote));
  return front_end.wrote ? 0 : kOprofileStatuses.failure;
}

}  // namespace pmukit::commands
