// Runs commands to be measured, and waits for whatever comes first: their end, a deadline or a signal.
#pragma once

#include <poll.h>
#include <sys/resource.h>

#include <chrono>
#include <csignal>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/file.hpp"

namespace pmukit::launch {

using Clock = std::chrono::steady_clock;

struct Exit {
  static constexpr int kUnknown = -1;  // Someone else took the status.

  int status = 0;  // As a shell gives it: 128 + N for signal N; 126 or 127 if it couldn't be run.
  int signal = 0;  // The signal that ended it, if one did.
  std::chrono::nanoseconds user_time{};
  std::chrono::nanoseconds system_time{};
  /// In bytes, of its largest process. Until its exec, that process was as large as the launcher's own.
  std::uint64_t peak_memory = 0;
};

/// Descriptors to give a command in place of the caller's standard streams; -1 changes nothing.
struct Streams {
  int input = -1;
  int output = -1;
  int errors = -1;
};

/// Each is NAME=VALUE, to add to a command's environment or to replace what that has.
using Variables = std::vector<std::string>;

/// The file that running `program` would execute: itself if it has a slash, and otherwise one on PATH.
[[nodiscard]] std::optional<std::string> find_program(const std::string& program);

class Launcher;

/// A command that is held just before its exec, so that counters can be opened on it. One that is dropped
/// while held never runs; one that is dropped while running is killed.
class Child {
 public:
  Child(Child&& other) noexcept;
  Child& operator=(Child&&) = delete;
  ~Child();

  /// From Launcher::defer, it is 0 until the release.
  [[nodiscard]] int pid() const { return pid_; }

  /// Lets a child from Launcher::prepare exec, and holds it again before its program's first instruction.
  Result<void> hold_after_exec();
  /// Lets it exec, and returns once it has. After an error, `exit()` has the status 126 or 127.
  Result<void> release();

  /// Set once it has ended and Launcher::wait has seen that.
  [[nodiscard]] const std::optional<Exit>& exit() const { return exit_; }
  void send(int signal) const;

 private:
  friend class Launcher;
  Child(const Launcher& launcher, std::span<const std::string> words, Streams streams, Variables variables)
      : launcher_(launcher),
        words_(words.begin(), words.end()),
        streams_(streams),
        variables_(std::move(variables)) {}
  /// These two return the errno of a failed exec, or 0.
  int open_gate();
  int spawn();
  bool reap(int flags);

  const Launcher& launcher_;
  std::vector<std::string> words_;
  Streams streams_;
  Variables variables_;
  int pid_ = 0;
  bool traced_ = false;  // It is held after its exec.
  Fd gate_;
  Fd ending_;  // Its pidfd, where no signalfd tells of its end.
  std::optional<Exit> exit_;
};

/// What a program has changed about its own process, and its children must get back.
struct ProcessState {
  sigset_t signal_mask{};
  bool ignores_children = false;  // SIGCHLD was ignored.
  rlimit descriptors{};
};

class Launcher {
 public:
  /// For a library. It leaves signals alone, and is never interrupted.
  Launcher() = default;
  /// For a program that has blocked SIGCHLD and the signals that stop it. `signals` is a signalfd of them.
  Launcher(int signals, const ProcessState& original) : signals_(signals), original_(original) {}
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;

  /// Forks a child that will run `words`, found on PATH. The streams may be closed once it returns.
  Result<Child> prepare(std::span<const std::string> words, Streams streams = {}, Variables variables = {});
  /// The same, but the process is made only at its release, which spares copying this one. It can be counted
  /// only by what it inherits from the calling thread. The streams must stay open until then.
  [[nodiscard]] Child defer(std::span<const std::string> words, Streams streams = {},
                            Variables variables = {}) const {
    return {*this, words, streams, std::move(variables)};
  }

  /// Only a program that blocks its signals may use `defer`, since no handler must run in the new process.
  [[nodiscard]] bool can_defer() const { return original_.has_value(); }

  enum class Wake : std::uint8_t { exited, deadline, interrupted, readable };

  /// Sleeps until `child` (which may be null) ends, `deadline` passes, one of `watched` is ready, or the user
  /// interrupts. A signal that was sent to this process alone is passed on to the child, which decides
  /// whether to end; a terminal's Ctrl-C reaches the child by itself.
  Wake wait(Child* child, std::optional<Clock::time_point> deadline = {}, std::span<pollfd> watched = {});

  /// Waits for the end of a released child, whatever interrupts.
  Exit finish(Child& child);

  /// The last signal that asked this process to stop; 0 if none has.
  [[nodiscard]] int interruption() const { return interruption_; }
  /// Whether a write since the last `wait` was to a pipe with no reader.
  [[nodiscard]] static bool pipe_was_closed();

 private:
  friend class Child;
  /// In a new process: puts back what this one changed, and execs. Returns the errno.
  int become(const char* const* words, std::span<const char* const> environment, Streams streams,
             int missed_signal) const;
  std::optional<Wake> take_signal(Child* child);

  int signals_ = -1;
  std::optional<ProcessState> original_;
  int interruption_ = 0;
};

}  // namespace pmukit::launch
