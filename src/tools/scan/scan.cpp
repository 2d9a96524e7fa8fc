#include "tools/scan/scan.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "count/run/batches.hpp"
#include "events/machine/caches.hpp"
#include "os/diagnose/diagnose.hpp"
#include "tools/scan/annotate.hpp"
#include "tools/workload/workload.hpp"

namespace pmukit::scan {
namespace {

class SweepExperiment final : public count::Experiment {
 public:
  SweepExperiment(const Platform& platform, const Sweep& sweep, launch::Launcher& launcher,
                  const Options& options, std::vector<workload::Workload> workloads)
      : platform_(platform),
        sweep_(sweep),
        launcher_(launcher),
        options_(options),
        workloads_(std::move(workloads)) {
    scan_.points.resize(sweep.size());
  }

  Result<Events> probe(std::size_t index) override {
    Events events = PMUKIT_TRY(sweep_.events_at(platform_, index));
    scan_.points[index].config = events.front().config;
    return events;
  }

  Result<count::Work::Prepared> prepare() override {
    if (options_.progress) options_.progress(scan_);
    if (options_.command.empty()) return count::Work::Prepared{Target::calling_thread()};
    child_.reset();
    // Every run must be alike, and standard output is for the results, so the child gets neither stream.
    const Fd null(open("/dev/null", O_RDWR | O_CLOEXEC));
    if (!null) return fail_errno(errno, "open", "/dev/null");
    child_.emplace(PMUKIT_TRY(launcher_.prepare(options_.command, {null.get(), null.get()})));
    return count::Work::Prepared{
        .target = {.threads = {child_->pid()}}, .held_command = true, .start_on_exec = true};
  }

  Result<bool> run(count::Spans& spans) override {
    PMUKIT_TRY(child_ ? run_command(spans) : run_workloads(spans));
    if (is_interrupted()) return false;
    if (child_ && child_->exit()->status != 0) scan_.failed_status = child_->exit()->status;
    ++scan_.runs;
    return true;
  }

  void finish(std::size_t index, std::vector<count::ExactCounts> items) override {
    count::ExactCounts& item = items.front();
    Point& point = scan_.points[index];
    ++scan_.done;
    scan_.user_only |= item.user_only;
    if (item.failure) {
      item.failure->place.clear();
      point.state = State::refused;
      point.refusal = item.failure->kind;
      point.reason = item.failure->message();
      return;
    }
    point.value = item.counts.front();
    point.state = point.value != 0 ? State::counted : State::silent;
  }

  Scan scan() && { return std::move(scan_); }

 private:
  bool is_interrupted() {
    launcher_.wait(nullptr, launch::Clock::now());
    return launcher_.interruption() != 0;
  }

  Result<void> run_command(count::Spans& spans) {
    if (is_interrupted()) return {};
    spans.begin();
    PMUKIT_TRY(child_->release());
    // A command that outlasts the first interruption is killed at the second.
    for (int interruptions = 0; interruptions < 2 && !child_->exit(); ++interruptions)
      launcher_.wait(&*child_);
    spans.end();
    return {};
  }

  Result<void> run_workloads(count::Spans& spans) {
    for (const workload::Workload& work : workloads_) PMUKIT_TRY(work.prepare());
    spans.begin();
    for (const workload::Workload& work : workloads_) work.run(work.steps * workload::kLargestMultiple);
    spans.end();
    return {};
  }

  const Platform& platform_;
  const Sweep& sweep_;
  launch::Launcher& launcher_;
  const Options& options_;
  std::vector<workload::Workload> workloads_;
  std::optional<launch::Child> child_;
  Scan scan_;
};

}  // namespace

std::string_view to_string(State state) {
  constexpr std::array<std::string_view, 4> kNames = {"not_reached", "counted", "silent", "refused"};
  return kNames[static_cast<std::size_t>(state)];
}

Result<Scan> run_scan(kernel::Kernel& kernel, const Platform& platform, const Sweep& sweep,
                      launch::Launcher& launcher, const Options& options) {
  if (auto obstacle = diagnose::obstacle(platform, PMUKIT_TRY(sweep.events_at(platform, 0)).front())) {
    obstacle->place.clear();
    return fail(*obstacle);
  }
  const bool built_in = options.command.empty();
  // On a hybrid CPU, the work must stay on the core type that is swept.
  kernel::CpuVisit visit;
  const bool hybrid = sweep.pmu().kind == PmuKind::core && platform.core_pmus().size() > 1;
  const int cpu = built_in || hybrid ? PMUKIT_TRY(count::visit_pmu(visit, sweep.pmu(), sched_getcpu())) : 0;

  SweepExperiment experiment(platform, sweep, launcher, options,
                             built_in ? workload::make_workloads(data_cache_sizes(platform.machine(), cpu))
                                      : std::vector<workload::Workload>());
  PMUKIT_TRY(count::count_in_batches(kernel, platform, sweep.size(), experiment));
  Scan scan = std::move(experiment).scan();
  PMUKIT_TRY(add_names(platform, sweep, scan.points));
  mark_sums(sweep, scan.points);
  return scan;
}

}  // namespace pmukit::scan
