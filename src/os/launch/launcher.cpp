#include "os/launch/launcher.hpp"

#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <vector>

#include "base/format.hpp"
#include "base/text.hpp"

namespace pmukit::launch {
namespace {

constexpr int kCannotRun = 126;
constexpr int kNotFound = 127;
/// Before Linux 5.3, a library can only look for a child's end now and then.
constexpr std::chrono::milliseconds kChildPolling{1};

std::chrono::nanoseconds to_duration(const timeval& time) {
  return std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec);
}

timespec time_until(Clock::time_point deadline) {
  const auto left = std::max(deadline - Clock::now(), Clock::duration::zero());
  const auto seconds = std::chrono::floor<std::chrono::seconds>(left);
  return {.tv_sec = seconds.count(), .tv_nsec = std::chrono::nanoseconds(left - seconds).count()};
}

std::vector<const char*> as_arguments(std::span<const std::string> words) {
  std::vector<const char*> arguments;
  for (const std::string& word : words) arguments.push_back(word.c_str());
  arguments.push_back(nullptr);
  return arguments;
}

/// Empty if it is the caller's own.
std::vector<const char*> environment_with(const Variables& variables) {
  if (variables.empty()) return {};
  std::vector<const char*> environment;
  for (char** own = environ; own != nullptr && *own != nullptr; ++own) {
    const auto replaces = [&](const std::string& each) {
      return cut(each, '=').first == cut(*own, '=').first;
    };
    if (std::ranges::none_of(variables, replaces)) environment.push_back(*own);
  }
  std::ranges::copy(as_arguments(variables), std::back_inserter(environment));
  return environment;
}

bool is_pending(int signal) {
  sigset_t pending;
  return sigpending(&pending) == 0 && sigismember(&pending, signal) == 1;
}

/// A Ctrl-C from before a child existed can't reach it by itself.
int pending_keyboard_signal() { return is_pending(SIGINT) ? SIGINT : 0; }

int status_of_failed_exec(int code) { return code == ENOENT ? kNotFound : kCannotRun; }

Failure exec_failure(int code, const std::string& name) {
  if (code != ENOENT) return fail_errno(code, "run it", name);
  const bool searched = name.find('/') == std::string::npos;
  return fail(ErrorKind::bad_input, "command not found",
              searched ? "check its spelling and PATH" : "check the path, and a script's #! line", name);
}

}  // namespace

std::optional<std::string> find_program(const std::string& program) {
  const auto runs = [](const std::string& path) {
    return access(path.c_str(), X_OK) == 0 && !is_folder(path);
  };
  if (program.find('/') != std::string::npos) return runs(program) ? std::optional(program) : std::nullopt;
  const char* const path = std::getenv("PATH");
  std::string_view folders = path != nullptr ? path : "/bin:/usr/bin";
  for (auto more = std::ranges::count(folders, ':'); more >= 0; --more) {
    const auto [folder, rest] = cut(folders, ':');
    if (std::string file = format("{}/{}", folder.empty() ? "." : folder, program); runs(file)) return file;
    folders = rest;
  }
  return std::nullopt;
}

Child::Child(Child&& other) noexcept
    : launcher_(other.launcher_),
      words_(std::move(other.words_)),
      streams_(other.streams_),
      variables_(std::move(other.variables_)),
      pid_(std::exchange(other.pid_, 0)),
      traced_(other.traced_),
      gate_(std::move(other.gate_)),
      ending_(std::move(other.ending_)),
      exit_(other.exit_) {}

Child::~Child() {
  if (pid_ <= 0 || exit_) return;
  send(SIGKILL);
  reap(0);
}

Result<void> Child::hold_after_exec() {
  if (ptrace(PTRACE_SEIZE, pid_, 0, PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL) != 0) {
    return fail(ErrorKind::permission, "it can't be stopped after its exec, since ptrace is refused",
                "allow ptrace, or run it without a debugger", words_.front());
  }
  const char go = 0;
  ::send(gate_.get(), &go, 1, MSG_NOSIGNAL);
  while (true) {
    siginfo_t change{};
    TEMP_FAILURE_RETRY(waitid(P_PID, static_cast<id_t>(pid_), &change, WEXITED | WSTOPPED | WNOWAIT));
    if (change.si_code != CLD_TRAPPED) return release();  // It has ended, and this says why.
    traced_ = change.si_status >> 8 == PTRACE_EVENT_EXEC;
    if (traced_) return {};
    ptrace(PTRACE_CONT, pid_, 0, change.si_status >> 8 == 0 ? change.si_status : 0);
  }
}

Result<void> Child::release() {
  if (std::exchange(traced_, false)) ptrace(PTRACE_DETACH, pid_, 0, 0);
  const int code = pid_ == 0 ? spawn() : open_gate();
  if (code == 0) return {};
  if (pid_ <= 0 || !reap(0)) exit_ = Exit{.status = kCannotRun};
  return exec_failure(code, words_.front());
}

int Child::open_gate() {
  // The child's end closes at its exec; if that fails, it sends the errno first.
  const Fd gate = std::move(gate_);
  int code = 0;
  ::send(gate.get(), &code, 1, MSG_NOSIGNAL);  // If it was killed, waiting will show that.
  return TEMP_FAILURE_RETRY(read(gate.get(), &code, sizeof code)) == sizeof code ? code : 0;
}

