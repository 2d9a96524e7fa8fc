// The view by process. The kernel's accounts cover every process, and the busiest get counters too.
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "events/machine/tasks.hpp"
#include "live_count.hpp"
#include "os/inspect/inspect.hpp"
#include "overview.hpp"
#include "source.hpp"
#include "utilisation.hpp"

namespace pmukit::commands {
namespace {

/// Each takes a descriptor for each of its threads and each event.
constexpr std::size_t kMostCountedProcesses = 100;
/// Where there are more, a look of this length finds those that are busy at the start.
constexpr std::chrono::milliseconds kFirstLook{20};
/// The accounts of a process that doesn't run are read once in this many intervals. Only its memory can
/// change.
constexpr std::uint64_t kIntervalsBetweenIdleReads = 16;

class ProcessSource final : public Source {
 public:
  explicit ProcessSource(SourceRequest request)
      : request_(std::move(request)), target_(request_.query.target.value_or(Target())) {}

  Result<void> open() {
    PMUKIT_TRY(tasks::check_proc());
    Query& query = request_.query;
    if (names_nothing(query)) {
      if (const auto lack = add_overview(query, By::process, kernel::live(), request_.platform))
        request_.note(*lack);
    }
    if (!names_nothing(query)) {
      query.target = Target::calling_thread();
      query.aggregation = Aggregation::all;
      resolved_ = PMUKIT_TRY(resolve_shared(request_.platform, query));
      PMUKIT_TRY(check_is_divisible(*resolved_, "processes"));
      // A count of this thread shows what can be counted at all, and gives the columns.
      counted_columns_.add_columns(
          PMUKIT_TRY(LiveCount::open(resolved_, Target::calling_thread(), kWhole, request_.note))->results());
    }
    PMUKIT_TRY(read_accounts());
    if (resolved_ && processes_.size() > kMostCountedProcesses) {
      std::this_thread::sleep_for(kFirstLook);
      PMUKIT_TRY(read_accounts());
    }
    count_the_busiest(true);
    // Opening took time, which is no part of the first interval.
    return read_interval();
  }

  [[nodiscard]] bool is_over() const override { return processes_.empty(); }

  Result<void> end_interval() override {
    PMUKIT_TRY(read_interval());
    grid_ = {.title = "per process", .heading = "    PID COMMAND", .page = "process", .sort = 1, .start = 0};
    grid_.keys = "Enter functions  < > sort  r reverse  up, down choose";
    grid_.columns = {
        {"cpu", "%", 6}, {"system", "%", 6}, {"memory", "B", 5}, {"threads", "", 5}, {"faults", "/s", 7}};
    grid_.columns.insert(grid_.columns.end(), counted_columns_.columns.begin(),
                         counted_columns_.columns.end());
    for (auto& [pid, process] : processes_) add_line(pid, process);
    count_the_busiest(false);
    return {};
  }

  Result<Grid> grid(std::size_t /*index*/) override { return grid_; }

  [[nodiscard]] std::optional<Target> target_of(const std::string& chosen) const override {
    const std::optional<std::uint64_t> pid = parse_unsigned(chosen, 10);
    return pid ? std::optional(Target{.processes = {static_cast<int>(*pid)}}) : std::nullopt;
  }

 private:
  static constexpr std::array kWhole = {Aggregation::all};

  struct Accounts : usage::Process {
    std::uint64_t cpu_time = 0;
  };
  struct Watched {
    Accounts earlier;  // All 0 if it was born in the interval.
    Accounts latest;
    std::unique_ptr<LiveCount> count;
    std::string why_uncounted;  // Set once it is known that it can't be.

    [[nodiscard]] double cpu_time() const { return growth(earlier.cpu_time, latest.cpu_time); }
  };

  [[nodiscard]] Result<std::vector<int>> wanted_processes() const {
    if (target_.processes.empty()) return tasks::all_processes();
    std::vector<int> wanted = target_.processes;
    const std::multimap<int, int> children =
        target_.tree ? PMUKIT_TRY(tasks::processes_by_parent()) : std::multimap<int, int>();
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      const auto [first, last] = children.equal_range(wanted[i]);
      for (auto child = first; child != last; ++child) wanted.push_back(child->second);
    }
    return wanted;
  }

  /// False if it has ended.
  bool read_accounts(int pid, Watched& process) const {
    const std::optional<std::uint64_t> cpu_time = usage::cpu_time_of(pid);
    if (!cpu_time) return false;
    process.earlier = process.latest;
    const bool is_its_turn = (intervals_ + static_cast<std::uint64_t>(pid)) % kIntervalsBetweenIdleReads == 0;
    if (*cpu_time == process.latest.cpu_time && process.latest.threads != 0 && !is_its_turn) return true;
    std::optional<usage::Process> now = usage::of_process(pid);
    if (!now || now->has_ended) return false;
    if (now->start_time != process.latest.start_time) process = {};
    // The kernel takes the counters from a process that runs a setuid program, and they then stand still.
    if (now->start_stack != process.latest.start_stack) {
      process.count.reset();
      process.why_uncounted.clear();
    }
    process.latest = {std::move(*now), *cpu_time};
    return true;
  }

