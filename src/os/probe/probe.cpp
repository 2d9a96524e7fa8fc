#include "os/probe/probe.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/installation.hpp"
#include "base/text.hpp"
#include "os/launch/launcher.hpp"
#include "os/probe/answer.hpp"

namespace pmukit::probe {
namespace {

struct Answer {
  Fd socket;
  std::uint64_t number = 0;
  std::string text;
};

Result<Answer> ask_helper(std::vector<std::string> words) {
  words.insert(words.begin(), PMUKIT_TRY(installed_file("libexec/pmukit/pmukit-probe")));
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return fail_errno(errno, "start", words[0]);
  Answer answer{Fd(ends[0])};
  Fd theirs(ends[1]);
  launch::Launcher launcher;
  launch::Child helper = PMUKIT_TRY(launcher.prepare(words, {.input = theirs.get()}));
  theirs = {};
  PMUKIT_TRY(helper.release());
  launcher.finish(helper);

  std::string message(kLongestAnswer, '\0');
  const ssize_t bytes = TEMP_FAILURE_RETRY(recv(answer.socket.get(), message.data(), message.size(), 0));
  if (bytes <= 0) return fail(ErrorKind::system, "it ended without an answer", {}, words[0]);
  message.resize(static_cast<std::size_t>(bytes));
  const auto [status, rest] = cut(message, '\n');
  const auto [first, second] = cut(rest, '\n');
  if (status != kSuccess) {
    return fail(static_cast<ErrorKind>(parse_unsigned(status).value_or(0)), std::string(first),
                std::string(second));
  }
  answer.number = parse_unsigned(first).value_or(0);
  answer.text = second;
  return answer;
}

}  // namespace

Result<Uprobe> Uprobe::define(const SymbolPlace& place) {
  Answer answer =
      PMUKIT_TRY(ask_helper({place.on_return ? "r" : "p", place.file, place.symbol, hex(place.offset)}));
  Uprobe probe;
  probe.keeper_ = std::move(answer.socket);
  probe.owner_ = getpid();
  probe.id_ = answer.number;
  probe.name_ = std::move(answer.text);
  return probe;
}

Uprobe::~Uprobe() {
  if (!keeper_ || getpid() != owner_) return;
  // The other end closes once the tracepoint is gone, or has proved to be still in use.
  shutdown(keeper_.get(), SHUT_WR);
  char nothing = 0;
  TEMP_FAILURE_RETRY(recv(keeper_.get(), &nothing, 1, 0));
}

Result<LoadedSymbol> find_loaded(int process, const std::string& symbol) {
  const Answer answer = PMUKIT_TRY(ask_helper({"address", std::to_string(process), symbol}));
  return LoadedSymbol{answer.number, parse_unsigned(answer.text).value_or(0)};
}

}  // namespace pmukit::probe
