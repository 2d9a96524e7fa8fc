#include "tools/compare/compare.hpp"

#include <algorithm>
#include <numeric>
#include <random>

#include "base/format.hpp"
#include "base/text.hpp"
#include "count/modifiers.hpp"
#include "count/session.hpp"
#include "events/machine/tasks.hpp"
#include "os/diagnose/diagnose.hpp"

namespace pmukit::compare {
namespace {

/// One subject's value in each round, for one command.
struct Series {
  std::vector<double> values;
  Status status = Status::exact;
  std::string reason;  // Set once a run has had no whole value.

  void add(const Value& value) {
    values.push_back(value.value.value_or(0));
    status = weakest(status, value.status);
    if (reason.empty() && (!value.value || value.partial)) reason = value.reason;
  }
};

class Comparer {
 public:
  Comparer(kernel::Kernel& kernel, launch::Launcher& launcher, const Trial& trial, count::Resolved resolved)
      : kernel_(kernel),
        launcher_(launcher),
        trial_(trial),
        session_(kernel, std::make_shared<const count::Resolved>(std::move(resolved))) {}

  Result<Comparison> compare() {
    PMUKIT_TRY(open());
    for (std::size_t round = 0; round < trial_.warmup && !interrupted(); ++round) PMUKIT_TRY(run_round());
    const launch::Clock::time_point start = launch::Clock::now();
    while (!interrupted()) {
      const std::vector<std::vector<Value>> round = PMUKIT_TRY(run_round());
      if (interrupted()) break;
      keep(round);
      const double spent = trial_.rounds ? static_cast<double>(rounds_) / static_cast<double>(*trial_.rounds)
                                         : (launch::Clock::now() - start) / trial_.budget;
      if (trial_.progress) trial_.progress(rounds_, spent);
      if (trial_.rounds ? rounds_ == *trial_.rounds : is_enough(spent >= 1)) break;
    }
    if (rounds_ == 0) return fail(ErrorKind::system, "interrupted before a whole round had run");
    for (const Error& note : session_.notes()) trial_.note(note);
    return Comparison{rounds_, rows()};
  }

 private:
  [[nodiscard]] bool interrupted() const { return launcher_.interruption() != 0; }
  [[nodiscard]] bool has_defaults() const {
    return trial_.query.events.empty() && trial_.query.metrics.empty();
  }

  /// The counters wait on this thread, stopped, and each command inherits and starts them. So they are opened
  /// once.
  Result<void> open() {
    const count::Resolved& resolved = session_.resolved();
    for (const Event& event : resolved.plan.events) {
      if (event.modifiers.pinned || count::own_inheritance(event))
        return fail(ErrorKind::usage, "compare takes no pinned event, and no inherit term", "drop it",
                    event.label);
    }
    PMUKIT_TRY(session_.open({.threads = {0}}, {.held_command = true, .start_on_exec = true}));
    session_.watch_for_gaps(true);
    keep_originals();
    const count::Findings& findings = session_.findings();
    const std::vector<Error> failures = findings.failures(resolved);
    // A gate on an event that isn't counted would always pass.
    if (!failures.empty() && !has_defaults()) return fail(failures.front());
    for (const Error& failure : failures) trial_.note(failure);

    subjects_ = {{.name = "duration_time", .unit = "ns"}, {.name = "peak_memory", .unit = "bytes"}};
    std::vector<count::OutputIndex> outputs;
    for (const count::Output& output : resolved.outputs) {
      const Subject subject = findings.subject_of(output);
      if (subject.kind == Subject::Kind::input || !findings.is_countable(output) ||
          subject.name == subjects_[0].name)
        continue;
      outputs.push_back(resolved.outputs.index_of(output));
      subjects_.push_back(subject);
    }
    if (!outputs.empty()) view_ = PMUKIT_TRY(session_.add_view(Aggregation::all, outputs));
    series_.assign(trial_.commands.size(), std::vector<Series>(subjects_.size()));
    session_.start();
    return {};
  }

  /// The kernel swaps a task's events with its child's if they are all copies, and a command would then take
  /// the originals with it. An event that isn't inherited prevents that. Before Linux 6.2, it takes one for
  /// each PMU.
  void keep_originals() {
    if (auto dummy = kernel::Handle::open(kernel_, kernel::dummy_attr(), {}))
      anchors_.push_back(std::move(*dummy));
    const count::Resolved& resolved = session_.resolved();
    for (const count::Member& member : resolved.members) {
      const Event& event = resolved.plan.events[member.event];
      if (event.pmu->kind != PmuKind::core) continue;
      if (auto opened = diagnose::probe(kernel_, resolved.platform, event))
        anchors_.push_back(std::move(opened->handle));
    }
  }

  /// The values of each command.
  Result<std::vector<std::vector<Value>>> run_round() {
    std::vector<std::size_t> order(trial_.commands.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random_);
    std::vector<std::vector<Value>> values(order.size());
    for (const std::size_t command : order) {
      if (!interrupted()) values[command] = PMUKIT_TRY(run_once(trial_.commands[command]));
    }
    return values;
  }

  launch::Exit wait_for(launch::Child& child) {
    watched_.clear();
    session_.add_watched(watched_);
    while (true) {
      launcher_.wait(&child, {}, watched_);
      if (const std::optional<launch::Exit>& exit = child.exit()) return *exit;
      session_.inspect(false);
    }
  }

