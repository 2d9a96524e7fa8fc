#include "os/launch/phase.hpp"

#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>

#include "base/format.hpp"

/// Defined only in a simulated process, by count/run/preload/preload.c.
extern "C" [[gnu::weak, gnu::visibility("default")]] void pmukit_simulated_mark(int begins);

namespace pmukit::launch {
namespace {

constexpr const char* kPhaseVariable = "PMUKIT_PHASES";
constexpr std::string_view kSimulatedKey = "simulated";
/// A key has two halves. Anybody can list the first, which names the socket.
constexpr std::size_t kHalfKey = 16;
/// Anybody can connect too, so those who stay silent are not kept without end.
constexpr std::size_t kMostSilentSenders = 256;

using MarkMessage = std::array<char, kHalfKey + 1>;

sockaddr_un address_of(std::string_view key) {
  constexpr std::string_view kPrefix("\0pmukit-phases-", 15);
  sockaddr_un address{.sun_family = AF_UNIX};
  std::ranges::copy(key.substr(0, kHalfKey), std::ranges::copy(kPrefix, address.sun_path).out);
  return address;
}

struct Listener {
  enum class Kind : std::uint8_t { none, socket, simulator };

  Kind kind = Kind::none;
  sockaddr_un address{};
  MarkMessage message{};
};

Listener listener_of_this_process() {
  const char* const value = secure_getenv(kPhaseVariable);
  const std::string_view key = value != nullptr ? value : "";
  if (key == kSimulatedKey && pmukit_simulated_mark != nullptr) return {Listener::Kind::simulator};
  if (key.size() != 2 * kHalfKey) return {};
  Listener listener{Listener::Kind::socket, address_of(key)};
  std::ranges::copy(key.substr(kHalfKey), listener.message.begin());
  return listener;
}

void tell(const Listener& listener, Mark mark) {
  const Fd line(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
  const auto* address = reinterpret_cast<const sockaddr*>(&listener.address);
  if (!line || TEMP_FAILURE_RETRY(connect(line.get(), address, sizeof listener.address)) != 0) return;
  MarkMessage message = listener.message;
  message.back() = static_cast<char>(mark);
  if (TEMP_FAILURE_RETRY(send(line.get(), message.data(), message.size(), MSG_NOSIGNAL)) > 0)
    TEMP_FAILURE_RETRY(recv(line.get(), message.data(), 1, 0));
}

}  // namespace

void send_mark(Mark mark) noexcept {
  static const Listener listener = listener_of_this_process();
  if (listener.kind == Listener::Kind::none) return;
  if (listener.kind == Listener::Kind::simulator) return pmukit_simulated_mark(mark == Mark::begin ? 1 : 0);
  const int saved = errno;
  tell(listener, mark);
  errno = saved;
}

std::string simulated_phases_variable() { return format("{}={}", kPhaseVariable, kSimulatedKey); }

Result<PhaseListener> PhaseListener::open() {
  std::array<std::uint64_t, 2> random{};
  if (getentropy(random.data(), sizeof random) != 0) return fail_errno(errno, "listen for", "phase marks");
  PhaseListener listener;
  listener.key_ = format("{:016x}{:016x}", random[0], random[1]);
  listener.socket_ = Fd(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const sockaddr_un address = address_of(listener.key_);
  if (!listener.socket_ ||
      bind(listener.socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      listen(listener.socket_.get(), SOMAXCONN) != 0) {
    return fail_errno(errno, "listen for", "phase marks");
  }
  return listener;
}

std::string PhaseListener::variable() const { return format("{}={}", kPhaseVariable, key_); }

void PhaseListener::add_watched(std::vector<pollfd>& watched) const {
  watched.push_back({.fd = socket_.get(), .events = POLLIN});
  for (const Fd& sender : senders_) watched.push_back({.fd = sender.get(), .events = POLLIN});
}

void PhaseListener::serve(const std::function<void(Mark)>& on_mark) {
  if (Fd sender{accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)}) {
    if (senders_.size() == kMostSilentSenders) senders_.pop_front();
    senders_.push_back(std::move(sender));
  }
  std::erase_if(senders_, [&](const Fd& sender) {
    MarkMessage message{};
    if (recv(sender.get(), message.data(), message.size(), 0) < 0) return errno != EAGAIN;
    if (key_.ends_with(std::string_view(message.data(), kHalfKey)))
      on_mark(static_cast<Mark>(message.back()));
    shutdown(sender.get(), SHUT_RDWR);
    return true;
  });
}

}  // namespace pmukit::launch
