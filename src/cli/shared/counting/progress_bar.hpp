#pragma once

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>

#include "base/file.hpp"
#include "base/format.hpp"
#include "cli/shared/output.hpp"

namespace pmukit::cli {

/// A bar on standard error, if that is a terminal. It is wiped at the end.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() {
    if (drawn_) draw("");
  }

  /// `done` is from 0 to 1.
  void show(double done, std::string_view text) {
    const Clock::time_point now = Clock::now();
    if (!enabled_ || (drawn_ && now - *drawn_ < std::chrono::milliseconds(100))) return;
    drawn_ = now;
    constexpr std::size_t kWidth = 30;
    done = std::min(done, 1.0);
    std::string line =
        format("[{:<{}}] {}", std::string(static_cast<std::size_t>(done * kWidth), '#'), kWidth, text);
    if (done > 0)
      append(line, ", {:.0f} s left",
             std::chrono::duration<double>(now - start_).count() * (1 - done) / done);
    draw(line);
  }

 private:
  using Clock = std::chrono::steady_clock;

  void draw(std::string_view line) {
    enabled_ = write_all(STDERR_FILENO, format("\r\033[K{}", line), {}).has_value();
  }

  bool enabled_ = terminal_width(STDERR_FILENO).has_value();
  Clock::time_point start_ = Clock::now();
  std::optional<Clock::time_point> drawn_;
};

}  // namespace pmukit::cli
