// What the kernel's records of forks, execs and exits say about work that counters can't see.
//
// When a task runs a setuid program, or one that it may not read, the kernel takes its counters away and
// writes an exit record. A real exit can't come between an exec and the mapping of the new program.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace pmukit::count {

class TaskLog {
 public:
  /// Follows a process and all that it starts. Without any, every record is taken to be about the target.
  void follow(int process) { followed_.insert(process); }

  /// Takes one whole record, of any type and from any CPU, of an event with the bits `task`, `comm`,
  /// `comm_exec` and `mmap`.
  void add(std::string_view record, std::uint64_t time);
  /// Goes through the records up to `time`, in order. All of those must have been added.
  void settle(std::uint64_t time = UINT64_MAX);

  /// Says which programs the kernel stopped following, if any.
  [[nodiscard]] std::optional<Error> dropped() const;
  /// Whether that happened to `process` itself, in its first exec.
  [[nodiscard]] bool dropped_at_once(int process) const { return dropped_at_once_.contains(process); }
  /// The processes that were started and still run.
  [[nodiscard]] std::vector<int> survivors() const;
  /// What to tell of those, once the command has ended.
  [[nodiscard]] static Error left_running(const std::vector<int>& survivors);
  /// Whether any program got as far as being mapped.
  [[nodiscard]] bool saw_mapping() const { return saw_mapping_; }
  /// Whether the kernel had no room for some records.
  [[nodiscard]] bool has_losses() const { return has_losses_; }

 private:
  struct Entry {
    std::uint64_t time = 0;
    std::uint32_t type = 0;
    int process = 0;
    int parent = 0;       // Of a fork. A new thread's is its own process.
    std::string program;  // Of an exec.
  };
  struct Process {
    int threads = 1;
    int execs = 0;
    bool forked = false;                  // Its birth was seen.
    std::optional<std::string> starting;  // The program that it has exec'd and not yet mapped.
  };

  void apply(Entry& entry);

  std::vector<Entry> pending_;
  std::set<int> followed_;
  std::map<int, Process> processes_;
  std::set<std::string> dropped_;
  std::set<int> dropped_at_once_;
  bool saw_mapping_ = false;
  bool has_losses_ = false;
};

}  // namespace pmukit::count
