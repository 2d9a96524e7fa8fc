// Servers that a test or a benchmark starts, and a client for them. Everything stays on loopback.
#pragma once

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <functional>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace pmukit::test {

/// Whether `condition` came to hold within a minute.
inline bool eventually(const std::function<bool()>& condition,
                       std::chrono::milliseconds pause = std::chrono::milliseconds(20)) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

/// A program that runs until its owner goes. Its output goes to the file `log`.
class Background {
 public:
  Background(std::vector<std::string> words, std::string log) : log_(std::move(log)) {
    std::vector<char*> argv;
    argv.reserve(words.size() + 1);
    for (std::string& word : words) argv.push_back(word.data());
    argv.push_back(nullptr);
    const Fd output(open(log_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0644));
    pid_ = fork();
    if (pid_ < 0) throw std::runtime_error("can't fork");
    if (pid_ != 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(output.get(), STDOUT_FILENO);
    dup2(output.get(), STDERR_FILENO);
    execvp(argv[0], argv.data());
    _exit(127);
  }
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;
  ~Background() {
    send(SIGTERM);
    waitpid(pid_, nullptr, 0);
  }

  [[nodiscard]] int pid() const { return pid_; }
  void send(int signal) const { kill(pid_, signal); }
  [[nodiscard]] std::string log() const { return read_text_file(log_).value_or(""); }

  /// Waits for `text` in the log, and returns what follows it.
  std::string await(const std::string& text) const {
    if (!eventually([&] { return log().find(text) != std::string::npos; }))
      throw std::runtime_error(format("no '{}' in: {}", text, log()));
    return log().substr(log().find(text) + text.size());
  }

 private:
  std::string log_;
  int pid_ = 0;
};

/// A figure of /proc/PID/status, such as "VmRSS".
inline double status_bytes(int pid, const std::string& key) {
  const std::string status = read_text_file(format("/proc/{}/status", pid)).value();
  return 1024 * std::stod(status.substr(status.find(key + ":") + key.size() + 1));
}

inline std::size_t descriptors_of(int pid) { return list_folder(format("/proc/{}/fd", pid)).value().size(); }

class Connection {
 public:
  explicit Connection(int port) : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    const sockaddr_in address{AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}};
    const timeval patience{.tv_sec = 60};
    setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    if (connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
      throw std::runtime_error("can't connect");
  }

  void write(std::string_view bytes) const { send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL); }

  /// The next response, headers and all; as much as came, if the server hangs up.
  [[nodiscard]] std::string response() const {
    std::string text;
    std::array<char, 1 << 16> buffer;
    for (std::size_t size = SIZE_MAX; text.size() < size;) {
      const ssize_t got = recv(socket_.get(), buffer.data(), buffer.size(), 0);
      if (got <= 0) break;
      text.append(buffer.data(), static_cast<std::size_t>(got));
      const std::size_t body = text.find("\r\n\r\n"), length = text.find("Content-Length: ");
      if (body != std::string::npos && length < body)
        size = body + 4 + std::stoul(text.substr(length + 16, 12));
    }
    return text;
  }

  /// The body of a page, on a connection that stays open.
  std::string get(std::string_view path) const {
    write(format("GET {} HTTP/1.1\r\nHost: localhost\r\n\r\n", path));
    const std::string text = response();
    if (!text.starts_with("HTTP/1.1 200")) throw std::runtime_error("unexpected response: " + text);
    return text.substr(text.find("\r\n\r\n") + 4);
  }

 private:
  Fd socket_;
};

/// `pmukit serve` on a free port, with its lock and log in `folder`, and no configuration but what it is
/// given.
class Exporter : public Background {
 public:
  Exporter(const std::string& pmukit, const std::string& folder, const std::vector<std::string>& flags)
      : Background(command(pmukit, folder, flags), folder + "/log"),
        port(std::stoi(await("Serving http://127.0.0.1:"))) {}

  [[nodiscard]] std::string page() const { return Connection(port).get("/metrics"); }
  const int port;

 private:
  static std::vector<std::string> command(const std::string& pmukit, const std::string& folder,
                                          const std::vector<std::string>& flags) {
    std::vector<std::string> words = {pmukit,   "serve",          "--listen", "0",
                                      "--lock", folder + "/lock", "--config", "/dev/null"};
    words.insert(words.end(), flags.begin(), flags.end());
    return words;
  }
};

}  // namespace pmukit::test
