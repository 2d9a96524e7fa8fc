#include "count/session.hpp"

#include <sys/resource.h>

#include <algorithm>

#include "count/bpf_backend.hpp"
#include "count/core_types.hpp"
#include "count/evaluator.hpp"
#include "count/latency_sampler.hpp"

namespace pmukit::count {
namespace {

// After the counters of a snapshot. The clock's value is from before they were read. Where CPUs are counted,
// its enabled time is from after.
constexpr std::size_t kClock = 0;
constexpr std::size_t kUserTime = 1;
constexpr std::size_t kSystemTime = 2;

/// The kernel's two clocks may be a tick apart, and drift.
constexpr std::uint64_t kClockSlack = 10'000'000;
constexpr std::uint64_t kClockDrift = 200;  // One part in so many.

Reading as_reading(const timeval& time, bool lost) {
  return {.value = static_cast<std::uint64_t>(time.tv_sec * 1'000'000'000 + time.tv_usec * 1000),
          .lost = lost};
}

double in_seconds(std::uint64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e9; }

}  // namespace

Session::Session(kernel::Kernel& kernel, std::shared_ptr<const Resolved> resolved)
    : kernel_(&kernel), resolved_(std::move(resolved)) {
  findings_.outcomes.resize(resolved_->members.size());
}

Result<void> Session::open(const Target& target, const OpenOptions& options) {
  close();
  std::unique_ptr<Backend> backend = PMUKIT_TRY(open_backend(*kernel_, *resolved_, target, options));
  use(sample_latencies(std::move(backend), *kernel_, *resolved_, options), target);
  return {};
}

Result<void> Session::open_own(const Target& target, bool user_reads, bool timed) {
  const bool of_thread = !target.threads.empty();
  const bool paged =
      user_reads && of_thread && std::ranges::all_of(resolved_->plan.events, [&](const Event& event) {
        return event.kind == EventKind::tool ||
               kernel::suits_user_reads(resolved_->platform.machine(), event);
      });
  OpenOptions options;
  if (paged) {
    options.adjust = [&](MemberIndex member, kernel::Attr& attr) {
      kernel::ask_for_user_reads(resolved_->event_of(member), attr);
    };
  }
  OwnCounters& own = own_.emplace(PMUKIT_TRY(ForkWitness::make()), of_thread);
  std::unique_ptr<PerfBackend> backend = PMUKIT_TRY(PerfBackend::open(*kernel_, *resolved_, target, options));
  const PerfBackend& opened = *backend;
  use(std::move(backend), target);
  takes_cpu_times_ = resolved_->uses(ToolEvent::user_time) || resolved_->uses(ToolEvent::system_time);
  timed_ = timed || has_cpu_wide_ || takes_cpu_times_ || !resolved_->metric_sets.empty() ||
           resolved_->uses(ToolEvent::duration_time);
  // A page that is mapped while its counter runs may start with an offset that lacks the register's sign.
  if (paged) own.map_pages(opened, !timed_);
  if (!target.follows_tasks()) watch_for_gaps(false);
  backend_->enable();
  return {};
}

void Session::use(std::unique_ptr<Backend> backend, const Target& target) {
  backend_ = std::move(backend);
  target_ = target;
  started_ = false;
  readings_ = layout().readings;
  has_cpu_wide_ = std::ranges::any_of(layout().groups, &CounterGroup::cpu_wide);
  for (Snapshot* snapshot : {&origin_, &interval_start_, &latest_, &change_, &adjusted_})
    snapshot->assign(snapshot_size(), {});
  total_noise_.reset();
  interval_noise_.reset();
  for (const Outcome& outcome : layout().outcomes) {
    if (outcome.tried) findings_.outcomes[layout().outcomes.index_of(outcome)] = outcome;
  }
  if (const std::optional<Error>& gap = layout().gap) add_gap({*gap});
  for (View& view : views_) {
    view.aggregator.follow(layout(), target_);
    view.described = false;
  }
  load_nothing();
}

void Session::close() {
  backend_.reset();
  task_watch_.reset();
  task_log_ = nullptr;
  cgroup_watch_.reset();
}

void Session::reset() {
  findings_.gaps.clear();
  for (View& view : views_) view.aggregator.clear();
}

Result<ViewIndex> Session::add_view(Aggregation aggregation, std::vector<OutputIndex> outputs) {
  if (outputs.empty()) {
    for (const Output& output : resolved_->outputs) {
      if (!output.hidden) outputs.push_back(resolved_->outputs.index_of(output));
    }
  }
  Aggregator aggregator = PMUKIT_TRY(Aggregator::make(*resolved_, aggregation));
  aggregator.follow(layout(), target_);
  views_.push_back({std::move(aggregator), std::move(outputs)});
  load_nothing();
  return views_.index_of(views_.back());
}

void Session::rename_thread(int thread, const std::string& name) {
  for (View& view : views_) view.aggregator.rename_thread(thread, name);
}

void Session::start(bool paused) {
  if (std::exchange(started_, true)) backend_->read(origin_);
  if (!paused) backend_->enable();
  const std::uint64_t now = kernel_->now();
  paused_at_ = paused ? std::optional(now) : std::nullopt;
  paused_for_ = 0;
  origin_[readings_ + kClock] = {now, now};
  interval_start_ = latest_ = origin_;
}

void Session::pause() {
  if (paused_at_) return;
  paused_at_ = kernel_->now();
  backend_->disable();
}

void Session::resume() {
  if (!paused_at_) return;
  const std::uint64_t paused_at = *paused_at_;
  paused_at_.reset();
  backend_->enable();
  paused_for_ += kernel_->now() - paused_at;
}

void Session::measure_noise() {
  total_noise_.emplace(readings_);
  interval_noise_.emplace(readings_);
}

Snapshot Session::blank_snapshot(std::uint64_t time) const {
  Snapshot snapshot(snapshot_size());
  snapshot[readings_ + kClock] = {time, time};
  return snapshot;
}

void Session::poll(Snapshot& out) {
  Reading& clock = out[readings_ + kClock];
  clock.value = unpaused_now();
  backend_->poll(out);
  clock.enabled = has_cpu_wide_ ? unpaused_now() : clock.value;
}

void Session::poll() {
  if (total_noise_) before_latest_ = latest_;
  poll(latest_);
  if (!total_noise_ || !interval_noise_) return;
  const std::span<const Reading> change = adjusted(since(before_latest_));
  total_noise_->observe(change);
  interval_noise_->observe(change);
}

void Session::subtract(const Snapshot& earlier, const Snapshot& later, Snapshot& change) const noexcept {
  for (std::size_t i = 0; i < change.size(); ++i) change[i] = advanced(i, {}, earlier[i], later[i]);
}

std::span<const Reading> Session::since(const Snapshot& earlier) {
  subtract(earlier, latest_, change_);
  return change_;
}

void Session::load_totals() {
  findings_.interval.reset();
  load(since(origin_), total_noise_ ? &*total_noise_ : nullptr);
}

std::span<const Reading> Session::peek_interval() { return adjusted(since(interval_start_)); }

void Session::load_interval() {
  findings_.interval = intervals_++;
  load(since(interval_start_), interval_noise_ ? &*interval_noise_ : nullptr);
  if (interval_noise_) interval_noise_->restart();
  interval_start_ = latest_;
}

void Session::load_nothing() {
  std::ranges::fill(change_, Reading{.lost = true});
  load(change_);
}

void Session::read_times(Reading* out) noexcept {
  const std::uint64_t now = kernel_->now();
  out[kClock] = {now, now};
  if (!takes_cpu_times_ || !own_) return;
  rusage usage{};
  getrusage(own_->of_thread() ? RUSAGE_THREAD : RUSAGE_SELF, &usage);
  out[kUserTime] = as_reading(usage.ru_utime, own_->is_foreign());
  out[kSystemTime] = as_reading(usage.ru_stime, own_->is_foreign());
}

void Session::read(Reading* out) {
  if (own_ && own_->forked()) [[unlikely]] {
    std::fill_n(out, snapshot_size(), Reading{.lost = true});
    return;
  }
  if (timed_) read_times(out + readings_);
  if (own_ && own_->read_pages(out)) return;
  if (has_cpu_wide_ || (own_ && own_->is_foreign())) return read_with_care(out);
  // Last, as a tail call: after a system call, the CPU mispredicts each return that was pending.
  backend_->read({out, readings_});
}

void Session::read_with_care(Reading* out) {
  backend_->read({out, readings_});
  out[readings_ + kClock].enabled = kernel_->now();
  out->foreign = own_ && own_->is_foreign();
}

Reading Session::advanced(std::size_t index, const Reading& total, const Reading& earlier,
                          const Reading& later) const noexcept {
  const std::vector<Counter>& counters = layout().counters;
  Reading sum = count::advanced(total, earlier, later, index < counters.size() && counters[index].is_level);
  // The clock's enabled time becomes the least that any counter can have run for.
  if (index == readings_ + kClock)
    sum.enabled = total.enabled + (later.value - std::min(later.value, earlier.enabled));
  return sum;
}

std::span<const Reading> Session::adjusted(std::span<const Reading> change) noexcept {
  std::ranges::copy(change, adjusted_.begin());
  const std::uint64_t least = change[readings_ + kClock].enabled;
  for (const CounterGroup& group : layout().groups) {
    // A CPU's clock never stands still, but its counters freeze for good when it goes offline.
    const std::uint64_t enabled = change[group.first].enabled;
    const bool frozen =
        group.cpu_wide && (enabled == 0 || enabled + kClockSlack + least / kClockDrift < least);
    for (std::size_t i = group.first; i < group.first + group.size && !group.is_clock; ++i) {
      Reading& reading = adjusted_[i];
      reading.lost = reading.lost || frozen;
      if (layout().counters[i].is_level && reading.running != 0) reading.running = reading.enabled;
    }
  }
  if (!resolved_->core_types.empty())
    divide_time_among_core_types(layout(), resolved_->core_types.size(), adjusted_);
  return adjusted_;
}

void Session::load(std::span<const Reading> change, const NoiseMeter* noise) noexcept {
  const std::span<const Reading> counts = adjusted(change);
  for (View& view : views_) view.aggregator.update(layout(), counts, change, noise);
  findings_.foreign = change.front().foreign;

  const auto cpu_time = [&](std::size_t which) -> std::optional<double> {
    const Reading& time = change[readings_ + which];
    if (!takes_cpu_times_ || time.lost) return std::nullopt;
    return in_seconds(time.value);
  };
  times_ = {in_seconds(change[readings_ + kClock].value), cpu_time(kUserTime), cpu_time(kSystemTime)};
}

Count Session::count_of(ViewIndex view, const Output& event) const noexcept {
  return Evaluator(*resolved_, findings_, totals(view), times_, {}).count_of(event);
}

Results& Session::results(ViewIndex index) {
  View& view = views_[index];
  Results& results = view.results;
  const std::span<const Aggregator::Row* const> rows = view.aggregator.rows();
  const std::size_t width = view.outputs.size();
  if (!std::exchange(view.described, true)) {
    results = {.aggregation = view.aggregator.aggregation()};
    results.subjects.reserve(width);
    for (const OutputIndex output : view.outputs)
      results.subjects.push_back(findings_.subject_of(resolved_->outputs[output]));
    for (const Aggregator::Row* row : rows) results.aggregates.push_back(row->aggregate);
    results.values.resize(rows.size() * width);
  }
  results.times = times_;
  const bool whole = results.aggregation == Aggregation::all || rows.size() == 1;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    Evaluator(*resolved_, findings_, rows[i]->totals, times_, {.first = i == 0, .whole = whole})
        .fill(view.outputs, std::span(results.values).subspan(i * width, width));
  }
  return results;
}

}  // namespace pmukit::count
