#include "tools/monitor/service.hpp"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/format.hpp"
#include "base/text.hpp"

namespace pmukit::collect {

Signals::Signals() {
  sigset_t taken;
  sigemptyset(&taken);
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) sigaddset(&taken, signal);
  sigprocmask(SIG_BLOCK, &taken, nullptr);
  signals_ = Fd(signalfd(-1, &taken, SFD_CLOEXEC));
  std::signal(SIGPIPE, SIG_IGN);
}

Signals::Wake Signals::wait(int descriptor, std::chrono::milliseconds longest) const {
  std::array<pollfd, 2> watched = {{{descriptor, POLLIN, 0}, {signals_.get(), POLLIN, 0}}};
  poll(watched.data(), watched.size(), static_cast<int>(longest.count()));
  signalfd_siginfo info{};
  const bool signalled = watched[1].revents != 0 && read(signals_.get(), &info, sizeof info) > 0;
  return {watched[0].revents != 0, signalled ? static_cast<int>(info.ssi_signo) : 0};
}

void ProblemLog::update(const Collector& collector, std::span<const Error> others) {
  if (collector.released() || std::exchange(generation_, collector.generation()) == collector.generation())
    return;
  std::set<std::string> lines;
  std::vector<std::string_view> left_out;
  const auto note = [&](const std::string& line) {
    if (lines.insert(line).second && !said_.contains(line)) say_(line);
  };
  const std::vector<Problem> problems = collector.problems();
  for (const Problem& problem : problems) {
    // A default that this machine lacks is nothing to act on, but one that is forbidden is.
    if (!problem.optional) {
      note(problem.error.message());
    } else if (problem.error.kind == ErrorKind::permission || problem.error.kind == ErrorKind::limit) {
      note(problem.reason());
    } else {
      left_out.push_back(problem.name);
    }
  }
  for (const Error& error : collector.notes()) note(error.message());
  for (const Error& error : others) note(error.message());
  if (!left_out.empty()) note(format("defaults that aren't counted here: {}", join(left_out, ", ")));
  said_ = std::move(lines);
}

}  // namespace pmukit::collect
