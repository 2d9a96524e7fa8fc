#include "count/run/window.hpp"

#include <algorithm>
#include <thread>

namespace pmukit::count {
namespace {

using launch::Clock;
using Wake = launch::Launcher::Wake;
using namespace std::chrono_literals;

/// The kernel rotates groups once a tick, and most distributions have 250 a second.
constexpr auto kTick = 4ms;
/// Reading to estimate errors takes at most one part in this many of the time.
constexpr int kProbeThrift = 100;
/// The first reads are made whatever they cost, since a short run has no error without them.
constexpr std::uint64_t kEagerProbes = 16;
constexpr auto kTaskPolling = 20ms;
/// How long an interrupted command's own tidying up is still counted.
constexpr auto kGrace = 1s;

double seconds_in(Clock::duration duration) { return std::chrono::duration<double>(duration).count(); }

bool any_is_ready(std::span<const pollfd> watched) {
  return std::ranges::any_of(watched, [](const pollfd& each) { return each.revents != 0; });
}

}  // namespace

Window::Window(const Parts& parts)
    : query_(parts.query),
      schedule_(parts.schedule),
      launcher_(parts.launcher),
      observer_(parts.observer),
      session_(parts.session),
      child_(parts.child),
      input_(parts.input),
      control_(parts.control),
      simulation_(parts.simulation),
      enabled_(control_ == nullptr || !schedule_.start_disabled) {
  if (control_ != nullptr) control_->begin_run();
  if (child_ == nullptr && query_.target && query_.target->follows_tasks() && !query_.target->every_thread)
    attached_.emplace(*query_.target);
  const std::uint32_t turns =
      (schedule_.exact ? 1 : session_.resolved().plan.turns) + (session_.layout().splits != 0 ? 1 : 0);
  if (turns > 1) {
    rotation_ = turns * kTick;
    session_.measure_noise();
  }
  if (schedule_.delay == 0ns) start();
  begun_ = started_.value_or(Clock::now());
  if (schedule_.timeout) end_ = begun_ + schedule_.delay + *schedule_.timeout;
}

void Window::start() {
  session_.start(!enabled_);
  const TimePoint now = Clock::now();
  started_ = now;
  if (schedule_.interval) next_interval_ = now + *schedule_.interval;
  if (rotation_) next_probe_ = now + *rotation_;
}

void Window::obey(launch::Request request) {
  if (request == launch::Request::stop) {
    told_to_stop_ = true;
  } else if (request == launch::Request::enable) {
    enabled_ = ever_enabled_ = enabled_in_interval_ = true;
    started_ ? session_.resume() : start();
  } else if (started_) {
    if (!ever_disabled_ && polls_ == 0 && counts_child() && schedule_.delay == 0ns) await_exec();
    enabled_ = false;
    ever_disabled_ = true;
    session_.pause();
  }
}

/// The kernel enables the counters a little after the command's release returns, and would undo a `disable`
/// that came in between.
void Window::await_exec() {
  const Layout& layout = session_.layout();
  for (const TimePoint limit = Clock::now() + kGrace; Clock::now() < limit;
       std::this_thread::sleep_for(100us)) {
    session_.poll();
    const std::span<const Reading> readings = session_.peek_interval();
    const auto waits = [&](const CounterGroup& group) {
      return !group.cpu_wide && readings[group.first].enabled == 0;
    };
    if (std::ranges::none_of(layout.groups, waits)) return;
  }
}

/// What the counted command has left running, once it has ended.
std::vector<int> Window::survivors() const {
  const bool ended = counts_child() && child_->exit() && query_.inherit == Inherit::everything;
  if (ended && simulation_ != nullptr) return simulation_->survivors();
  return ended && session_.task_log() != nullptr ? session_.task_log()->survivors() : std::vector<int>();
}

std::optional<Window::TimePoint> Window::next_deadline() const {
  std::optional<TimePoint> next;
  const auto consider = [&](std::optional<TimePoint> time) {
    if (time && (!next || time < next)) next = time;
  };
  for (const auto& time : {end_, next_interval_, next_probe_}) consider(time);
  if (!started_) consider(begun_ + schedule_.delay);
  if (attached_ && attached_->needs_polling()) consider(Clock::now() + kTaskPolling);
  if (child_ != nullptr && child_->exit()) consider(Clock::now() + kTick);
  return next;
}

Result<bool> Window::wait() {
  const std::span<pollfd> own = attached_ ? attached_->watched() : observer_.watched();
  const std::optional<pollfd> feeding = input_ != nullptr ? input_->watched() : std::nullopt;
  watched_.assign(own.begin(), own.end());
  session_.add_watched(watched_);
  if (control_ != nullptr) control_->add_watched(watched_);
  if (simulation_ != nullptr) watched_.push_back(simulation_->watched());
  if (feeding) watched_.push_back(*feeding);

  launch::Child* const running = child_ != nullptr && !child_->exit() ? child_ : nullptr;
  const Wake wake = launcher_.wait(running, next_deadline(), watched_);
  std::copy_n(watched_.begin(), own.size(), own.begin());
  if (feeding && watched_.back().revents != 0) PMUKIT_TRY(input_->feed());
  session_.inspect(false);
  if (simulation_ != nullptr) simulation_->drain();
  if (control_ != nullptr) {
    control_->serve({.obey = [&](launch::Request request) { obey(request); },
                     .note = [&](const Error& note) { observer_.note(note); }});
  }

  if (told_to_stop_) return true;
  if (!attached_ && any_is_ready(own) && !PMUKIT_TRY(observer_.attend())) return true;
  if (wake == Wake::interrupted && running == nullptr) return true;
  const TimePoint now = Clock::now();
  // A simulation has no counts until the command ends.
  if (wake == Wake::interrupted && simulation_ == nullptr)
    end_ = std::min(end_.value_or(TimePoint::max()), now + kGrace);
  if (child_ != nullptr && child_->exit() && (!schedule_.wait_all || survivors().empty())) return true;
  return (end_ && now >= end_) || (attached_ && attached_->ended());
}

void Window::look_for_gaps(bool over) {
  if (over && !counts_child()) session_.inspect(true);
  const bool in_time = !end_ || Clock::now() < *end_;
  if (const std::vector<int> left = survivors(); over && in_time && enabled_ && !left.empty())
    session_.add_gap({TaskLog::left_running(left)});
  if (over && simulation_ != nullptr) {
    for (const Gap& gap : simulation_->gaps()) session_.add_gap(gap);
  }
  const TaskLog* log = session_.task_log();
  if (!counts_child() || log == nullptr) return;
  if (log->dropped_at_once(child_->pid())) {
    session_.add_gap({.why = {ErrorKind::permission,
                              "none of the command was seen: the kernel doesn't count a setuid program",
                              "use -a or -G for one"},
                      .total = true});
  } else if (child_->exit().value_or(launch::Exit()).signal != 0 && !log->saw_mapping()) {
    session_.add_gap(
        {.why = {ErrorKind::system, "a signal ended the command before any of it was seen"}, .total = true});
  }
}

void Window::poll() {
  polled_ = Clock::now();
  session_.poll();
  const int thrift = ++polls_ < kEagerProbes ? 0 : kProbeThrift;
  if (rotation_) next_probe_ = polled_ + std::max(*rotation_, thrift * (Clock::now() - polled_));
}

void Window::load_interval() {
  session_.load_interval();
  const bool was_enabled = std::exchange(enabled_in_interval_, enabled_);
  session_.findings().why_not_run = was_enabled ? "" : "counting was disabled";
  if (!was_enabled) session_.load_nothing();
}

void Window::load_totals() {
  std::string& why_not_run = session_.findings().why_not_run;
  why_not_run = !started_        ? "the run ended before the delay did"
                : !ever_enabled_ ? without_place(launch::Control::never_enabled())
                                 : "";
  if (!why_not_run.empty()) return session_.load_nothing();
  session_.load_totals();
  // The child's own times cover all of its life, so they belong only to a count that does too.
  if (!counts_child() || schedule_.delay != 0ns || ever_disabled_ || simulation_ != nullptr) return;
  if (const std::optional<launch::Exit>& exit = child_->exit()) {
    session_.times().user = seconds_in(exit->user_time);
    session_.times().system = seconds_in(exit->system_time);
  }
}

std::vector<Error> Window::notes() const {
  return simulation_ != nullptr ? simulation_->complaints() : std::vector<Error>();
}

Result<void> Window::finish(const IntervalHandler& on_interval) {
  for (std::uint64_t intervals = 0; intervals != schedule_.interval_count;) {
    const bool over = PMUKIT_TRY(wait());
    const TimePoint now = Clock::now();
    if (!started_) {
      if (over) break;
      if (now >= begun_ + schedule_.delay) start();
      continue;
    }
    // Before the counters are read, so that nothing can end unseen in between.
    look_for_gaps(over);
    const bool interval_due = next_interval_ && (over || now >= next_interval_);
    if (over || interval_due || (next_probe_ && now >= next_probe_)) poll();
    if (interval_due && schedule_.interval) {
      load_interval();
      ++intervals;
      PMUKIT_TRY(on_interval(seconds_in(polled_ - *started_)));
      // Ends stay on the grid that the start laid down. One that was missed is skipped.
      const Duration step = *schedule_.interval;
      next_interval_ = *started_ + ((polled_ - *started_) / step + 1) * step;
    }
    if (over) break;
  }
  load_totals();
  return {};
}

}  // namespace pmukit::count