  Result<void> check_run(const launch::Exit& exit, std::span<const std::string> words) {
    session_.inspect(false);
    if (interrupted()) return {};
    if (exit.status != 0 && !trial_.ignore_failure) {
      return fail(ErrorKind::bad_input, format("it ended with status {}", exit.status),
                  "see why with --show-output; if that status is no failure, add --ignore-failure",
                  join(words, " "));
    }
    if (session_.task_log() == nullptr || session_.task_log()->survivors().empty()) return {};
    return fail(ErrorKind::bad_input, "it left a process running, whose work would count toward later runs",
                "have it wait for all that it starts", join(words, " "));
  }

  Result<std::vector<Value>> run_once(std::span<const std::string> words) {
    launch::Child child = launcher_.defer(words, trial_.streams);
    // An uncore counts between the runs too.
    if (std::ranges::any_of(subjects_, &Subject::system_wide)) {
      session_.poll();
      session_.load_interval();
    }
    const launch::Clock::time_point start = launch::Clock::now();
    PMUKIT_TRY(child.release());
    const launch::Exit exit = wait_for(child);
    const std::chrono::nanoseconds elapsed = launch::Clock::now() - start;
    PMUKIT_TRY(check_run(exit, words));

    session_.poll();
    session_.load_interval();
    const auto seconds = [](std::chrono::duration<double> time) { return time.count(); };
    session_.times() = {seconds(elapsed), seconds(exit.user_time), seconds(exit.system_time)};
    std::vector<Value> values = {{.value = static_cast<double>(elapsed.count()), .status = Status::exact},
                                 memory_of(exit)};
    if (view_) std::ranges::copy(session_.results(*view_).values, std::back_inserter(values));
    return values;
  }

  /// The kernel starts a child's peak at its parent's.
  Value memory_of(const launch::Exit& exit) {
    // The kernel adds each CPU's share of a process's pages only now and then.
    constexpr std::uint64_t kSlack = std::uint64_t{1} << 20;
    if (exit.peak_memory > own_memory_ + kSlack) own_memory_ = tasks::own_peak_memory();
    if (exit.peak_memory > own_memory_ + kSlack)
      return {.value = static_cast<double>(exit.peak_memory), .status = Status::exact};
    return {.reason = "it is below pmukit's own, which hides it"};
  }

  void keep(const std::vector<std::vector<Value>>& round) {
    ++rounds_;
    for (std::size_t command = 0; command < round.size(); ++command) {
      for (std::size_t subject = 0; subject < subjects_.size(); ++subject)
        series_[command][subject].add(round[command][subject]);
    }
  }

  [[nodiscard]] Change change_of(std::size_t command, std::size_t subject) const {
    const auto verdicts = static_cast<double>((series_.size() - 1) * subjects_.size());
    return change_between(series_[0][subject].values, series_[command][subject].values,
                          kFalseAlarms / verdicts, trial_.rounds ? Stopping::fixed : Stopping::adaptive);
  }

  /// Even past the budget, there must be rounds enough for an interval.
  bool is_enough(bool over_budget) {
    if (rounds_ == kMostRounds) return true;
    // Each look sorts every round, so they come further and further apart.
    if (!over_budget && rounds_ < next_look_) return false;
    next_look_ = rounds_ + rounds_ / 16;
    for (std::size_t command = 1; command < series_.size(); ++command) {
      const Change time = change_of(command, 0);
      if (!time.interval) return false;
      if (!over_budget && time.percent(time.interval->high - time.interval->low) > trial_.precision)
        return false;
    }
    return true;
  }

  [[nodiscard]] std::vector<Row> rows() const {
    std::vector<Row> rows;
    for (std::size_t command = 1; command < series_.size(); ++command) {
      for (std::size_t subject = 0; subject < subjects_.size(); ++subject) {
        const Series& baseline = series_[0][subject];
        const Series& own = series_[command][subject];
        Row& row = rows.emplace_back(Row{.command = command,
                                         .subject = subjects_[subject],
                                         .chosen = subject == 0 || (subject > 1 && !has_defaults()),
                                         .status = weakest(baseline.status, own.status),
                                         .reason = baseline.reason.empty() ? own.reason : baseline.reason});
        if (row.reason.empty()) row.change = change_of(command, subject);
      }
    }
    return rows;
  }

  kernel::Kernel& kernel_;
  launch::Launcher& launcher_;
  const Trial& trial_;
  count::Session session_;
  std::optional<count::ViewIndex> view_;
  std::vector<Subject> subjects_;            // The time, the memory, and then the view's.
  std::vector<std::vector<Series>> series_;  // For each command and subject.
  std::vector<kernel::Handle> anchors_;
  std::vector<pollfd> watched_;
  std::mt19937_64 random_{std::random_device()()};
  std::size_t rounds_ = 0;
  std::size_t next_look_ = 0;
  std::uint64_t own_memory_ = 0;
};

}  // namespace

Result<Comparison> run(kernel::Kernel& kernel, launch::Launcher& launcher, const Platform& platform,
                       const Trial& trial) {
  return Comparer(kernel, launcher, trial, PMUKIT_TRY(count::resolve(platform, trial.query))).compare();
}

}  // namespace pmukit::compare
