#include "count/run/run.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <set>

#include "base/format.hpp"
#include "count/modifiers.hpp"
#include "count/places.hpp"
#include "count/run/repeats.hpp"
#include "count/run/reruns.hpp"
#include "count/run/window.hpp"

namespace pmukit::count {
namespace {

Result<void> check_schedule(const Query& query, const Schedule& schedule) {
  if (query.command.empty() && !query.target)
    return fail(ErrorKind::usage, "there is nothing to count", "give a command or a target");
  if (query.simulate &&
      (schedule.interval || schedule.timeout || schedule.delay.count() != 0 || !schedule.control.empty())) {
    return fail(ErrorKind::usage, "a simulation can be read only where the command ends or marks a phase",
                "drop -I, --timeout, --control and -D, or give -D -1");
  }
  if (query.simulate && schedule.exact)
    return fail(ErrorKind::usage, "a simulation counts everything in one run", "drop --exact");
  if (schedule.start_disabled && schedule.delay.count() != 0)
    return fail(ErrorKind::usage, "a count that starts disabled has no delay");
  if (schedule.start_disabled && schedule.control.empty() && query.command.empty())
    return fail(launch::Control::nobody_can_enable());
  if (schedule.interval && schedule.interval->count() <= 0)
    return fail(ErrorKind::usage, "the interval is not positive");
  if (schedule.repeats == 1 && !schedule.exact) return {};
  const std::string_view flag = schedule.exact ? "--exact" : "-r";
  if (query.command.empty()) return fail(ErrorKind::usage, format("{} needs a command to run again", flag));
  if (schedule.interval)
    return fail(ErrorKind::usage, format("{} joins several runs, so it has no intervals", flag), "drop -I");
  if (schedule.exact && query.aggregation == Aggregation::thread && query.target &&
      query.target->every_thread)
    return fail(ErrorKind::usage, "--exact can't follow every thread, since each run has its own",
                "use -p, or drop --per-thread");
  return {};
}

class Runner final : Work {
 public:
  Runner(kernel::Kernel& kernel, launch::Launcher& launcher, const Query& query, const Schedule& schedule,
         Observer& observer)
      : launcher_(launcher),
        query_(query),
        schedule_(schedule),
        observer_(observer),
        reruns_(kernel, *this, schedule.exact) {}

  Result<int> count(Resolved resolved) {
    PMUKIT_TRY(observer_.adjust(resolved));
    if (schedule_.exact) add_witness(resolved);
    if (query_.scale) add_proportions(resolved);
    if (!query_.simulate && (schedule_.start_disabled || !schedule_.control.empty()))
      control_ = PMUKIT_TRY(
          launch::Control::open(schedule_.control, schedule_.start_disabled && !query_.command.empty()));
    watches_symbol_ =
        std::ranges::any_of(resolved.plan.events, [](const Event& event) { return watches_symbol(event); });
    defers_command_ = !watches_symbol_ && can_defer_command(resolved);
    if (schedule_.repeats != 1 || schedule_.exact) input_.emplace(schedule_.input);
    PMUKIT_TRY(reruns_.open(std::move(resolved)));
    PMUKIT_TRY(add_views());
    PMUKIT_TRY(announce());

    // Results come first, since a command may be slow to end and a tracepoint is slow to close.
    Result<void> counted = count_and_report();
    const bool unread = !counted && launch::Launcher::pipe_was_closed();
    Result<void> settled = settle();
    if (unread) return 128 + SIGPIPE;
    PMUKIT_TRY(std::move(counted));
    PMUKIT_TRY(std::move(settled));
    if (query_.strict && incomplete_)
      return fail(ErrorKind::unsupported, "not all of the work was counted",
                  "without --strict, that is no failure");
    return status_ == 0 && runs_left_out_ && interrupted() ? 128 + launcher_.interruption() : status_;
  }

 private:
  [[nodiscard]] Session& session() { return reruns_.session(); }
  [[nodiscard]] bool counts_from_exec() const {
    return !query_.target && schedule_.delay.count() == 0 && !schedule_.start_disabled;
  }
  [[nodiscard]] bool interrupted() const { return launcher_.interruption() != 0; }

  /// Whether counters can wait on this thread, stopped, for the command to inherit them. Not if a hook would
  /// inherit them too, nor for a pinned group, since only the original tells that it lost its place. Nor if
  /// they may be enabled on request, which would count this thread.
  [[nodiscard]] bool can_defer_command(const Resolved& resolved) const {
    const auto needs_original = [](const Event& event) {
      return event.modifiers.pinned || own_inheritance(event).has_value();
    };
    return launcher_.can_defer() && counts_from_exec() && !control_ &&
           query_.inherit == Inherit::everything && schedule_.before_each.empty() && !schedule_.exact &&
           query_.aggregation != Aggregation::thread &&
           std::ranges::none_of(resolved.plan.events, needs_original);
  }

  void note(const Error& error) {
    if (noted_.insert(error.message()).second) observer_.note(error);
  }

