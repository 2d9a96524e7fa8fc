#include "stat/run.hpp"

#include <algorithm>

namespace pmukit::stat {
namespace {

using launch::Clock;
using Wake = launch::Launcher::Wake;
using namespace std::chrono_literals;

/// The kernel rotates groups once a tick, and most distributions have 250 a second.
constexpr auto kTick = 4ms;
/// Reading to estimate errors takes at most one part in this many of the time.
constexpr int kProbeThrift = 100;
constexpr auto kAttachedPolling = 20ms;
/// How long an interrupted command's own tidying up is still counted.
constexpr auto kGrace = 1s;
/// Until then, a command of which nothing has been seen may just be slow to start, and its intervals wait.
constexpr auto kSlowestStart = 1s;

double in_seconds(Clock::duration duration) { return std::chrono::duration<double>(duration).count(); }

}  // namespace

Run::Run(const Request& request, launch::Launcher& launcher, launch::Child* child, count::CounterSet& set,
         std::span<count::Tally> tallies, const Sentinel& sentinel, std::uint32_t turns)
    : request_(request),
      launcher_(launcher),
      child_(child),
      set_(set),
      tallies_(tallies),
      sentinel_(sentinel),
      latest_(set.snapshot()),
      change_(set.snapshot()) {
  if (child == nullptr && request.scope && request.scope->follows_tasks()) attached_.emplace(*request.scope);
  if (turns < 2) return;
  rotation_ = turns * kTick;
  total_noise_.emplace(latest_.size());
  if (request.interval) interval_noise_.emplace(latest_.size());
}

void Run::begin() {
  if (request_.delay == 0ns) start_counters();
  begun_ = started_.value_or(Clock::now());
  if (request_.timeout) end_ = begun_ + request_.delay + *request_.timeout;
}

void Run::start_counters() {
  set_.start();
  const TimePoint now = Clock::now();
  started_ = interval_started_ = now;
  if (request_.interval) next_interval_ = now + *request_.interval;
  if (rotation_) next_probe_ = now + *rotation_;
}

std::optional<Run::TimePoint> Run::next_deadline() const {
  std::optional<TimePoint> next;
  const auto consider = [&](std::optional<TimePoint> time) {
    if (time && (!next || time < next)) next = time;
  };
  for (const auto& time : {end_, next_interval_, next_probe_}) consider(time);
  if (!started_) consider(begun_ + request_.delay);
  if (attached_ && attached_->needs_polling()) consider(Clock::now() + kAttachedPolling);
  return next;
}

bool Run::is_over(Wake wake) {
  if (wake == Wake::exited || (wake == Wake::interrupted && child_ == nullptr)) return true;
  const TimePoint now = Clock::now();
  if (wake == Wake::interrupted) end_ = std::min(end_.value_or(TimePoint::max()), now + kGrace);
  return (end_ && now >= end_) || (attached_ && attached_->ended());
}

void Run::read() {
  if (total_noise_) before_latest_ = latest_;
  read_at_ = Clock::now();
  set_.read_on_each_cpu(latest_);
  if (!total_noise_ || !rotation_) return;
  set_.difference(before_latest_, latest_, change_);
  total_noise_->observe(change_);
  if (interval_noise_) interval_noise_->observe(change_);
  next_probe_ = read_at_ + std::max(*rotation_, kProbeThrift * (Clock::now() - read_at_));
}

void Run::tally(const std::optional<count::NoiseMeter>& noise) {
  for (count::Tally& tally : tallies_) tally.update(set_, change_, noise ? &*noise : nullptr);
}

Result<void> Run::close_interval(const IntervalHandler& on_interval) {
  set_.difference(interval_start_, latest_, change_);
  tally(interval_noise_);
  if (interval_noise_) interval_noise_->restart();
  interval_start_ = latest_;
  ++intervals_;
  const TimePoint from = std::exchange(interval_started_, read_at_);
  return on_interval(in_seconds(read_at_ - started_.value_or(read_at_)), in_seconds(read_at_ - from));
}

Result<void> Run::finish(Observer& observer, const IntervalHandler& on_interval) {
  while (true) {
    const Wake wake =
        launcher_.wait(child_, next_deadline(), attached_ ? attached_->watched() : observer.watched());
    const bool dismissed = wake == Wake::readable && !attached_ && !PMUKIT_TRY(observer.attend());
    const bool over = dismissed || is_over(wake);
    const TimePoint now = Clock::now();
    if (!started_) {
      if (over) break;
      if (now >= begun_ + request_.delay) start_counters();
      continue;
    }
    const bool interval_due = next_interval_ && (over || now >= next_interval_);
    if (over || interval_due || (next_probe_ && now >= next_probe_)) read();
    if (interval_due && request_.interval) {
      const bool starting = !over && now < *started_ + kSlowestStart && !missed().empty();
      if (!starting) PMUKIT_TRY(close_interval(on_interval));
      // Ends stay on the grid that the start laid down. One that was missed is skipped.
      const Duration step = *request_.interval;
      next_interval_ = *started_ + ((read_at_ - *started_) / step + 1) * step;
    }
    if (over || intervals_ == request_.interval_count) break;
  }
  set_.difference({}, latest_, change_);
  set_.mark_frozen(change_, static_cast<std::uint64_t>(times().elapsed * 1e9));
  tally(total_noise_);
  return {};
}

Times Run::times() const {
  Times times{.elapsed = started_ ? in_seconds(read_at_ - *started_) : 0};
  // The child's own times cover all of its life, so they belong only to a count that does too.
  if (child_ == nullptr || request_.scope || request_.delay != 0ns) return times;
  if (const std::optional<launch::Exit>& exit = child_->exit()) {
    times.user = in_seconds(exit->user_time);
    times.system = in_seconds(exit->system_time);
  }
  return times;
}

std::string_view Run::missed() const {
  if (!started_) return "the run ended before the delay did";
  const std::string_view unseen = sentinel_.missed();
  const bool killed = child_ != nullptr && child_->exit().value_or(launch::Exit()).signal != 0;
  return killed && !unseen.empty() ? "a signal ended the command before any of it was seen" : unseen;
}

}  // namespace pmukit::stat
