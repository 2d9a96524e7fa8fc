// The kernel takes a task's counters away when it execs a setuid program, and they then read as if it had
// simply done little. A counter of our own tells the two apart.
#pragma once

#include <optional>
#include <string_view>

#include "count/reading.hpp"
#include "os/kernel/kernel.hpp"
#include "stat/report.hpp"

namespace pmukit::stat {

class Sentinel {
 public:
  /// One that watches nothing, and finds nothing wrong.
  Sentinel() = default;
  /// `child` is held before its exec; or it is 0, and the command will inherit from the calling thread.
  Sentinel(kernel::Kernel& kernel, int child, bool inherit);

  /// Why nothing of the command was counted; empty if something was.
  [[nodiscard]] std::string_view missed() const;
  /// A warning, if the counters saw only a small part of the CPU time that the command used.
  [[nodiscard]] std::optional<Error> gap(const Times& times) const;

 private:
  [[nodiscard]] std::optional<count::Reading> read() const;

  kernel::Handle faults_;
  bool inherit_ = false;
};

}  // namespace pmukit::stat
