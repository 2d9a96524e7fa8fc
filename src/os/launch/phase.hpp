// How a command tells the pmukit that runs it where its phases begin and end.
//
// Its environment names an abstract socket and a secret. For each mark it connects, sends the secret and one
// byte, and waits until the other end closes. So it keeps no descriptor that a fork or a careless close could
// spoil, it never waits for a pmukit that has gone, and no file is left behind.
#pragma once

#include <poll.h>

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/file.hpp"

namespace pmukit::launch {

enum class Mark : char { begin = '+', end = '-' };

/// Returns once the mark has had its effect, or at once if nobody listens. It keeps errno.
void send_mark(Mark mark) noexcept;

/// NAME=VALUE, which sends a command's marks to the library that --simulate loads into it.
[[nodiscard]] std::string simulated_phases_variable();

class PhaseListener {
 public:
  static Result<PhaseListener> open();

  /// NAME=VALUE, for the command's environment.
  [[nodiscard]] std::string variable() const;
  void add_watched(std::vector<pollfd>& watched) const;
  /// Takes the marks that have come. Each sender goes on when `on_mark` has returned.
  void serve(const std::function<void(Mark)>& on_mark);

 private:
  Fd socket_;
  std::string key_;         // The socket's name, and then the secret.
  std::deque<Fd> senders_;  // Connected, and yet to speak.
};

}  // namespace pmukit::launch
