#include "stat/stat.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/format.hpp"
#include "count/modifiers.hpp"
#include "stat/comparison.hpp"
#include "stat/repeats.hpp"
#include "stat/run.hpp"
#include "stat/sentinel.hpp"
#include "stat/summary.hpp"

namespace pmukit::stat {
namespace {

/// The most counters that an exact count leaves to others, in search of groups that the kernel runs whole.
constexpr unsigned kMostLeftFree = 8;

class Session {
 public:
  Session(kernel::Kernel& kernel, const Platform& platform, const Request& request, Observer& observer)
      : kernel_(kernel), platform_(platform), request_(request), observer_(observer) {}

  Result<int> run() {
    selection_ = PMUKIT_TRY(Selection::make(platform_, request_));
    PMUKIT_TRY(hold_command());
    set_ = PMUKIT_TRY(open_every_turn());
    PMUKIT_TRY(add_tally(request_.per));
    for (const count::Per per : request_.also_per) PMUKIT_TRY(add_tally(per));
    for (const count::Tally& tally : tallies_) summaries_.emplace_back(request_, selection_, tally);
    const Summary& summary = summaries_.front();
    PMUKIT_TRY(announce(summary));

    // Results come first, since a command may be slow to end and a tracepoint is slow to close.
    Result<void> counted = count_and_report(summary);
    const bool unread = !counted && launch::Launcher::pipe_was_closed();
    Result<void> settled = settle();
    if (unread) return 128 + SIGPIPE;
    PMUKIT_TRY(std::move(counted));
    PMUKIT_TRY(std::move(settled));
    return status_ == 0 && runs_left_out_ ? 128 + launcher_.interruption() : status_;
  }

 private:
  [[nodiscard]] std::uint32_t turns() const { return request_.exact ? selection_.plan.turns : 1; }
  [[nodiscard]] bool counts_from_exec() const { return !request_.scope && request_.delay.count() == 0; }
  [[nodiscard]] bool interrupted() const { return launcher_.interruption() != 0; }

  Result<void> add_tally(count::Per per) {
    tallies_.push_back(PMUKIT_TRY(count::Tally::make(platform_.machine(), selection_.plan, set_, per)));
    tallies_.back().update(set_,
                           count::Snapshot(set_.cells().size(), {.lost = true}));  // Nothing is counted yet.
    return {};
  }

  /// Whether counters can wait on this thread, stopped, for the command to inherit them. Not if a hook would
  /// inherit them too, nor for a pinned group, since only the original tells that it lost its place.
  [[nodiscard]] bool command_inherits() const {
    const auto needs_original = [](const Event& event) {
      return event.modifiers.pinned || count::own_inheritance(event).has_value();
    };
    return counts_from_exec() && request_.inherit && request_.before_each.empty() && !request_.exact &&
           std::ranges::none_of(selection_.plan.events, needs_original);
  }

  Result<void> hold_command() {
    if (request_.command.empty()) return {};
    child_.emplace(command_inherits() ? launcher_.defer(request_.command)
                                      : PMUKIT_TRY(launcher_.prepare(request_.command)));
    return {};
  }

  Result<count::CounterSet> open(const Selection& selection, std::optional<std::uint32_t> turn) {
    using Inherit = count::Options::Inherit;
    count::Options options{.inherit = request_.inherit ? Inherit::everything : Inherit::no,
                           .start_on_exec = counts_from_exec(),
                           .turn = turn,
                           .raise_descriptor_limit = true};
    if (request_.cgroup_per_event && request_.scope) {
      // Events beyond the list have its last entry, which stands for no cgroup.
      const auto last = static_cast<std::uint32_t>(request_.scope->cgroups.size() - 1);
      options.wanted = [last](const Event& event, const count::Site& site) {
        return site.cgroup < 0 || site.cgroup == static_cast<int>(std::min(event.item, last));
      };
    }
    const count::Scope command{.threads = {child_ ? child_->pid() : 0}};
    return count::CounterSet::open(kernel_, platform_, selection.plan, request_.scope.value_or(command),
                                   options);
  }

  /// For an exact count, a group that the kernel splits would be multiplexed after all: plans smaller ones.
  Result<count::CounterSet> open_every_turn() {
    for (unsigned left_free = 1;; ++left_free) {
      count::CounterSet set = PMUKIT_TRY(open(selection_, {}));
      if (!request_.exact || !set.was_split() || left_free > kMostLeftFree) return set;
      Result<Selection> smaller = Selection::make(platform_, request_, left_free);
      if (!smaller || std::ranges::any_of(smaller->plan.groups, &plan::Group::impossible)) return set;
      note({ErrorKind::conflict, "fewer counters are free than this CPU has, so it takes more runs",
            "see `pmukit doctor`"});
      selection_ = std::move(*smaller);
    }
  }

  void note(const Error& error) {
    if (noted_.insert(error.message()).second) observer_.note(error);
  }

  Result<void> announce(const Summary& summary) {
    const std::vector<Error> failures = summary.failures();
    for (const Error& failure : failures) note(failure);
    const std::string_view not_run = child_ ? ", so the command was not run" : "";
    if (!summary.counts_anything()) {
      return fail(ErrorKind::unsupported, format("nothing that was asked for can be counted{}", not_run));
    }
    for (const Error& remark : set_.notes()) note(remark);
    if (request_.strict && !failures.empty()) {
      return fail(ErrorKind::unsupported, format("not everything can be counted{}", not_run),
                  "without --strict, the rest is counted");
    }
    for (const Error& caveat : summary.caveats()) note(caveat);
    return {};
  }

