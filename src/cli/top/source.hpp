// What each view of `top` measures: CPUs, processes, cgroups or functions.
#pragma once

#include <poll.h>

#include <chrono>
#include <functional>
#include <memory>
#include <span>

#include "events/platform/platform.hpp"
#include "flags.hpp"
#include "grid.hpp"
#include "terminal.hpp"

namespace pmukit::commands {

/// What a source is opened with. All that it refers to outlives the source.
struct SourceRequest {
  const TopJob& job;
  const Platform& platform;
  Query query;          // The job's, or that of one line of another view. It has a target.
  bool sees_everyone;   // The kernel lets this user count whole CPUs.
  bool is_interactive;  // Keys may come.
  /// Takes what the user should know, however often.
  std::function<void(const Error&)> note;
};

/// It measures from the moment that it is opened.
class Source {
 public:
  virtual ~Source() = default;

  virtual void add_watched(std::vector<pollfd>& /*watched*/) {}
  /// Called after each wait, with the descriptors that it added. Returns how long the next wait may be.
  virtual Result<std::chrono::nanoseconds> attend(std::span<const pollfd> /*watched*/, bool /*paused*/) {
    return std::chrono::nanoseconds::max();
  }
  /// Whether all that it watches has ended.
  [[nodiscard]] virtual bool is_over() const { return false; }

  virtual Result<void> end_interval() = 0;
  /// Of the latest interval. Batches have each of `count` grids, and a screen has the first.
  virtual Result<Grid> grid(std::size_t index) = 0;
  [[nodiscard]] virtual std::size_t count() const { return 1; }

  /// True if the key is one of its own, and so may have changed its grid. `chosen` is a line's key, or empty.
  virtual bool press(Key /*key*/, const std::string& /*chosen*/) { return false; }
  /// Whose functions a line stands for, if anyone's.
  [[nodiscard]] virtual std::optional<Target> target_of(const std::string& /*chosen*/) const { return {}; }
};

using OpenSource = Result<std::unique_ptr<Source>> (*)(SourceRequest);

Result<std::unique_ptr<Source>> open_cpus(SourceRequest request);
Result<std::unique_ptr<Source>> open_processes(SourceRequest request);
Result<std::unique_ptr<Source>> open_cgroups(SourceRequest request);

}  // namespace pmukit::commands
