#include <unistd.h>

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "cli/shared/counting/process.hpp"
#include "count/run/run.hpp"
#include "overview.hpp"
#include "view.hpp"

namespace pmukit::commands {
namespace {

constexpr std::string_view kTopSummary = "Watch events and metrics live, for each CPU or socket";
constexpr std::string_view kTopExamples = R"(
pmukit top
pmukit top -e cycles,cache-misses -M ipc --sort cache-misses
pmukit top --per-socket -M memory_bandwidth,power
pmukit top -b -n 3 -I 500 -e page-faults
)";

struct TopInvocation {
  cli::CommonFlags common;
  Query query;
  Schedule schedule;
  std::string sort;
  bool plain = false;
};

/// None if the user asked for the help.
Result<std::optional<TopInvocation>> parse_top_flags(cli::Arguments arguments) {
  TopInvocation out;
  cli::QueryFlags query;
  cli::ScheduleFlags schedule;
  std::optional<std::int64_t> frames;
  cli::Options options("top", kTopSummary, kTopExamples);
  query.add_events(options);
  query.add_metrics(options);
  query.add_topdown(options);
  query.add_levels(options);
  query.add_cpus(options);
  query.add_cgroups(options, false);
  query.add_aggregation(options, false);
  schedule.add_intervals(options);
  options.option("-n", "N", frames, "The same as --interval-count");
  options.option("-s,--sort", "NAME", out.sort, "Start with the highest of this event or metric first");
  options.flag("-b,--batch", out.plain, "Print one frame after another, as when not on a terminal");
  out.common.add_platform(options);
  out.common.add_dialect(options);
  if (!PMUKIT_TRY(options.parse(arguments))) return std::nullopt;

  out.query = PMUKIT_TRY(query.query(out.common, true));
  if (out.query.aggregation == Aggregation::all) out.query.aggregation = Aggregation::cpu;
  out.schedule = PMUKIT_TRY(schedule.schedule());
  const std::chrono::nanoseconds step = out.schedule.interval.value_or(std::chrono::seconds(1));
  PMUKIT_TRY(cli::in_range(step / std::chrono::milliseconds(1), "-I", 10, 86'400'000));
  out.schedule.interval = step;
  if (frames) out.schedule.interval_count = PMUKIT_TRY(cli::in_range(*frames, "-n", 1, INT64_MAX));
  return out;
}

class TopDisplay final : public count::Observer {
 public:
  TopDisplay(const TopInvocation& invocation, const Machine& machine)
      : view_(STDOUT_FILENO, invocation.query.aggregation, invocation.sort) {
    if (!invocation.plain && Terminal::is_usable()) terminal_.emplace();
    // Every aggregation is kept up, so that a key shows another at once.
    for (const Aggregation other :
         {Aggregation::cpu, Aggregation::core, Aggregation::die, Aggregation::socket, Aggregation::node}) {
      if (terminal_ && other != invocation.query.aggregation && machine.topology()) further_.push_back(other);
    }
    further_.push_back(Aggregation::all);
  }

  [[nodiscard]] std::vector<Aggregation> further_aggregations() const override { return further_; }

  /// Notes come before the screen is taken, so they are still there afterwards.
  void note(const Error& note) override {
    cli::say(note.message());
    view_.add_note(note.message());
  }

  Result<void> report(const Results& results) override {
    if (!results.time) return {};
    PMUKIT_TRY(view_.take(Grid::of(results)));
    return results.aggregation == Aggregation::all ? show() : Result<void>();  // The totals come last.
  }

  std::span<pollfd> watched() override { return terminal_ ? terminal_->watched() : std::span<pollfd>(); }

  Result<bool> attend() override {
    if (!terminal_) return true;
    for (const Key key : terminal_->take_keys()) {
      if (key == Key::quit) return false;
      view_.press(key);
    }
    PMUKIT_TRY(show());
    return true;
  }

 private:
  Result<void> show() {
    if (!terminal_) return cli::print(join(view_.render({}), "\n") + "\n\n");
    return terminal_->draw(view_.render(Terminal::size()));
  }

  View view_;
  std::vector<Aggregation> further_;
  std::optional<Terminal> terminal_;
};

Result<int> run_top(cli::Arguments arguments) {
  std::optional<TopInvocation> invocation = PMUKIT_TRY(parse_top_flags(arguments));
  if (!invocation) return 0;
  const Platform platform = PMUKIT_TRY(invocation->common.counting_platform());
  Query& query = invocation->query;
  TopDisplay display(*invocation, platform.machine());
  if (query.events.empty() && query.metrics.empty() && query.topdown_level == 0) {
    if (const std::optional<Error> lack = add_overview(query, kernel::live(), platform)) display.note(*lack);
  }
  cli::CountingProcess process;
  return count::run(kernel::live(), process.launcher(), platform, query, invocation->schedule, display);
}

}  // namespace

extern const cli::Command top_command = {"top", kTopSummary, run_top};

}  // namespace pmukit::commands
