#include <algorithm>

#include "base/text.hpp"
#include "count/modifiers.hpp"
#include "count/session.hpp"
#include "events/machine/tasks.hpp"
#include "os/diagnose/diagnose.hpp"
#include "tools/compare/meter.hpp"

namespace pmukit::compare {
namespace {

class CountingMeter final : public Meter {
 public:
  CountingMeter(kernel::Kernel& kernel, launch::Launcher& launcher, const Trial& trial,
                count::Resolved resolved)
      : kernel_(kernel),
        launcher_(launcher),
        trial_(trial),
        session_(kernel, std::make_shared<const count::Resolved>(std::move(resolved))) {}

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
    if (!failures.empty() && !trial_.has_default_events()) return fail(failures.front());
    for (const Error& failure : failures) trial_.note(failure);

    subjects_ = {elapsed_time(), {.name = std::string(kPeakMemory), .unit = "bytes"}};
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
    session_.start();
    return {};
  }

  Result<std::vector<Value>> run(std::span<const std::string> words) override {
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

  [[nodiscard]] std::vector<Error> notes() const override { return session_.notes(); }

 private:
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
    if (launcher_.interruption() != 0) return {};
    PMUKIT_TRY(check_status(trial_, exit.status, words));
    if (session_.task_log() == nullptr || session_.task_log()->survivors().empty()) return {};
    return fail(ErrorKind::bad_input, "it left a process running, whose work would count toward later runs",
                "have it wait for all that it starts", join(words, " "));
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

  kernel::Kernel& kernel_;
  launch::Launcher& launcher_;
  const Trial& trial_;
  count::Session session_;
  std::optional<count::ViewIndex> view_;  // Of the subjects after the time and the memory.
  std::vector<kernel::Handle> anchors_;
  std::vector<pollfd> watched_;
  std::uint64_t own_memory_ = 0;
};

}  // namespace

Result<std::unique_ptr<Meter>> open_counting_meter(kernel::Kernel& kernel, launch::Launcher& launcher,
                                                   const Platform& platform, const Trial& trial) {
  auto meter = std::make_unique<CountingMeter>(kernel, launcher, trial,
                                               PMUKIT_TRY(count::resolve(platform, trial.query)));
  PMUKIT_TRY(meter->open());
  return meter;
}

}  // namespace pmukit::compare
