// Who says when to count or sample: another program, by the protocol of perf's --control, or the command
// itself, by marking its phases.
#pragma once

#include <poll.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/file.hpp"
#include "os/launch/launcher.hpp"
#include "os/launch/phase.hpp"

namespace pmukit::launch {

enum class Request : std::uint8_t { enable, disable, stop };

/// One line of perf's protocol.
struct ControlCommand {
  std::optional<Request> request;
  bool acknowledged = true;
  std::optional<Error> complaint;
};

/// Takes the commands off the front of `received`. Like perf, it takes a known one that lacks its line end.
[[nodiscard]] std::vector<ControlCommand> take_commands(std::string& received);

class Control {
 public:
  struct Handler {
    /// The request has its effect by the time that this returns. It may ask for what is so already.
    std::function<void(Request)> obey;
    std::function<void(const Error&)> note;
  };

  /// `spec` is empty, "fifo:CONTROL[,ACK]" or "fd:CONTROL[,ACK]". With `takes_marks`, a command that has
  /// `variables` in its environment is heard too.
  static Result<Control> open(std::string_view spec, bool takes_marks);

  [[nodiscard]] Variables variables() const;
  /// Call `serve` when one of these is ready.
  void add_watched(std::vector<pollfd>& watched) const;
  /// Passes on the requests that are waiting, and then acknowledges each. It never blocks.
  void serve(const Handler& handler);
  /// Forgets the phases that an earlier run left open.
  void begin_run() { open_phases_ = 0; }

  /// What to tell when a run ends, and nobody has enabled anything.
  [[nodiscard]] static Error never_enabled();
  /// What to refuse a disabled start with, if there is neither a channel nor a command.
  [[nodiscard]] static Error nobody_can_enable();

 private:
  void serve_commands(const Handler& handler);
  void acknowledge() const;

  Fd commands_;
  Fd acknowledgements_;
  std::string received_;
  std::optional<PhaseListener> phases_;
  std::uint64_t open_phases_ = 0;
};

}  // namespace pmukit::launch