  Result<void> read_accounts() {
    const auto now = std::chrono::steady_clock::now();
    seconds_ = std::chrono::duration<double>(now - std::exchange(read_at_, now)).count();
    ++intervals_;
    std::map<int, Watched> living;
    for (const int pid : PMUKIT_TRY(wanted_processes())) {
      if (living.contains(pid)) continue;
      Watched& process = processes_[pid];
      if (read_accounts(pid, process)) living.emplace(pid, std::move(process));
    }
    processes_ = std::move(living);
    return {};
  }

  Result<void> read_interval() {
    PMUKIT_TRY(read_accounts());
    for (auto& [pid, process] : processes_) {
      if (process.count) process.count->end_interval();
    }
    return {};
  }

  void start_count(int pid, Watched& process) const {
    std::optional<Error> refusal;
    Result<std::unique_ptr<LiveCount>> count =
        LiveCount::open(resolved_, {.processes = {pid}, .inherit = Inherit::threads}, kWhole,
                        [&](const Error& note) { refusal = refusal.value_or(note); });
    if (count) {
      process.count = std::move(*count);
    } else {
      process.why_uncounted = count::without_place(refusal.value_or(count.error()));
    }
  }

  /// A process keeps its counters until a busier one needs their place.
  void count_the_busiest(bool idle_ones_too) {
    if (!resolved_) return;
    std::vector<std::pair<int, Watched*>> ranked;
    for (auto& [pid, process] : processes_) {
      if (!process.why_uncounted.empty()) continue;
      if (!process.count && process.cpu_time() == 0 && !idle_ones_too) continue;
      if (process.count || request_.sees_everyone || inspect::may_observe(pid)) {
        ranked.emplace_back(pid, &process);
      } else {
        process.why_uncounted = "another user's process, or a protected one";
      }
    }
    std::ranges::sort(ranked, std::greater(), [](const auto& entry) {
      return std::tuple(entry.second->cpu_time(), entry.second->count != nullptr,
                        entry.second->latest.cpu_time);
    });
    const std::size_t most =
        std::min(ranked.size(), std::max(kMostCountedProcesses, target_.processes.size()));
    for (const auto& [pid, process] : std::span(ranked).subspan(most)) process->count.reset();
    for (const auto& [pid, process] : std::span(ranked).first(most)) {
      if (!process->count) start_count(pid, *process);
    }
  }

  void add_line(int pid, const Watched& process) {
    const Accounts& before = process.earlier;
    const Accounts& now = process.latest;
    const double cpu = process.cpu_time() / 1e7 / seconds_;
    // The time is exact, and ticks tell only how it was divided.
    const double system_ticks = growth(before.system_ticks, now.system_ticks);
    const double ticks = system_ticks + growth(before.user_ticks, now.user_ticks);
    std::optional<double> system;
    if (ticks != 0 || cpu == 0) system = cpu * system_ticks / std::max(ticks, 1.0);
    Grid::Line line{
        format("{:>7} {}", pid, utf8::printable(now.name)),
        {Grid::Cell::percent(cpu), Grid::Cell::percent(system),
         Grid::Cell::amount(static_cast<double>(now.resident_pages) * getpagesize()),
         Grid::Cell::whole(now.threads), Grid::Cell::amount(growth(before.faults, now.faults) / seconds_)},
        std::to_string(pid)};
    if (process.count) grid_.add_cells(line, process.count->results(), 0);
    grid_.add_uncounted(line,
                        process.why_uncounted.empty()
                            ? "a process is counted from the interval after it is found among the busiest"
                            : process.why_uncounted);
    grid_.lines.push_back(std::move(line));
  }

  SourceRequest request_;
  Target target_;
  std::shared_ptr<const count::Resolved> resolved_;  // Null if there is nothing to count.
  Grid counted_columns_;
  std::map<int, Watched> processes_;
  std::chrono::steady_clock::time_point read_at_;
  double seconds_ = 0;
  std::uint64_t intervals_ = 0;
  Grid grid_;
};

}  // namespace

Result<std::unique_ptr<Source>> open_processes(SourceRequest request) {
  auto source = std::make_unique<ProcessSource>(std::move(request));
  PMUKIT_TRY(source->open());
  return source;
}

}  // namespace pmukit::commands
