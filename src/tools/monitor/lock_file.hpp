// How a user borrows a collector's counters: by locks on one file, which the kernel drops when their owner
// ends.
//
// A read lock on byte 0 asks for the counters, as PCP's perfalloc does. The collector keeps a read lock on
// byte 1 while it counts, so that a borrower can wait until they are free.
#pragma once

#include <chrono>
#include <string>

#include "base/error.hpp"
#include "base/file.hpp"
#include "tools/monitor/collector.hpp"

namespace pmukit::monitor {

/// A collector's upkeep between reads, and its end of the lock file.
class LockFile {
 public:
  static constexpr std::chrono::milliseconds kPeriod{100};

  /// The group that may borrow the counters, if there is one of this name and no other is named.
  static constexpr const char* kDefaultGroup = "pmukit";

  /// Creates the file if need be. Whoever can read it can stop the counting, so only its owner and `group`
  /// may. With an empty path, the counters are never released.
  static Result<LockFile> open(const std::string& lock_path, const std::string& group);

  /// Whether someone asks for the counters.
  [[nodiscard]] bool is_asked() const;
  /// Releases or takes back the counters, and has the collector follow the machine. Call it every kPeriod;
  /// more calls cost nothing.
  void tend(Collector& collector);

 private:
  Fd file_;
  Collector::Clock::time_point next_check_;
  Collector::Clock::time_point next_upkeep_;
};

/// Asks for the counters, and waits until the collector has closed them. They stay free while the result is
/// open.
Result<Fd> borrow_counters(const std::string& lock_path, std::chrono::milliseconds patience);

}  // namespace pmukit::monitor
