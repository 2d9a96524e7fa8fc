// A kernel that does what a test tells it to: a small PMU whose clock moves only when the test says so.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "os/kernel/kernel.hpp"

namespace pmukit::test {

/// One event that was opened. A test may set its numbers directly, or let ScriptedKernel::run move them.
struct ScriptedEvent {
  kernel::Attr attr;
  kernel::Target target;
  int fd = -1;
  std::size_t id = 0;      // Its index in ScriptedKernel::events.
  std::size_t leader = 0;  // Its leader's index; its own if it leads.
  bool open = true;
  bool on = false;
  std::uint64_t value = 0;
  std::uint64_t enabled = 0;  // A group read gives the leader's two times.
  std::uint64_t running = 0;
  std::optional<long> read_result;  // Replaces a read: 0 for a pinned group that failed, or a negated errno.
  Mapping pages;                    // The kernel's view of the user page and ring, once they are mapped.

  [[nodiscard]] perf_event_mmap_page& user_page() const {
    return *reinterpret_cast<perf_event_mmap_page*>(pages.bytes().data());
  }
};

class ScriptedKernel final : public kernel::Kernel {
 public:
  /// Every event that was ever opened, in order. References stay valid.
  std::deque<ScriptedEvent> events;

  /// Returns the errno that refuses an event, or 0.
  std::function<int(const ScriptedEvent&)> refuse;
  /// How often an event happens in a nanosecond. The default is once.
  std::function<double(const ScriptedEvent&)> rate;
  /// Called before each read, with the event that is read: the place to call `run` while a command runs.
  std::function<void(ScriptedEvent&)> before_read;
  /// Called when an event's pages have been mapped.
  std::function<void(ScriptedEvent&)> after_map;

  /// Counters on each hardware PMU. A larger group is refused with EINVAL.
  std::size_t counters = 64;
  /// Of those, how many someone else has pinned. A group that needs them opens, and never runs.
  std::size_t taken = 0;
  /// Time that passes before each read.
  std::uint64_t nanoseconds_per_read = 0;
  std::size_t reads = 0;

  /// Lets time pass. The enabled groups of one PMU and target share it equally if they don't all fit beside
  /// the pinned ones.
  void run(std::uint64_t nanoseconds);
  /// Starts the events that wait for an exec.
  void exec();
  /// The newest open event with that `config`; throws if there is none.
  ScriptedEvent& find(std::uint64_t config);
  [[nodiscard]] std::size_t open_count() const { return by_fd_.size(); }

  int open(const kernel::Attr& attr, const kernel::Target& target, int leader) override;
  long read(int fd, std::span<std::uint64_t> words) override;
  int ioctl(int fd, unsigned long request, unsigned long argument) override;
  kernel::OrErrno<Mapping> map(int fd, std::size_t bytes, bool writable) override;
  void close(int fd) override;
  /// The time that `run` has let pass.
  std::uint64_t now() override { return now_; }

 private:
  std::vector<ScriptedEvent*> group_of(std::size_t leader);
  std::size_t counters_of(std::size_t leader);
  double share_of(const ScriptedEvent& leader);

  std::map<int, std::size_t> by_fd_;
  std::uint64_t now_ = 0;
};

}  // namespace pmukit::test
