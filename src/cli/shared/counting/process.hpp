// What a command that counts changes about its own process. Libraries change none of it.
#pragma once

#include <span>

#include "base/file.hpp"
#include "os/launch/launcher.hpp"

namespace pmukit::cli {

/// Raises the soft limit of descriptors to the hard one, since each counter takes one. Returns the old
/// limits.
rlimit raise_descriptor_limit();

/// While it lives, the limit of descriptors is raised, and SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGXFSZ
/// and SIGCHLD go to the launcher, so make it before any thread. Children get what the process had before.
class CountingProcess {
 public:
  CountingProcess();
  CountingProcess(const CountingProcess&) = delete;
  CountingProcess& operator=(const CountingProcess&) = delete;
  ~CountingProcess();

  [[nodiscard]] launch::Launcher& launcher() { return launcher_; }

 private:
  launch::ProcessState original_;
  Fd signals_;
  launch::Launcher launcher_;
};

/// For a long-running service: raises the limit of descriptors, takes over SIGHUP, SIGINT and SIGTERM, and
/// ignores SIGPIPE.
class ServiceProcess {
 public:
  ServiceProcess();

  struct Wake {
    bool readable = false;
    int signal = 0;
  };
  /// Sleeps until `descriptor` or one of the `others` is readable, a signal comes or the time is up.
  [[nodiscard]] Wake wait(int descriptor, std::chrono::milliseconds longest,
                          std::span<const int> others = {}) const;

 private:
  Fd signals_;
};

}  // namespace pmukit::cli