  Result<void> add_views() {
    views_ = {query_.aggregation == Aggregation::all ? reruns_.overall()
                                                     : PMUKIT_TRY(session().add_view(query_.aggregation))};
    for (const Aggregation other : observer_.further_aggregations())
      views_.push_back(other == Aggregation::all ? reruns_.overall() : PMUKIT_TRY(session().add_view(other)));
    return {};
  }

  Result<void> announce() {
    const Resolved& resolved = session().resolved();
    const Findings& findings = session().findings();
    const std::vector<Error> failures = findings.failures(resolved);
    for (const Error& failure : failures) note(failure);
    const std::string_view not_run = child_ ? ", so the command was not run" : "";
    if (std::ranges::none_of(resolved.outputs, [&](const Output& output) {
          return output.subject.kind != Subject::Kind::input && !output.hidden &&
                 findings.is_countable(output);
        })) {
      return fail(ErrorKind::unsupported, format("nothing that was asked for can be counted{}", not_run));
    }
    if (reruns_.has_fewer_counters())
      note({ErrorKind::conflict, "fewer counters are free than this CPU has, so it takes more runs",
            "see `pmukit doctor`"});
    for (const Error& remark : session().notes()) note(remark);
    if (!query_.strict || failures.empty()) return {};
    return fail(ErrorKind::unsupported, format("not everything can be counted{}", not_run),
                "without --strict, the rest is counted");
  }

  Result<Prepared> prepare() override {
    PMUKIT_TRY(settle());
    if (!query_.command.empty()) {
      launch::Streams streams = observer_.streams();
      streams.input = input_ ? PMUKIT_TRY(input_->next_run()) : schedule_.input;
      launch::Variables variables = observer_.environment();
      if (query_.simulate) return prepare_simulation(streams, std::move(variables));
      if (control_) std::ranges::copy(control_->variables(), std::back_inserter(variables));
      child_.emplace(defers_command_ ? launcher_.defer(query_.command, streams, variables)
                                     : PMUKIT_TRY(launcher_.prepare(query_.command, streams, variables)));
    }
    if (query_.target) return Prepared{*query_.target};
    if (watches_symbol_) {
      PMUKIT_TRY(child_->hold_after_exec());
      return Prepared{{.threads = {child_->pid()}, .inherit = query_.inherit}};
    }
    return Prepared{
        {.threads = {child_ ? child_->pid() : 0}, .inherit = query_.inherit}, true, counts_from_exec()};
  }

  Result<Prepared> prepare_simulation(launch::Streams streams, launch::Variables variables) {
    std::unique_ptr<Simulation> simulation =
        PMUKIT_TRY(Simulation::open(session().resolved(), schedule_.start_disabled));
    simulation_ = simulation.get();
    std::ranges::copy(simulation->variables(), std::back_inserter(variables));
    child_.emplace(
        PMUKIT_TRY(launcher_.prepare(simulation->words_for(query_.command), streams, std::move(variables))));
    return Prepared{.simulation = std::move(simulation)};
  }

  Result<bool> run(Session& session) override {
    for (const Error& remark : session.notes()) note(remark);
    if (!interrupted()) PMUKIT_TRY(run_hook(schedule_.before_each, "--pre"));
    if (interrupted()) return false;
    PMUKIT_TRY(observer_.before_run());
    if (child_)
      session.rename_thread(child_->pid(), query_.command[0].substr(query_.command[0].rfind('/') + 1));

    Window window({query_, schedule_, launcher_, observer_, session, child_ ? &*child_ : nullptr,
                   input_ ? &*input_ : nullptr, control_ ? &*control_ : nullptr, simulation_});
    released_ = true;
    if (const Result<void> started = child_ ? child_->release() : Result<void>(); !started) {
      note(started.error());
      return false;
    }
    PMUKIT_TRY(window.finish([&](double end) { return report_interval(end); }));
    const int status = child_ ? child_->exit().value_or(launch::Exit()).status : 0;
    if (child_ && !interrupted()) child_->send(SIGTERM);  // If its time is up and it hasn't ended.
    for (const Error& remark : session.notes()) note(remark);
    for (const Error& remark : window.notes()) note(remark);

    const bool failed = status != 0 && !schedule_.ignore_failure && !interrupted() && input_.has_value();
    if (failed) note_failure(status);
    // A run that did other work than the earlier ones doesn't belong with them.
    if (++runs_ > 1 && (failed || interrupted())) {
      session.load_nothing();
      return false;
    }
    PMUKIT_TRY(observer_.after_run());
    turns_.push_back(session.times());
    if (schedule_.exact) compare_turn();
    stopped_ = failed || interrupted();
    return !stopped_ || !schedule_.exact || session.resolved().plan.turns == 1;
  }

  void note_failure(int status) {
    if (schedule_.repeats == 1 && session().resolved().plan.turns == 1) return;
    note({ErrorKind::system,
          format("run {} ended with status {}, so {}no more were made", runs_ + 1, status,
                 runs_ > 0 ? "it is left out and " : ""),
          "if that status is no failure, add --ignore-failure"});
  }