  Result<void> count_and_report(const Summary& summary) {
    Repeats repeats;
    do {
      if (!PMUKIT_TRY(count_once(summary))) {
        if (repeats.size() == 0) return {};
        break;
      }
      // A run that a signal cut short would drag the mean down.
      if (!interrupted() || repeats.size() == 0) repeats.add(report_);
    } while (repeats.size() != request_.repeats && !interrupted());
    if (interrupted() && repeats.size() < request_.repeats) runs_left_out_ = true;
    if (request_.interval && !request_.summary && intervals_ != 0) return {};

    if (repeats.size() > 1 || interrupted()) report_ = repeats.mean();
    report_.turns = turns();
    report_.differences = differences_;
    summary.complete(report_);
    return observer_.report(report_);
  }

  /// Puts one value for everything in `report_`. False if the command wasn't run.
  Result<bool> count_once(const Summary& summary) {
    MeanTimes times;
    std::string_view missed;
    std::uint32_t turn = 0;
    for (; turn < turns() && (turn == 0 || !interrupted()); ++turn) {
      PMUKIT_TRY(get_ready(turn));
      if (interrupted()) break;  // During a hook.
      const std::uint32_t rivals = (request_.exact ? 1 : selection_.plan.turns) + (set_.was_split() ? 1 : 0);
      Run run(request_, launcher_, child_ ? &*child_ : nullptr, set_, tallies_, sentinel_, rivals);
      if (child_ && counts_from_exec()) sentinel_ = Sentinel(kernel_, child_->pid(), request_.inherit);
      run.begin();
      if (!release_command()) return false;
      PMUKIT_TRY(run.finish(observer_, [&](double end, double seconds) {
        return report_interval(end, seconds, run.missed());
      }));
      if (child_ && !interrupted()) child_->send(SIGTERM);  // If its time is up and it hasn't ended.
      times.add(run.times());
      if (const std::string_view why = run.missed(); !why.empty()) missed = why;
      if (const std::optional<Error> gap = missed.empty() ? sentinel_.gap(run.times()) : std::nullopt)
        note(*gap);
      if (turns() > 1) compare_run(differences_, selection_, tallies_.front(), run.times());
    }
    if (turn < turns()) runs_left_out_ = true;
    if (turn == 0) return false;
    report_.time.reset();
    report_.times = times.mean();
    summary.fill(report_.rows, report_.times, missed);
    if (turn == turns()) return true;
    for (Row& row : report_.rows) {
      if (row.status == Status::not_counted) row.reason = "interrupted before its run";
    }
    return true;
  }

  /// Leaves a held command, and stopped counters on it.
  Result<void> get_ready(std::uint32_t turn) {
    const bool again = std::exchange(has_run_, true);
    if (again || turns() > 1) {
      set_ = {};
      if (again) {
        PMUKIT_TRY(settle());
        // Each run should have the same input, where that is a file.
        if (input_start_ >= 0) lseek(STDIN_FILENO, input_start_, SEEK_SET);
        PMUKIT_TRY(hold_command());
      }
      set_ = PMUKIT_TRY(open(selection_, request_.exact ? std::optional(turn) : std::nullopt));
      for (const Error& remark : set_.notes()) note(remark);
      for (count::Tally& tally : tallies_) tally.follow(set_);
    }
    return interrupted() ? Result<void>() : run_hook(request_.before_each, "--pre");
  }

  bool release_command() {
    released_ = true;
    const Result<void> started = child_ ? child_->release() : Result<void>();
    if (!started) note(started.error());
    return started.has_value();
  }

  Result<void> report_interval(double end, double seconds, std::string_view missed) {
    ++intervals_;
    report_.time = end;
    report_.times = {.elapsed = seconds};
    for (const Summary& summary : summaries_) {
      summary.fill(report_.rows, report_.times, missed);
      summary.complete(report_);
      PMUKIT_TRY(observer_.report(report_));
    }
    return {};
  }

  int wait_for(launch::Child& child) {
    while (true) {
      if (const std::optional<launch::Exit>& exit = child.exit()) return exit->status;
      launcher_.wait(&child);
    }
  }

  /// Sees the latest run to its end.
  Result<void> settle() {
    if (!std::exchange(released_, false)) return {};
    const int status = child_ ? wait_for(*child_) : 0;
    if (status_ == 0) status_ = status;
    child_.reset();
    return run_hook(request_.after_each, "--post");
  }

  Result<void> run_hook(const std::string& script, std::string_view flag) {
    if (script.empty()) return {};
    launch::Child shell = PMUKIT_TRY(launcher_.prepare(std::array<std::string, 3>{"/bin/sh", "-c", script}));
    PMUKIT_TRY(shell.release());
    const int status = wait_for(shell);
    if (status == 0 || interrupted()) return {};
    return fail(ErrorKind::system, format("the {} command ended with status {}", flag, status), {}, script);
  }

  kernel::Kernel& kernel_;
  const Platform& platform_;
  const Request& request_;
  Observer& observer_;
  const off_t input_start_ = lseek(STDIN_FILENO, 0, SEEK_CUR);

  launch::Launcher launcher_;
  Selection selection_;
  std::optional<launch::Child> child_;
  count::CounterSet set_;
  Sentinel sentinel_;
  std::vector<count::Tally> tallies_;  // For Request::per, and then each of Request::also_per.
  std::vector<Summary> summaries_;     // One for each tally.
  Report report_;
  std::vector<Difference> differences_;
  std::set<std::string> noted_;
  std::uint64_t intervals_ = 0;
  int status_ = 0;
  bool has_run_ = false;
  bool released_ = false;
  bool runs_left_out_ = false;  // A signal came before all the runs were made.
};

}  // namespace

Result<int> count_events(kernel::Kernel& kernel, const Platform& platform, const Request& request,
                         Observer& observer) {
  return Session(kernel, platform, request, observer).run();
}

}  // namespace pmukit::stat
