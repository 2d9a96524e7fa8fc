// The screen and keyboard of a full-screen view, given back however the process ends or pauses.
#pragma once

#include <poll.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/file.hpp"

namespace pmukit::commands {

struct ScreenSize {
  std::size_t columns = SIZE_MAX;
  std::size_t lines = SIZE_MAX;
};

enum class Key : std::uint8_t {
  quit,
  pause,
  // The views.
  cpus,
  processes,
  cgroups,
  functions,
  // Into the chosen line, and out again.
  enter,
  callers,
  callees,
  back,
  // Within a view. The first gives another aggregation of CPUs, or a function's annotation.
  letter_a,
  next_event,
  reverse,
  left,
  right,
  up,
  down,
  page_up,
  page_down,
  home,
  end,
};

/// At most one at a time, for the rest of the process's life.
class Terminal {
 public:
  /// Whether standard output is a terminal that can be drawn on, and that isn't another job's.
  [[nodiscard]] static bool is_usable();

  /// Leaves the screen alone until the first `draw`.
  Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  [[nodiscard]] static ScreenSize size();
  /// Whether what is printed now would be drawn over.
  [[nodiscard]] static bool holds_the_screen();
  /// Replaces the screen. In the background it does nothing.
  Result<void> draw(std::span<const std::string> lines);

  /// One is ready at the start, and after a key, a resize or a pause: then call `take_keys`, and draw again.
  [[nodiscard]] std::span<pollfd> watched() { return watched_; }
  std::vector<Key> take_keys();

 private:
  void take_signals();

  Fd signals_;
  std::array<pollfd, 2> watched_{};
};

}  // namespace pmukit::commands
