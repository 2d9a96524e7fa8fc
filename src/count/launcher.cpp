#include "count/launcher.hpp"

#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <vector>

#include "base/format.hpp"

namespace pmukit::count {
namespace {

constexpr int kCannotRun = 126;
constexpr int kNotFound = 127;
/// Enough to get as far as working out how many are needed.
constexpr rlim_t kFewestDescriptors = 64;

std::chrono::nanoseconds to_duration(const timeval& time) {
  return std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec);
}

timespec time_until(Clock::time_point deadline) {
  const auto left = std::max(deadline - Clock::now(), Clock::duration::zero());
  const auto seconds = std::chrono::floor<std::chrono::seconds>(left);
  return {.tv_sec = seconds.count(), .tv_nsec = std::chrono::nanoseconds(left - seconds).count()};
}

Failure exec_failure(int code, const std::string& name) {
  if (code != ENOENT) return fail_errno(code, "run it", name);
  const bool searched = name.find('/') == std::string::npos;
  return fail(ErrorKind::bad_input, "command not found",
              searched ? "check its spelling and PATH" : "check the path, and a script's #! line", name);
}

}  // namespace

Child::Child(Child&& other) noexcept
    : pid_(std::exchange(other.pid_, -1)),
      gate_(std::move(other.gate_)),
      name_(std::move(other.name_)),
      exit_(other.exit_) {}

Child::~Child() {
  if (pid_ < 0 || exit_) return;
  send(SIGKILL);
  reap(0);
}

Result<void> Child::release() {
  // The child's end closes at its exec; if that fails, it sends the errno first.
  const Fd gate = std::move(gate_);
  int code = 0;
  if (::send(gate.get(), &code, 1, MSG_NOSIGNAL) != 1) return {};  // It was killed: waiting will show that.
  if (TEMP_FAILURE_RETRY(read(gate.get(), &code, sizeof code)) != sizeof code) return {};
  reap(0);
  return exec_failure(code, name_);
}

void Child::send(int signal) const {
  if (pid_ > 0 && !exit_) kill(pid_, signal);
}

bool Child::reap(int flags) {
  int status = 0;
  rusage usage{};
  if (TEMP_FAILURE_RETRY(wait4(pid_, &status, flags, &usage)) != pid_) return false;
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  exit_ = Exit{.status = signal != 0 ? 128 + signal : WEXITSTATUS(status),
               .signal = signal,
               .user_time = to_duration(usage.ru_utime),
               .system_time = to_duration(usage.ru_stime)};
  return true;
}

Launcher::Launcher() {
  getrlimit(RLIMIT_NOFILE, &old_descriptors_);
  if (old_descriptors_.rlim_cur < kFewestDescriptors) {
    const rlimit enough{std::min(kFewestDescriptors, old_descriptors_.rlim_max), old_descriptors_.rlim_max};
    setrlimit(RLIMIT_NOFILE, &enough);
  }
  // With SIGCHLD ignored, the kernel would discard the child's status.
  const struct sigaction by_default {};
  sigaction(SIGCHLD, &by_default, &old_child_action_);

  sigset_t watched;
  sigemptyset(&watched);
  for (const int signal : {SIGINT, SIGTERM, SIGQUIT, SIGPIPE, SIGXFSZ, SIGCHLD}) sigaddset(&watched, signal);
  struct sigaction hangup {};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaddset(&watched, SIGHUP);  // nohup means it.
  pthread_sigmask(SIG_BLOCK, &watched, &old_mask_);
  signals_ = Fd(signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK));
}

Launcher::~Launcher() {
  // A signal that is still pending would end the process before it could return the child's status.
  signalfd_siginfo pending{};
  while (read(signals_.get(), &pending, sizeof pending) > 0) continue;
  sigaction(SIGCHLD, &old_child_action_, nullptr);
  pthread_sigmask(SIG_SETMASK, &old_mask_, nullptr);
}

Result<Child> Launcher::prepare(std::span<const std::string> words) {
  if (words.empty()) return fail(ErrorKind::usage, "there is no command to run");
  std::vector<const char*> arguments;
  for (const std::string& word : words) arguments.push_back(word.c_str());
  arguments.push_back(nullptr);

  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return fail_errno(errno, "start", words[0]);
  }
  Fd ours(ends[0]);
  const Fd theirs(ends[1]);
  const int pid = fork();
  if (pid < 0) return fail_errno(errno, "start", words[0]);
  if (pid > 0) return Child(pid, std::move(ours), words[0]);
  close(ours.get());
  become(arguments.data(), theirs.get());
}

void Launcher::become(const char* const* words, int gate) const {
  setrlimit(RLIMIT_NOFILE, &old_descriptors_);
  sigaction(SIGCHLD, &old_child_action_, nullptr);
  char go = 0;
  if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) != 1) _exit(kCannotRun);
  sigprocmask(SIG_SETMASK, &old_mask_, nullptr);
  execvp(words[0], const_cast<char* const*>(words));
  const int code = errno;
  ::send(gate, &code, sizeof code, MSG_NOSIGNAL);
  _exit(code == ENOENT ? kNotFound : kCannotRun);
}

std::optional<Launcher::Wake> Launcher::take_signal(Child* child) {
  signalfd_siginfo signal{};
  if (read(signals_.get(), &signal, sizeof signal) != sizeof signal) return std::nullopt;
  // The write that raised it reports it.
  if (signal.ssi_signo == SIGPIPE || signal.ssi_signo == SIGXFSZ) return std::nullopt;
  if (signal.ssi_signo == SIGCHLD) {
    return child != nullptr && child->reap(WNOHANG) ? std::optional(Wake::exited) : std::nullopt;
  }
  interruption_ = static_cast<int>(signal.ssi_signo);
  if (child != nullptr && signal.ssi_code != SI_KERNEL) child->send(interruption_);
  return Wake::interrupted;
}

bool Launcher::pipe_was_closed() {
  sigset_t pending;
  return sigpending(&pending) == 0 && sigismember(&pending, SIGPIPE) == 1;
}

Launcher::Wake Launcher::wait(Child* child, std::optional<Clock::time_point> deadline,
                              std::span<pollfd> watched) {
  if (child != nullptr && child->exit()) return Wake::exited;
  std::vector<pollfd> all(watched.begin(), watched.end());
  all.push_back({.fd = signals_.get(), .events = POLLIN});
  while (true) {
    const timespec left = deadline ? time_until(*deadline) : timespec{};
    const int ready = ppoll(all.data(), all.size(), deadline ? &left : nullptr, nullptr);
    if (ready == 0) return Wake::deadline;
    if (ready < 0) continue;
    std::copy_n(all.begin(), watched.size(), watched.begin());
    if (all.back().revents == 0) return Wake::readable;
    if (const auto wake = take_signal(child)) return *wake;
  }
}

}  // namespace pmukit::count
