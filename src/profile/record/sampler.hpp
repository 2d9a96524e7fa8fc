// A query's events, opened for sampling, and the rings that they write to: one for each CPU.
#pragma once

#include <poll.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "count/cgroup_watch.hpp"
#include "count/perf_backend.hpp"
#include "os/kernel/ring.hpp"
#include "profile/perfdata/format.hpp"
#include "profile/record/merger.hpp"
#include "profile/record/settings.hpp"

namespace pmukit::record {

class Sampler {
 public:
  /// Opens everything stopped. Any event that can't be sampled is an error. With no events, it takes the most
  /// precise `cycles`, or cpu-clock where those can't be sampled. A query without a target is of `command`, a
  /// process that waits to exec.
  static Result<Sampler> open(kernel::Kernel& kernel, const Platform& platform, const Query& query,
                              const Settings& settings, int command = 0);

  /// The last is the tracker. With an event of their own, lost mappings are told from lost samples.
  [[nodiscard]] std::span<const perfdata::EventType> events() const { return events_; }
  /// The names of the tracepoints among them.
  [[nodiscard]] std::span<const std::string> tracepoints() const { return tracepoints_; }
  /// What the user should know: kernel mode left out, features given up, counters shared.
  [[nodiscard]] std::span<const Error> notes() const { return notes_; }
  /// Work that will have no samples.
  [[nodiscard]] std::span<const Error> gaps() const { return gaps_; }
  /// The same, should any task be created.
  [[nodiscard]] const std::optional<Error>& gap_at_fork() const { return gap_at_fork_; }

  [[nodiscard]] const Settings& settings() const { return settings_; }
  /// Those that it was opened on, ascending. None if it samples CPUs.
  [[nodiscard]] std::span<const int> threads() const { return threads_; }
  [[nodiscard]] bool is_of_command() const { return is_of_command_; }
  /// As opposed to some of their threads.
  [[nodiscard]] bool takes_whole_processes() const { return takes_whole_processes_; }
  [[nodiscard]] std::span<kernel::Ring> rings() { return rings_; }
  /// For each ring, what Settings::implies_fields leaves out of its records. Empty without that.
  [[nodiscard]] std::vector<Merger::Implied> implied_fields() const;

  struct Identity {
    const perfdata::EventType* event = nullptr;  // Null for an unknown id.
    std::uint64_t listed_id = 0;                 // One that the event has had from the start.
  };
  [[nodiscard]] Identity identify(std::uint64_t id) const;

  // Events that wait for an exec start by themselves.
  void start_tracking();
  void start_sampling();
  /// Tracking goes on, and `start_sampling` may follow. An exec that is yet to come would undo it.
  void pause_sampling();
  void stop();
  [[nodiscard]] bool is_sampling() const { return is_sampling_; }

  /// For poll: one is ready when there is something to drain.
  [[nodiscard]] std::span<pollfd> watched() { return watched_; }
  /// Call after each poll. True once every sampled task has ended.
  bool tasks_have_ended();

  /// Goes on in each cgroup that has been removed and made again, and says what was missed.
  std::vector<Error> follow_cgroups();

  /// For each event, the records that found their ring full. Nothing before Linux 6.0.
  [[nodiscard]] std::optional<std::vector<std::uint64_t>> read_lost() const;

 private:
  /// Events that are opened together. The tracker of CPUs is apart, since it is on all and in no cgroup.
  struct Part {
    std::unique_ptr<count::Resolved> resolved;
    std::unique_ptr<count::PerfBackend> backend;
  };
  /// One descriptor.
  struct Source {
    const kernel::Handle* handle = nullptr;
    std::size_t event = 0;
    count::CounterTarget target;
    bool leads = true;
  };

  Sampler() = default;
  static Result<Sampler> open_named(kernel::Kernel& kernel, const Platform& platform, const Query& query,
                                    const Settings& settings, int command);
  Result<void> open_events(kernel::Kernel& kernel, const Platform& platform, const Query& query, int command,
                           std::optional<std::size_t>& ring_bytes);
  Result<void> open_part(kernel::Kernel& kernel, count::Resolved resolved, const Target& target,
                         std::size_t ring_bytes);
  void list_part(const Part& part);
  Result<void> assign_filters(const Platform& platform, const Query& query);
  Result<std::size_t> map_rings(std::size_t ring_bytes);
  Result<void> connect(const Source& source, bool is_listed);
  [[nodiscard]] int ring_key(const Source& source) const;
  [[nodiscard]] bool is_tracker(const Source& source) const { return source.event + 1 == events_.size(); }
  [[nodiscard]] std::optional<std::uint64_t> lost_by(const Source& source) const;
  void set_enabled(bool trackers, bool enabled);
  bool follow_cgroup(int cgroup);

  Settings settings_;
  std::vector<Part> parts_;
  std::vector<perfdata::EventType> events_;
  std::vector<std::uint32_t> items_;            // For each event, as Event::item.
  std::map<std::size_t, std::string> filters_;  // By event.
  std::vector<std::string> tracepoints_;
  std::vector<Error> notes_;
  std::vector<Error> gaps_;
  std::optional<Error> gap_at_fork_;
  std::vector<int> threads_;
  bool is_of_command_ = false;
  bool takes_whole_processes_ = true;
  bool is_sampling_ = false;
  bool was_paused_ = false;

  std::vector<Source> sources_;
  std::unordered_map<std::uint64_t, std::pair<std::size_t, std::uint64_t>>
      by_id_;  // An event and a listed id.
  std::vector<kernel::Ring> rings_;
  std::map<int, int> ring_owners_;          // A descriptor for each CPU, or each thread.
  std::vector<pollfd> watched_;             // One for each ring, and then the watch on cgroups.
  std::vector<std::vector<int>> trackers_;  // For each ring, those whose tasks may be alive.

  std::vector<std::string> cgroups_;
  std::optional<count::CgroupWatch> cgroup_watch_;
  std::vector<std::uint64_t> lost_when_closed_;  // For each event.
};

}  // namespace pmukit::record