  /// An exact count joins several runs, and is only as good as they were alike.
  void compare_turn() {
    const Resolved& resolved = session().resolved();
    const auto widen = [&](const std::string& name, double value) {
      auto known = std::ranges::find(differences_, name, &RunDifference::name);
      if (known == differences_.end()) known = differences_.insert(known, {name, value, value});
      known->least = std::min(known->least, value);
      known->most = std::max(known->most, value);
    };
    const auto is_in_every_run = [&](MemberIndex member) { return !resolved.group_of(member).turn; };
    for (const bool witness : {true, false}) {
      for (const Output& output : resolved.outputs) {
        if (output.hidden != witness || output.metric || output.failure || output.inputs[0].tool ||
            !std::ranges::all_of(output.inputs[0].members, is_in_every_run)) {
          continue;
        }
        const Count count = session().count_of(reruns_.overall(), output);
        const Subject& subject = output.subject;
        if (count.status == Status::exact)
          widen(subject.pmu.empty() ? subject.name : format("{} [{}]", subject.name, subject.pmu),
                static_cast<double>(count.raw));
      }
    }
    widen("elapsed time", turns_.back().elapsed);
  }

  Result<void> report(const Results& results) {
    const auto is_incomplete = [](const Value& value) {
      return value.applies &&
             (value.partial || (value.status == Status::not_counted && value.time_share != 0.0));
    };
    if (query_.strict && !results.time) incomplete_ = std::ranges::any_of(results.values, is_incomplete);
    for (const Gap& gap : session().findings().gaps) note(gap.why);
    return observer_.report(results);
  }

  Result<void> report_interval(double end) {
    for (const ViewIndex view : views_) {
      Results& results = session().results(view);
      results.time = end;
      observer_.counted(session(), view, results);
      PMUKIT_TRY(report(results));
    }
    return {};
  }

  Result<void> count_and_report() {
    Repeats repeats;
    std::size_t turns = 1;
    do {
      turns_.clear();
      const bool whole = PMUKIT_TRY(reruns_.count());
      runs_left_out_ = !whole;
      if (!whole && (repeats.size() != 0 || turns_.empty())) break;
      if (!whole)
        session().findings().why_not_run =
            interrupted() ? "interrupted before its run" : "the command failed before its run had ended";
      session().times() = mean_of(turns_);
      turns = turns_.size();
      Results& results = session().results(views_.front());
      results.time.reset();
      observer_.counted(session(), views_.front(), results);
      repeats.add(results);
    } while (repeats.size() != schedule_.repeats && !runs_left_out_ && !stopped_);
    runs_left_out_ = runs_left_out_ || repeats.size() < schedule_.repeats;
    if (schedule_.repeats == 0 && repeats.size() != 0) runs_left_out_ = false;
    if (repeats.size() == 0) return {};

    Results totals = std::move(repeats).mean();
    totals.turns = static_cast<std::uint32_t>(turns);
    if (turns > 1) totals.differences = differences_;
    return report(totals);
  }

  /// Sees the latest run to its end.
  Result<void> settle() {
    if (!std::exchange(released_, false)) return {};
    const int status = child_ ? launcher_.finish(*child_).status : 0;
    if (status_ == 0) status_ = status;
    child_.reset();
    return run_hook(schedule_.after_each, "--post");
  }

  Result<void> run_hook(const std::string& script, std::string_view flag) {
    if (script.empty()) return {};
    launch::Child shell = PMUKIT_TRY(launcher_.prepare(std::array<std::string, 3>{"/bin/sh", "-c", script}));
    PMUKIT_TRY(shell.release());
    const int status = launcher_.finish(shell).status;
    if (status == 0 || interrupted()) return {};
    return fail(ErrorKind::system, format("the {} command ended with status {}", flag, status), {}, script);
  }

  launch::Launcher& launcher_;
  const Query& query_;
  const Schedule& schedule_;
  Observer& observer_;
  std::optional<InputReplay> input_;  // Set if there may be several runs.
  std::optional<launch::Child> child_;
  std::optional<launch::Control> control_;
  Simulation* simulation_ = nullptr;  // The session's back end, if it is one.
  Reruns reruns_;
  std::vector<ViewIndex> views_;  // For the query's aggregation, and then the observer's.
  std::vector<Times> turns_;      // Of the runs that make up the latest count.
  std::vector<RunDifference> differences_;
  std::set<std::string> noted_;
  std::uint64_t runs_ = 0;
  int status_ = 0;
  bool defers_command_ = false;
  bool watches_symbol_ = false;
  bool released_ = false;
  bool stopped_ = false;  // The latest run failed or was interrupted.
  bool runs_left_out_ = false;
  bool incomplete_ = false;
};

}  // namespace

Result<int> run(kernel::Kernel& kernel, launch::Launcher& launcher, const Platform& platform,
                const Query& query, const Schedule& schedule, Observer& observer) {
  PMUKIT_TRY(check_schedule(query, schedule));
  return Runner(kernel, launcher, query, schedule, observer)
      .count(PMUKIT_TRY(query.simulate ? resolve_simulated(platform, query) : resolve(platform, query)));
}

}  // namespace pmukit::count