int Child::spawn() {
  const std::vector<const char*> arguments = as_arguments(words_);
  const std::vector<const char*> environment = environment_with(variables_);
  const volatile int missed = pending_keyboard_signal();
  volatile int code = 0;
  // NOLINTBEGIN(clang-analyzer-*vfork,clang-analyzer-unix.Vfork): posix_spawn can't put a limit back.
  const int pid = vfork();
  if (pid == 0) {
    code = launcher_.become(arguments.data(), environment, streams_, missed);
    _exit(status_of_failed_exec(code));
  }
  // NOLINTEND(clang-analyzer-*vfork,clang-analyzer-unix.Vfork)
  pid_ = pid;
  return pid < 0 ? errno : code;
}

void Child::send(int signal) const {
  if (pid_ > 0 && !exit_) kill(pid_, signal);
}

bool Child::reap(int flags) {
  int status = 0;
  rusage usage{};
  const long reaped = TEMP_FAILURE_RETRY(wait4(pid_, &status, flags, &usage));
  if (reaped == 0) return false;
  if (reaped < 0) {  // The caller ignores SIGCHLD, or has reaped it.
    exit_ = Exit{.status = Exit::kUnknown};
    return true;
  }
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  exit_ = Exit{.status = signal != 0 ? 128 + signal : WEXITSTATUS(status),
               .signal = signal,
               .user_time = to_duration(usage.ru_utime),
               .system_time = to_duration(usage.ru_stime),
               .peak_memory = static_cast<std::uint64_t>(usage.ru_maxrss) * 1024};
  return true;
}

Result<Child> Launcher::prepare(std::span<const std::string> words, Streams streams, Variables variables) {
  if (words.empty()) return fail(ErrorKind::usage, "there is no command to run");
  Child child(*this, words, streams, std::move(variables));
  const std::vector<const char*> environment = environment_with(child.variables_);
  const std::vector<const char*> arguments = as_arguments(words);
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return fail_errno(errno, "start", words[0]);
  }
  child.gate_ = Fd(ends[0]);
  const Fd gate(ends[1]);
  const int missed = pending_keyboard_signal();
  child.pid_ = fork();
  if (child.pid_ < 0) return fail_errno(errno, "start", words[0]);
  if (child.pid_ > 0) return child;

  close(ends[0]);
  char go = 0;
  if (TEMP_FAILURE_RETRY(read(gate.get(), &go, 1)) != 1) _exit(kCannotRun);
  const int code = become(arguments.data(), environment, streams, missed);
  ::send(gate.get(), &code, sizeof code, MSG_NOSIGNAL);
  _exit(status_of_failed_exec(code));
}

int Launcher::become(const char* const* words, std::span<const char* const> environment, Streams streams,
                     int missed_signal) const {
  if (streams.input > STDIN_FILENO) dup2(streams.input, STDIN_FILENO);
  if (streams.output >= 0) dup2(streams.output, STDOUT_FILENO);
  if (streams.errors >= 0) dup2(streams.errors, STDERR_FILENO);
  if (original_) {
    setrlimit(RLIMIT_NOFILE, &original_->descriptors);
    if (original_->ignores_children) std::signal(SIGCHLD, SIG_IGN);
    if (missed_signal != 0) kill(getpid(), missed_signal);
    sigprocmask(SIG_SETMASK, &original_->signal_mask, nullptr);
  }
  execvpe(words[0], const_cast<char* const*>(words),
          environment.empty() ? environ : const_cast<char* const*>(environment.data()));
  return errno;
}

std::optional<Launcher::Wake> Launcher::take_signal(Child* child) {
  signalfd_siginfo signal{};
  if (read(signals_, &signal, sizeof signal) != sizeof signal) return std::nullopt;
  // The write that raised it reports it.
  if (signal.ssi_signo == SIGPIPE || signal.ssi_signo == SIGXFSZ) return std::nullopt;
  if (signal.ssi_signo == SIGCHLD) {
    return child != nullptr && child->reap(WNOHANG) ? std::optional(Wake::exited) : std::nullopt;
  }
  interruption_ = static_cast<int>(signal.ssi_signo);
  if (child != nullptr && signal.ssi_code != SI_KERNEL) child->send(interruption_);
  return Wake::interrupted;
}

bool Launcher::pipe_was_closed() { return is_pending(SIGPIPE); }

Launcher::Wake Launcher::wait(Child* child, std::optional<Clock::time_point> deadline,
                              std::span<pollfd> watched) {
  if (child != nullptr && child->exit()) return Wake::exited;
  std::vector<pollfd> all(watched.begin(), watched.end());
  const bool by_pidfd = signals_ < 0 && child != nullptr;
  if (by_pidfd && !child->ending_)
    child->ending_ = Fd(static_cast<int>(syscall(SYS_pidfd_open, child->pid_, 0)));
  all.push_back({.fd = by_pidfd ? child->ending_.get() : signals_, .events = POLLIN});
  while (true) {
    std::optional<Clock::time_point> until = deadline;
    if (by_pidfd && !child->ending_)
      until = std::min(deadline.value_or(Clock::time_point::max()), Clock::now() + kChildPolling);
    const timespec left = until ? time_until(*until) : timespec{};
    const int ready = ppoll(all.data(), all.size(), until ? &left : nullptr, nullptr);
    if (ready < 0) continue;
    std::copy_n(all.begin(), watched.size(), watched.begin());
    if (by_pidfd && child->reap(WNOHANG)) return Wake::exited;
    if (ready == 0 && until == deadline) return Wake::deadline;
    if (ready == 0) continue;
    if (all.back().revents == 0) return Wake::readable;
    if (const auto wake = take_signal(child)) return *wake;
  }
}

Exit Launcher::finish(Child& child) {
  while (true) {
    if (const std::optional<Exit>& exit = child.exit()) return *exit;
    wait(&child);
  }
}

}  // namespace pmukit::launch
