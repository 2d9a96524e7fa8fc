#include "cli/shared/counting/process.hpp"

#include <sys/signalfd.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace pmukit::cli {
namespace {

/// Blocks the signals, and returns a signalfd of them.
Fd take_signals(launch::ProcessState& original) {
  original.descriptors = raise_descriptor_limit();
  // With SIGCHLD ignored, the kernel would discard the child's status.
  original.ignores_children = std::signal(SIGCHLD, SIG_DFL) == SIG_IGN;

  sigset_t taken;
  sigemptyset(&taken);
  for (const int signal : {SIGINT, SIGTERM, SIGQUIT, SIGPIPE, SIGXFSZ, SIGCHLD}) sigaddset(&taken, signal);
  struct sigaction hangup {};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaddset(&taken, SIGHUP);  // nohup means it.
  pthread_sigmask(SIG_BLOCK, &taken, &original.signal_mask);
  return Fd(signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK));
}

}  // namespace

rlimit raise_descriptor_limit() {
  rlimit old{};
  getrlimit(RLIMIT_NOFILE, &old);
  const rlimit most{old.rlim_max, old.rlim_max};
  if (old.rlim_cur < old.rlim_max) setrlimit(RLIMIT_NOFILE, &most);
  return old;
}

CountingProcess::CountingProcess()
    : signals_(take_signals(original_)), launcher_(signals_.get(), original_) {}

CountingProcess::~CountingProcess() {
  // A signal that is still pending would end the process before it could return the child's status.
  signalfd_siginfo pending{};
  while (read(signals_.get(), &pending, sizeof pending) > 0) continue;
  pthread_sigmask(SIG_SETMASK, &original_.signal_mask, nullptr);
}

ServiceProcess::ServiceProcess() {
  raise_descriptor_limit();
  sigset_t taken;
  sigemptyset(&taken);
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) sigaddset(&taken, signal);
  sigprocmask(SIG_BLOCK, &taken, nullptr);
  signals_ = Fd(signalfd(-1, &taken, SFD_CLOEXEC));
  std::signal(SIGPIPE, SIG_IGN);
}

ServiceProcess::Wake ServiceProcess::wait(int descriptor, std::chrono::milliseconds longest,
                                          std::span<const int> others) const {
  std::vector<pollfd> watched = {{descriptor, POLLIN, 0}, {signals_.get(), POLLIN, 0}};
  for (const int other : others) watched.push_back({other, POLLIN, 0});
  poll(watched.data(), watched.size(), static_cast<int>(longest.count()));
  signalfd_siginfo info{};
  const bool signalled = watched[1].revents != 0 && read(signals_.get(), &info, sizeof info) > 0;
  return {watched[0].revents != 0, signalled ? static_cast<int>(info.ssi_signo) : 0};
}

}  // namespace pmukit::cli
