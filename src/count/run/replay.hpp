// Gives each run of a command the same input.
#pragma once

#include <poll.h>
#include <sys/types.h>

#include <cstdint>
#include <optional>

#include "base/error.hpp"
#include "base/file.hpp"

namespace pmukit::count {

/// A file is rewound. What comes from a pipe or a socket is kept, and fed to each run through a new pipe, no
/// faster than the run reads. A terminal is left alone.
class InputReplay {
 public:
  static constexpr off_t kMostKept = off_t{4} << 30;

  explicit InputReplay(int source);

  /// The descriptor that the next run is to read. It lasts until the next call.
  Result<int> next_run();
  /// Call `feed` when this is ready.
  [[nodiscard]] std::optional<pollfd> watched() const;
  Result<void> feed();

 private:
  Result<void> keep(std::size_t most);
  void lend();

  int source_;
  off_t start_;
  bool is_stream_ = false;
  /// Until some run reads, the pipe's first bytes are only lent, so that a command that doesn't read its
  /// input leaves it for whoever comes next.
  bool untouched_ = false;
  std::size_t lent_ = 0;
  bool ended_ = false;
  Fd kept_;
  off_t kept_size_ = 0;
  off_t fed_ = 0;
  Fd reader_;  // Held open, so that feeding a run that has ended raises no SIGPIPE.
  Fd writer_;
};

}  // namespace pmukit::count
