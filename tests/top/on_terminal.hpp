#pragma once

#include <fcntl.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <pty.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/file.hpp"

namespace pmukit::test {

inline constexpr const char* kOwnScreenAgain = "\x1b[?25h\x1b[?1049l";

/// A shell script that runs on a terminal of its own.
class OnTerminal {
 public:
  explicit OnTerminal(const std::string& script) {
    int master = -1;
    int slave = -1;
    const winsize size{.ws_row = 24, .ws_col = 100};
    if (openpty(&master, &slave, nullptr, nullptr, &size) != 0)
      throw std::runtime_error("no pseudo-terminal");
    master_ = Fd(master);
    slave_ = Fd(slave);
    const std::string line = "export TERM=xterm; unset NO_COLOR; ulimit -c 0; " + script;
    pid_ = fork();
    if (pid_ != 0) return;
    close(master);
    setsid();
    ioctl(slave, TIOCSCTTY, 0);
    for (const int fd : {0, 1, 2}) dup2(slave, fd);
    for (int number = 1; number < NSIG; ++number) signal(number, SIG_DFL);
    _exit(execlp("sh", "sh", "-c", line.c_str(), nullptr));
  }
  OnTerminal(const OnTerminal&) = delete;
  OnTerminal& operator=(const OnTerminal&) = delete;
  ~OnTerminal() {
    if (pid_ > 0 && kill(pid_, SIGKILL) == 0) waitpid(pid_, nullptr, 0);
  }

  /// Reads up to the next `text`, and returns that from the start of its frame.
  std::string expect(const std::string& text) {
    while (unread_.find(text) == std::string::npos) {
      pollfd ready{.fd = master_.get(), .events = POLLIN};
      std::array<char, 4096> bytes{};
      const ssize_t got = poll(&ready, 1, 30'000) == 1 ? read(master_.get(), bytes.data(), bytes.size()) : 0;
      if (got <= 0 || unread_.size() > 1'000'000)
        throw std::runtime_error("no '" + text + "' in:\n" + unread_.substr(0, 2000));
      unread_.append(bytes.data(), static_cast<std::size_t>(got));
    }
    const std::string read = unread_.substr(0, unread_.find(text) + text.size());
    unread_.erase(0, read.size());
    return read.substr(read.rfind("\x1b[H") + 1);
  }
  /// The rest of the next frame that has `text`.
  std::string frame(const std::string& text) {
    const std::string start = expect(text);
    return start + expect("q quit");
  }

  void type(std::string_view keys) const { ASSERT_TRUE(write_all(master_.get(), keys, "keys")); }
  void send(int signal) const { kill(pid_, signal); }
  void resize(unsigned short columns, unsigned short lines) const {
    const winsize size{.ws_row = lines, .ws_col = columns};
    ioctl(master_.get(), TIOCSWINSZ, &size);
  }
  [[nodiscard]] bool echoes() const {
    termios mode{};
    return tcgetattr(slave_.get(), &mode) == 0 && (mode.c_lflag & ECHO) != 0 && (mode.c_lflag & ICANON) != 0;
  }
  int finish() {
    int status = 0;
    waitpid(std::exchange(pid_, -1), &status, 0);
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  }

 private:
  Fd master_;
  Fd slave_;
  int pid_ = -1;
  std::string unread_;
};

}  // namespace pmukit::test
