#include "count/task_watch.hpp"

#include <array>
#include <cerrno>
#include <cstring>
#include <ctime>
#include <system_error>

#include "base/format.hpp"
#include "count/perf_backend.hpp"
#include "events/machine/machine.hpp"

namespace pmukit::count {
namespace {

/// Room for the records of about fifty execs.
constexpr std::size_t kTaskRingBytes = std::size_t{32} << 10;
/// For the records of a whole system, or of thousands of threads.
constexpr std::size_t kLargeTaskRingBytes = std::size_t{256} << 10;
/// Up to this many trackers of single threads cost less than reading the records of the whole system.
constexpr std::size_t kFewTrackers = 64;
constexpr std::size_t kMostTrackers = std::size_t{1} << 16;

kernel::Attr ring_attr() {
  kernel::Attr attr = kernel::dummy_attr();
  attr.sample_type = PERF_SAMPLE_TIME;
  attr.sample_id_all = attr.use_clockid = 1;
  attr.clockid = CLOCK_MONOTONIC;
  return attr;
}

}  // namespace

int TaskWatch::add_ring(const kernel::Handle& event) {
  auto ring = kernel::Ring::map(
      event, std::max<std::size_t>(1, ring_bytes_ / static_cast<std::size_t>(getpagesize())));
  if (!ring) ring = kernel::Ring::map(event, 1);
  if (!ring) return ring.error();
  rings_.push_back(std::move(*ring));
  watched_.push_back({.fd = event.fd(), .events = POLLIN});
  return 0;
}

int TaskWatch::open_trackers(const kernel::Attr& attr, std::span<const int> threads,
                             std::span<const int> cpus) {
  // An event whose task has ended is always ready, so the rings are held by events that outlive the target.
  const bool lasts = threads.size() == 1 && threads[0] <= 0;
  for (const int cpu : cpus) {
    auto holder =
        kernel::Handle::open(kernel::live(), lasts ? attr : ring_attr(), {lasts ? threads[0] : 0, cpu});
    if (const int code = holder ? add_ring(*holder) : holder.error(); code != 0) return code;
    const auto ring = static_cast<unsigned>(handles_.emplace_back(std::move(*holder)).fd());
    for (const int thread : lasts ? std::span<const int>() : threads) {
      auto tracker = kernel::Handle::open(kernel::live(), attr, {thread, cpu});
      if (!tracker && tracker.error() == ESRCH) continue;
      if (!tracker) return tracker.error();
      if (const int status = tracker->ioctl(PERF_EVENT_IOC_SET_OUTPUT, ring); status != 0) return -status;
      handles_.push_back(std::move(*tracker));
    }
  }
  return 0;
}

Result<TaskWatch> TaskWatch::open(const Target& target, std::span<const int> threads, bool held_command) {
  const CpuList cpus = PMUKIT_TRY(Result<CpuList>(Machine::live().online()));
  const std::size_t trackers = threads.size() * cpus.size();
  kernel::Attr attr = ring_attr();
  attr.task = attr.comm = attr.comm_exec = attr.mmap = 1;

  const bool whole_processes = target.threads.empty() && target.inherit == Inherit::everything;
  if (whole_processes && trackers > kFewTrackers) {
    TaskWatch of_system;
    of_system.ring_bytes_ = kLargeTaskRingBytes;
    for (const int thread : threads) of_system.log_.follow(thread);
    if (of_system.open_trackers(attr, std::array{-1}, cpus) == 0) return of_system;
  }

  TaskWatch watch;
  watch.ring_bytes_ = trackers > kFewTrackers && !held_command ? kLargeTaskRingBytes : kTaskRingBytes;
  attr.inherit = target.inherit != Inherit::nothing;
  attr.disabled = attr.enable_on_exec = held_command;
  const bool fits = trackers <= kMostTrackers && check_descriptors(trackers + cpus.size());
  const int code = fits ? watch.open_trackers(attr, threads, cpus) : EMFILE;
  if (code == 0) return watch;
  return fail(
      ErrorKind::limit,
      format("forks and execs can't be followed ({}), so work that escapes the counters would go unnoticed",
             std::generic_category().message(code)),
      "raise `ulimit -n` and `ulimit -l`");
}

const TaskLog& TaskWatch::drain() {
  // Whatever led up to a record from before this moment is in some ring already.
  const std::uint64_t now = kernel::live().now();
  for (kernel::Ring& ring : rings_) {
    ring.take_each([&](std::string_view record) {
      std::uint64_t time = 0;
      std::memcpy(&time, record.data() + record.size() - sizeof time, sizeof time);
      log_.add(record, time);
    });
  }
  log_.settle(now);
  return log_;
}

}  // namespace pmukit::count
