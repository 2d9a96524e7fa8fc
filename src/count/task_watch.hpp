// Has the kernel record the forks, execs and exits of counted tasks, for a TaskLog.
#pragma once

#include <poll.h>

#include <span>
#include <vector>

#include "count/task_log.hpp"
#include "os/kernel/ring.hpp"
#include "pmukit/target.hpp"

namespace pmukit::count {

class TaskWatch {
 public:
  /// `threads` are the target's. Those of a held command are watched from its exec.
  static Result<TaskWatch> open(const Target& target, std::span<const int> threads, bool held_command);

  /// Each is ready when its ring is half full.
  [[nodiscard]] std::span<const pollfd> watched() const { return watched_; }
  /// Takes in every record so far.
  const TaskLog& drain();

 private:
  /// 0, or the errno.
  int open_trackers(const kernel::Attr& attr, std::span<const int> threads, std::span<const int> cpus);
  int add_ring(const kernel::Handle& event);

  std::vector<kernel::Handle> handles_;
  std::vector<kernel::Ring> rings_;  // One for each CPU, since CPUs can't share one.
  std::vector<pollfd> watched_;
  std::size_t ring_bytes_ = 0;
  TaskLog log_;
};

}  // namespace pmukit::count
