// Tells when the tasks that were attached to have all ended.
#pragma once

#include <poll.h>

#include <span>
#include <vector>

#include "base/file.hpp"
#include "pmukit/target.hpp"

namespace pmukit::count {

class TaskEnds {
 public:
  explicit TaskEnds(const Target& target);

  /// Descriptors that become ready when a process ends.
  [[nodiscard]] std::span<pollfd> watched() { return watched_; }
  /// Whether some have no such descriptor, so that `ended` must be asked now and then: lone threads, and any
  /// task before Linux 5.3.
  [[nodiscard]] bool needs_polling() const { return !threads_.empty() || !processes_.empty(); }
  [[nodiscard]] bool ended();

 private:
  std::vector<Fd> owned_;
  std::vector<pollfd> watched_;
  std::vector<int> threads_;
  std::vector<int> processes_;
};

}  // namespace pmukit::count
