// Events opened for sampling at every site of a scope, and the rings that they write to: one for each CPU.
#pragma once

#include <poll.h>

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/error.hpp"
#include "count/attach.hpp"
#include "events/platform/platform.hpp"
#include "os/kernel/kernel.hpp"
#include "os/kernel/ring.hpp"
#include "profile/perfdata/format.hpp"
#include "profile/record/settings.hpp"

namespace pmukit::sample {

class Sampler {
 public:
  /// Opens everything stopped. Any event that can't be sampled is an error. It raises the process's limit of
  /// descriptors if it must.
  static Result<Sampler> open(kernel::Kernel& kernel, const Platform& platform, Events events,
                              const Target& scope, const Settings& settings);

  /// The last is the tracker. With an event of their own, lost mappings are told from lost samples.
  [[nodiscard]] std::span<const perfdata::EventType> events() const { return events_; }
  /// The names of the tracepoints among them.
  [[nodiscard]] std::span<const std::string> tracepoints() const { return tracepoints_; }
  /// What the user should know: kernel mode left out, features given up, counters shared.
  [[nodiscard]] std::span<const Error> notes() const { return notes_; }
  [[nodiscard]] std::span<kernel::Ring> rings() { return rings_; }

  // Events that wait for an exec start by themselves.
  void start_tracking();
  void start_sampling();
  void stop();

  /// For poll: each is ready when its ring is half full.
  [[nodiscard]] std::span<pollfd> watched() { return watched_; }
  /// Call after each poll. True once every sampled task has ended.
  bool tasks_have_ended();

  /// For each event, the records that found their ring full. Nothing before Linux 6.0.
  [[nodiscard]] std::optional<std::vector<std::uint64_t>> read_lost() const;

 private:
  friend class SamplerOpener;
  struct Source {
    kernel::Handle handle;
    std::size_t event = 0;
    bool leads = true;
  };

  void start(bool trackers);

  std::vector<perfdata::EventType> events_;
  std::vector<std::string> tracepoints_;
  std::vector<Error> notes_;
  std::vector<Source> sources_;
  std::vector<kernel::Ring> rings_;
  std::vector<pollfd> watched_;             // One for each ring.
  std::vector<std::vector<int>> trackers_;  // For each ring, those whose tasks may be alive.
};

}  // namespace pmukit::sample
