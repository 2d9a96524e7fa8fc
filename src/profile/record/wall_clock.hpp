// Accounts for all of each thread's time, running or not.
//
// The kernel's records of context switches say how long a thread ran, was preempted or waited. Samples of a
// clock say where it ran. Where it waits comes from /proc, which is read about once a millisecond for the
// threads that have begun a wait, so the cost doesn't grow with the rate of switches. A long wait is always
// seen, and gets its exact duration. A short one is seen with a chance in proportion to its length, and so
// stands for the short waits that were missed before it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <unordered_map>

#include "profile/perfdata/marks.hpp"
#include "profile/record/stacks.hpp"

namespace pmukit::record {

class WallClock {
 public:
  /// Samples of `clock` are appended to `out`.
  WallClock(const perfdata::EventType& clock, Stacks& stacks, std::string& out);

  /// Writes the records that name the states, and the kernel's functions that waits have been found in so
  /// far.
  void describe_frames(perfdata::Encoder& encoder) const;

  /// Until this, records are ignored.
  void start() { is_on_ = true; }
  /// Writes all the time so far, and forgets every thread.
  void pause();
  /// For a thread that is there already.
  void add_thread(std::uint32_t pid, std::uint32_t tid);
  /// Takes any record of the kernel's but a sample, in order of time.
  void see(const perfdata::Record& record, std::uint64_t time);
  void see(const perfdata::Record& record, const perfdata::Sample& sample, const Chain& chain);

  /// Looks at the threads that have switched. Returns the nanoseconds until it should be called again.
  std::uint64_t inspect();
  /// Writes all the time so far that no sample stands for yet.
  void settle_all();

  [[nodiscard]] std::uint64_t samples() const { return samples_; }
  /// Whether the stack of some thread could not be read, for lack of permission.
  [[nodiscard]] bool was_denied() const { return was_denied_; }

 private:
  enum class Phase : std::uint8_t { running, preempted, waiting };
  struct Site {
    perfdata::ThreadState state = perfdata::ThreadState::blocked;
    Chain chain;  // The kernel's functions, with no marker before them, and then the user part.
  };
  struct Wait {
    Site site;
    std::uint64_t first_seen = 0;  // It was found at some moment between these.
    std::uint64_t last_seen = 0;
    std::uint64_t length = 0;  // What is known of it, and not yet written.
    bool is_long = false;
  };
  struct Thread {
    std::uint32_t pid = 0;
    std::uint32_t tid = 0;
    std::uint32_t cpu = 0;
    Phase phase = Phase::running;
    std::uint64_t since = 0;  // Its time up to here is written, or among the sums below.
    std::uint64_t ran = 0;
    std::uint64_t preempted = 0;
    std::uint64_t missed = 0;   // In waits that were never seen.
    std::uint64_t wakeups = 0;  // Since the last inspection.
    std::optional<Wait> current;
    std::optional<Wait> ended;
    std::optional<Site> last_short;
    Chain last_running;
    // The kernel's total of time spent waiting for a CPU, and how much of that has been placed. What isn't
    // preemption comes at the ends of waits.
    std::optional<std::uint64_t> run_delay;
    std::uint64_t placed_delay = 0;
  };

  [[nodiscard]] std::uint64_t now() const;
  Thread& start_thread(std::uint32_t pid, std::uint32_t tid, Phase phase, std::uint64_t time);
  void end_thread(std::uint32_t tid, std::uint64_t time);
  static void advance(Thread& thread, std::uint64_t time);
  void enter(Thread& thread, Phase phase, std::uint64_t time);
  void find_wait(Thread& thread);
  std::uint64_t address_in(const std::string& function);
  void settle_ended_waits(Thread& thread);
  void settle(Thread& thread, std::uint64_t time, bool everything);
  void write(const Thread& thread, perfdata::ThreadState state, const Chain& callers, std::uint64_t length);

  perfdata::Encoder encoder_;
  int clock_id_;
  std::uint64_t period_;
  Stacks& stacks_;
  std::string& out_;
  std::unordered_map<std::uint32_t, Thread> threads_;
  std::map<std::string, std::uint64_t> kernel_functions_;  // Their made-up addresses.
  std::set<std::uint32_t> switched_;                       // Those to inspect.
  std::uint32_t next_to_inspect_ = 0;
  std::uint64_t last_inspection_ = 0;
  std::uint64_t last_settlement_ = 0;
  std::minstd_rand jitter_;
  std::uint64_t samples_ = 0;
  bool is_on_ = false;
  bool was_denied_ = false;
};

}  // namespace pmukit::record
