// Adds up a tree of processes from the log that their Cachegrinds share.
//
// Each process prints its counts at its exit. A forked child's start from its parent's, and an exec starts
// again from 0 without printing. preload/preload.c therefore has a twin print a process's counts at its
// birth, before an exec and at each phase mark. The work between two such moments is the difference of their
// counts.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pmukit::count {

/// Cachegrind's events. "First" and "last" are levels of cache.
struct CachegrindCounts {
  std::uint64_t instructions = 0, fetch_first_misses = 0, fetch_last_misses = 0;
  std::uint64_t reads = 0, read_first_misses = 0, read_last_misses = 0;
  std::uint64_t writes = 0, write_first_misses = 0, write_last_misses = 0;
  std::uint64_t branches = 0, mispredicts = 0;
};

class CachegrindLog {
 public:
  /// If `phased`, only the work between phase marks is added up.
  explicit CachegrindLog(bool phased = false) : phased_(phased) {}

  /// Takes the next bytes, which may end anywhere.
  void add(std::string_view bytes);

  [[nodiscard]] const CachegrindCounts& totals() const { return totals_; }
  /// Whether Valgrind got as far as running a program.
  [[nodiscard]] bool has_started() const { return !processes_.empty(); }
  [[nodiscard]] bool saw_phase() const { return saw_phase_; }
  /// Whether some work is missing, since a process forked or exec'd without a twin.
  [[nodiscard]] bool missed_a_moment() const { return missed_a_moment_; }
  /// The processes that have not printed their last counts.
  [[nodiscard]] std::vector<int> unfinished() const;
  /// The first few things that Valgrind said it couldn't do.
  [[nodiscard]] const std::vector<std::string>& complaints() const { return complaints_; }

 private:
  struct Process {
    bool running = true;
    std::optional<CachegrindCounts> base;         // Its counts at the last moment that was added up.
    std::optional<CachegrindCounts> before_exec;  // The exec may yet fail.
    std::uint32_t open_phases = 0;
  };
  struct Twin {
    std::string moment;
    int process = 0;
    int parent = 0;
  };

  void take_line(std::string_view line);
  void take_message(int pid, std::string_view text);
  void take_counts(int pid, std::string_view text);
  void take_complaint(std::string_view text);
  void begin_program(int pid);
  Process& child_of(int parent, int child);
  void take_snapshot(const Twin& twin, const CachegrindCounts& counts);
  void advance(Process& process, const CachegrindCounts& counts);

  bool phased_;
  std::string line_;  // What has come of the next one.
  std::map<int, Process> processes_;
  std::map<int, Twin> twins_;
  std::map<int, CachegrindCounts> printing_;  // By the pid that is in the midst of its summary.
  CachegrindCounts totals_;
  std::vector<std::string> complaints_;
  bool saw_phase_ = false;
  bool missed_a_moment_ = false;
};

}  // namespace pmukit::count
