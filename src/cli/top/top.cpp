#include <unistd.h>

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "cli/shared/command.hpp"
#include "stat/overview.hpp"
#include "stat/stat.hpp"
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
  stat::Request request;
  std::string sort;
  bool plain = false;
};

Result<count::Per> chosen_aggregation(const std::array<bool, kAggregations.size()>& flags) {
  if (std::ranges::count(flags, true) > 1)
    return fail(ErrorKind::usage, "the --per flags exclude each other", "keep one");
  const auto* chosen = std::ranges::find(flags, true);
  return chosen == flags.end() ? count::Per::cpu
                               : kAggregations[static_cast<std::size_t>(chosen - flags.begin())].per;
}

/// None if the user asked for the help.
Result<std::optional<TopInvocation>> parse_top_flags(cli::Arguments arguments) {
  TopInvocation out;
  stat::Request& request = out.request;
  std::optional<std::string> cpus;
  std::string cgroups;
  std::optional<std::int64_t> interval, frames;
  std::array<bool, kAggregations.size()> per{};
  bool topdown = false;

  cli::Options options("top", kTopSummary, kTopExamples);
  options.option("-e,--event", "SPEC,...", request.events, "Events to show, as rates; see `pmukit list`");
  options.option("-M,--metrics", "LIST", request.metrics, "Metrics, groups, NAME=FORMULA or FILE.toml");
  options.flag("--topdown", topdown, "The first level of the top-down tree");
  options.option("-C,--cpus", "LIST", cpus, "Count only on these CPUs, such as 0-3,8");
  options.option("-G,--cgroup", "NAME,...", cgroups, "Count in each of these cgroups");
  for (std::size_t i = 0; i < per.size(); ++i) {
    const std::string_view name = kAggregations[i].name;
    options.flag("--per-" + to_lower(name), per[i], format("Start with a line for each {}", name));
  }
  options.option("-s,--sort", "NAME", out.sort, "Start with the highest of this event or metric first");
  options.option("-I,--interval", "MS", interval, "The time between frames (default 1000)");
  options.option("-n,--interval-count", "N", frames, "Stop after this many frames");
  options.flag("-b,--batch", out.plain, "Print one frame after another, as when not on a terminal");
  out.common.add_platform(options);
  out.common.add_dialect(options);
  if (!PMUKIT_TRY(options.parse(arguments))) return std::nullopt;

  const std::chrono::milliseconds step(interval.value_or(1000));
  if (step.count() < 10 || step.count() > 86'400'000)
    return fail(ErrorKind::usage, format("-I is {}", step.count()), "give milliseconds, from 10 up to a day");
  if (frames.value_or(1) < 1) return fail(ErrorKind::usage, "-n leaves no frame to show", "give 1 or more");
  request.interval = step;
  request.interval_count = frames;
  request.topdown_level = topdown ? 1 : 0;
  request.per = PMUKIT_TRY(chosen_aggregation(per));
  request.dialect = PMUKIT_TRY(out.common.dialect());
  count::Scope& scope = request.scope.emplace();
  if (cpus) scope.cpus = PMUKIT_TRY(parse_cpu_list(*cpus));
  if (cpus && scope.cpus.empty()) return fail(ErrorKind::usage, "-C has no CPU", "give a list such as 0-3,8");
  for (const std::string_view name : split(cgroups, ',')) scope.cgroups.emplace_back(name);
  return out;
}

class TopDisplay final : public stat::Observer {
 public:
  explicit TopDisplay(const TopInvocation& invocation)
      : view_(STDOUT_FILENO, invocation.request.per, invocation.sort) {
    if (!invocation.plain && Terminal::is_usable()) terminal_.emplace();
  }
  [[nodiscard]] bool is_live() const { return terminal_.has_value(); }

  /// Notes come before the screen is taken, so they are still there afterwards.
  void note(const Error& note) override {
    cli::say(note.message());
    view_.add_note(note.message());
  }

  Result<void> report(const stat::Report& report) override {
    PMUKIT_TRY(view_.take(Sheet::of(report)));
    return report.per == count::Per::all ? show() : Result<void>();  // The totals come last.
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
  std::optional<Terminal> terminal_;
};

Result<int> run_top(cli::Arguments arguments) {
  std::optional<TopInvocation> invocation = PMUKIT_TRY(parse_top_flags(arguments));
  if (!invocation) return 0;
  const Platform platform = PMUKIT_TRY(invocation->common.counting_platform());
  stat::Request& request = invocation->request;
  TopDisplay display(*invocation);
  if (request.events.empty() && request.metrics.empty() && request.topdown_level == 0) {
    if (const std::optional<Error> lack = stat::add_overview(request, kernel::live(), platform))
      display.note(*lack);
  }
  // Every aggregation is kept up, so that a key shows another at once.
  for (const Aggregation& other : kAggregations) {
    if (display.is_live() && other.per != request.per && platform.machine().topology())
      request.also_per.push_back(other.per);
  }
  request.also_per.push_back(count::Per::all);
  return stat::count_events(kernel::live(), platform, request, display);
}

}  // namespace

extern const cli::Command top_command = {"top", kTopSummary, run_top};

}  // namespace pmukit::commands
