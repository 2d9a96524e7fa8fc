#include "profile/record/wall_clock.hpp"

#include <unistd.h>

#include <algorithm>

#include "profile/record/clock.hpp"

namespace pmukit::record {
namespace {

using perfdata::ThreadState;

constexpr std::uint64_t kMillisecond = 1'000'000;
constexpr std::uint64_t kInspectionPeriod = kMillisecond;
/// One inspection ends after this long, so that the rings don't fill meanwhile.
constexpr std::uint64_t kLongestInspection = 2 * kMillisecond;
/// A wait of this length can be missed only if the recorder is held up.
constexpr std::uint64_t kLongWait = 2 * kInspectionPeriod;
/// Missed time up to this much is put down to a short wait that was seen. More is of unknown cause.
constexpr std::uint64_t kMostMissedAtOnce = 50 * kMillisecond;
/// Longer waits are written in pieces, so that a part of a recording holds its share of them.
constexpr std::uint64_t kSettlementPeriod = 250 * kMillisecond;
constexpr std::size_t kWaitingStackBytes = std::size_t{16} << 10;

ThreadState state_for(inspect::WaitCause cause) {
  switch (cause) {
    case inspect::WaitCause::sleep:
      return ThreadState::sleeping;
    case inspect::WaitCause::io:
      return ThreadState::io;
    case inspect::WaitCause::lock:
      return ThreadState::lock;
    case inspect::WaitCause::other:
      break;
  }
  return ThreadState::blocked;
}

Chain unknown_stack() { return {PERF_CONTEXT_USER, perfdata::kTruncatedFrame}; }

/// Moves up to `most` out of `sum`.
std::uint64_t take(std::uint64_t& sum, std::uint64_t most = UINT64_MAX) {
  const std::uint64_t taken = std::min(sum, most);
  sum -= taken;
  return taken;
}

}  // namespace

WallClock::WallClock(const perfdata::EventType& clock, Stacks& stacks, std::string& out)
    : encoder_(clock),
      clock_id_(clock.attr.clockid),
      period_(1000 * kMillisecond / clock.attr.sample_freq),
      stacks_(stacks),
      out_(out) {}

void WallClock::describe_frames(perfdata::Encoder& encoder) const {
  for (std::size_t i = 0; i < perfdata::kThreadStateNames.size(); ++i) {
    encoder.kernel_symbol({.start = address_of(static_cast<ThreadState>(i)),
                           .size = perfdata::kStateBytes,
                           .name = perfdata::kThreadStateNames[i]});
  }
  for (const auto& [name, start] : kernel_functions_)
    encoder.kernel_symbol({.start = start, .size = perfdata::kStateBytes, .name = name});
}

std::uint64_t WallClock::address_in(const std::string& function) {
  const auto [entry, is_new] = kernel_functions_.try_emplace(
      function, perfdata::kFirstWaitFunctionAddress + kernel_functions_.size() * perfdata::kStateBytes);
  if (is_new) {
    encoder_.kernel_symbol({.start = entry->second, .size = perfdata::kStateBytes, .name = function});
    out_ += encoder_.take();
  }
  return entry->second + 1;  // Readers take it for a return address.
}

std::uint64_t WallClock::now() const { return nanoseconds_on(clock_id_); }

void WallClock::write(const Thread& thread, ThreadState state, const Chain& callers, std::uint64_t length) {
  if (length == 0) return;
  Chain chain = {PERF_CONTEXT_KERNEL, address_of(state)};
  chain.insert(chain.end(), callers.begin(), callers.end());
  encoder_.sample({address_of(state), thread.pid, thread.tid, thread.since, thread.cpu, length},
                  PERF_RECORD_MISC_KERNEL, chain);
  out_ += encoder_.take();
  ++samples_;
}

WallClock::Thread& WallClock::start_thread(std::uint32_t pid, std::uint32_t tid, Phase phase,
                                           std::uint64_t time) {
  end_thread(tid, time);
  switched_.insert(tid);
  return threads_[tid] = {.pid = pid, .tid = tid, .phase = phase, .since = time};
}

void WallClock::add_thread(std::uint32_t pid, std::uint32_t tid) {
  const char state = inspect::state_of(static_cast<int>(tid));
  if (state == '\0' || state == 'Z') return;
  start_thread(pid, tid, state == 'R' ? Phase::running : Phase::waiting, now()).run_delay =
      inspect::run_delay_of(static_cast<int>(tid));
}

void WallClock::end_thread(std::uint32_t tid, std::uint64_t time) {
  const auto found = threads_.find(tid);
  if (found == threads_.end()) return;
  settle(found->second, time, true);
  threads_.erase(found);
  switched_.erase(tid);
}

void WallClock::advance(Thread& thread, std::uint64_t time) {
  if (time <= thread.since) return;
  const std::uint64_t length = time - std::exchange(thread.since, time);
  if (thread.phase == Phase::running) {
    thread.ran += length;
  } else if (thread.phase == Phase::preempted) {
    thread.preempted += length;
    thread.placed_delay += length;
  } else {
    (thread.current ? thread.current->length : thread.missed) += length;
  }
}

void WallClock::enter(Thread& thread, Phase phase, std::uint64_t time) {
  if (thread.phase == Phase::waiting) {
    const std::uint64_t length = time - std::min(time, thread.since);
    ++thread.wakeups;
    // If this wait was over before the thread was inspected, a later one was seen.
    const bool was_seen = thread.current && time >= thread.current->first_seen &&
                          (time >= thread.current->last_seen || length < kLongWait);
    if (was_seen) {
      if (thread.ended) settle_ended_waits(thread);
      advance(thread, time);
      thread.ended = std::exchange(thread.current, std::nullopt);
    } else if (length > kMostMissedAtOnce) {
      thread.since = time;
      write(thread, ThreadState::blocked, unknown_stack(), length);
    } else {
      thread.since += length;
      thread.missed += length;
    }
  }
  advance(thread, time);
  thread.phase = phase;
}

void WallClock::see(const perfdata::Record& record, std::uint64_t time) {
  if (!is_on_) return;
  if (record.type == PERF_RECORD_SWITCH || record.type == PERF_RECORD_SWITCH_CPU_WIDE) {
    perfdata::Cursor cursor(record.body);
    if (record.type == PERF_RECORD_SWITCH_CPU_WIDE) cursor.u64();  // The other thread.
    const std::uint32_t pid = cursor.u32();
    const std::uint32_t tid = cursor.u32();
    const auto found = threads_.find(tid);
    // A CPU also switches from its idle thread, and from threads that have exited.
    if (found == threads_.end() && record.type == PERF_RECORD_SWITCH_CPU_WIDE) return;
    Thread& thread = found != threads_.end() ? found->second : start_thread(pid, tid, Phase::running, time);
    cursor.u64();
    thread.cpu = cursor.u32();
    if ((record.misc & PERF_RECORD_MISC_SWITCH_OUT) == 0) {
      if (thread.phase == Phase::running) thread.phase = Phase::preempted;  // As it was when it was added.
      enter(thread, Phase::running, time);
    } else {
      const bool preempted = (record.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0;
      enter(thread, preempted ? Phase::preempted : Phase::waiting, time);
    }
    switched_.insert(thread.tid);
  } else if (record.type == PERF_RECORD_FORK) {
    if (const auto fork = perfdata::decode_fork(record))
      start_thread(fork->pid, fork->tid, Phase::preempted, time).run_delay = 0;
  } else if (record.type == PERF_RECORD_EXIT) {
    if (const auto exit = perfdata::decode_fork(record)) end_thread(exit->tid, time);
  } else if (record.type == PERF_RECORD_COMM && (record.misc & PERF_RECORD_MISC_COMM_EXEC) != 0) {
    const auto comm = perfdata::decode_comm(record);
    if (!comm) return;
    // The thread that execs takes its process's id, and its old stacks mean nothing from now on.
    std::vector<std::uint32_t> replaced;
    for (const auto& [tid, thread] : threads_) {
      if (thread.pid == comm->pid) replaced.push_back(tid);
    }
    for (const std::uint32_t tid : replaced) end_thread(tid, time - 1);
    start_thread(comm->pid, comm->tid, Phase::running, time);
  }
}

void WallClock::see(const perfdata::Record& record, const perfdata::Sample& sample, const Chain& chain) {
  const auto found = threads_.find(sample.tid);
  if (found == threads_.end()) return;
  Thread& thread = found->second;
  enter(thread, Phase::running, sample.time);
  thread.cpu = sample.cpu;
  thread.last_running.assign(std::ranges::find(chain, std::uint64_t{PERF_CONTEXT_USER}), chain.end());
  write(thread, ThreadState::runnable, thread.last_running, take(thread.preempted));
  const std::uint64_t length = take(thread.ran, period_);
  if (length == 0) return;
  encoder_.sample({sample.ip, sample.pid, sample.tid, sample.time, sample.cpu, length}, record.misc, chain);
  out_ += encoder_.take();
  ++samples_;
}

void WallClock::find_wait(Thread& thread) {
  const int tid = static_cast<int>(thread.tid);
  Wait found{.first_seen = now()};
  const inspect::Wait wait = inspect::wait_of(tid);
  if (wait.access == inspect::Wait::Access::running) return;
  const char state = inspect::state_of(tid);
  if (state == 'R' || state == 'Z' || state == '\0') return;
  const std::vector<std::string> functions = inspect::kernel_stack_of(tid);
  if (wait.access == inspect::Wait::Access::denied) {
    was_denied_ = true;
    found.site.chain = unknown_stack();
  } else if (wait.entry.stack_pointer != 0) {
    const std::string stack = inspect::read_memory(tid, wait.entry.stack_pointer, kWaitingStackBytes);
    if (inspect::wait_of(tid).entry != wait.entry) return;
    found.site.chain = stacks_.chain_of(thread.pid, thread.tid, wait.entry, stack);
  }
  Chain in_kernel;
  for (const std::string& function : functions) in_kernel.push_back(address_in(function));
  found.site.chain.insert(found.site.chain.begin(), in_kernel.begin(), in_kernel.end());
  found.site.state = state_for(inspect::cause_of(wait, state, functions));
  found.last_seen = now();
  thread.current = std::move(found);
}

void WallClock::settle_ended_waits(Thread& thread) {
  const std::uint64_t wakeups = take(thread.wakeups);
  std::uint64_t delay = 0;
  if (const auto total = inspect::run_delay_of(static_cast<int>(thread.tid))) {
    if (!thread.run_delay) thread.run_delay = *total - take(thread.placed_delay, *total);
    delay = *total - std::min(*total, *thread.run_delay + thread.placed_delay);
  }
  std::optional<Wait> wait = std::exchange(thread.ended, std::nullopt);
  if (!wait) return;
  if (wait->is_long || wait->length >= kLongWait) {
    delay /= std::max<std::uint64_t>(wakeups, 1);
  } else {
    wait->length += take(thread.missed);
    thread.last_short = wait->site;
  }
  delay = take(wait->length, delay);
  thread.placed_delay += delay;
  write(thread, wait->site.state, wait->site.chain, wait->length);
  write(thread, ThreadState::runnable, wait->site.chain, delay);
}

void WallClock::settle(Thread& thread, std::uint64_t time, bool everything) {
  if (thread.ended) settle_ended_waits(thread);
  // A thread that has been woken is still in its wait, which only the end of that can tell.
  if (everything || thread.phase != Phase::waiting || thread.current) advance(thread, time);
  if (thread.current && thread.current->length != 0) {
    thread.current->is_long = true;
    write(thread, thread.current->site.state, thread.current->site.chain, take(thread.current->length));
  }
  if (thread.last_short) {
    write(thread, thread.last_short->state, thread.last_short->chain, take(thread.missed));
  } else if (everything || thread.missed > kMostMissedAtOnce) {
    write(thread, ThreadState::blocked, unknown_stack(), take(thread.missed));
  }
  write(thread, ThreadState::runnable, thread.last_running, take(thread.preempted));
  // Without root, time in the kernel has no samples. The next ones may yet stand for a little of the rest.
  const std::uint64_t kept = everything ? 0 : std::min(thread.ran, 2 * period_);
  write(thread, ThreadState::unsampled, {}, take(thread.ran, thread.ran - kept));
}

std::uint64_t WallClock::inspect() {
  if (!is_on_) return kSettlementPeriod;
  const std::uint64_t start = now();
  // Records up to the last inspection have all been seen, though later ones may not have.
  if (start - last_settlement_ > kSettlementPeriod) {
    last_settlement_ = start;
    for (auto& [tid, thread] : threads_) settle(thread, last_inspection_, false);
  }
  last_inspection_ = start;

  const auto own = static_cast<std::uint32_t>(getpid());
  while (!switched_.empty() && now() - start < kLongestInspection) {
    auto next = switched_.lower_bound(next_to_inspect_);
    if (next == switched_.end()) next = switched_.begin();
    Thread& thread = threads_.at(*next);
    next_to_inspect_ = *next + 1;
    switched_.erase(next);
    if (thread.ended || !thread.run_delay) settle_ended_waits(thread);
    const bool is_in_known_wait = thread.current && thread.phase == Phase::waiting;
    if (!is_in_known_wait && thread.pid != own) {
      thread.current.reset();
      // One that switches often is as likely to be waiting now, whatever it did last.
      if (thread.phase == Phase::waiting || thread.wakeups != 0) find_wait(thread);
    }
    if (!thread.ended) thread.wakeups = 0;
  }
  // At random, so as not to keep step with the program; and for at most a fifth of the time.
  return std::max(kInspectionPeriod / 2 + jitter_() % kInspectionPeriod, 4 * (now() - start));
}

void WallClock::settle_all() {
  const std::uint64_t time = now();
  for (auto& [tid, thread] : threads_) settle(thread, time, true);
}

void WallClock::pause() {
  settle_all();
  threads_.clear();
  switched_.clear();
  is_on_ = false;
}

}  // namespace pmukit::record
