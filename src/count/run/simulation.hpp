// The back end of --simulate: one run of a command under Valgrind's Cachegrind. It opens no counter.
#pragma once

#include <poll.h>

#include <memory>

#include "count/findings.hpp"
#include "count/run/cachegrind_log.hpp"
#include "os/launch/launcher.hpp"

namespace pmukit::count {

/// `resolve`, for a query that is to be simulated. The CPU is the model's, and so the same on every host.
Result<Resolved> resolve_simulated(const Platform& platform, const Query& query);

class Simulation final : public Backend {
 public:
  /// `resolved` is from `resolve_simulated`. If `phased`, only what the command marks is counted.
  static Result<std::unique_ptr<Simulation>> open(const Resolved& resolved, bool phased);
  explicit Simulation(bool phased) : log_(phased), phased_(phased) {}
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;
  ~Simulation() override;

  /// What to run in the place of `command`, and what its environment needs.
  [[nodiscard]] std::vector<std::string> words_for(std::span<const std::string> command) const;
  [[nodiscard]] launch::Variables variables() const;

  /// Call `drain` when it is ready, or the command will wait.
  [[nodiscard]] pollfd watched() const { return {.fd = reader_.get(), .events = POLLIN}; }
  void drain();

  // These three are as of the last `drain`, once the command has ended.

  /// The processes that it left running.
  [[nodiscard]] std::vector<int> survivors() const;
  /// The work that is missing, apart from theirs.
  [[nodiscard]] std::vector<Gap> gaps() const;
  /// What Valgrind couldn't do.
  [[nodiscard]] std::vector<Error> complaints() const;

  void enable() override {}
  void disable() override {}
  /// A process's work is added only when it ends, execs or marks a phase.
  void read(std::span<Reading> totals) override;
  void poll(std::span<Reading> totals) override { read(totals); }
  Result<void> follow_cgroup(int /*cgroup*/) override { return {}; }

  using Formula = std::uint64_t (*)(const CachegrindCounts&);

 private:
  Result<void> make_folder();
  void lay_out(const Resolved& resolved);

  CachegrindLog log_;
  bool phased_;
  bool needs_caches_ = false;
  std::vector<Formula> formulas_;  // For each reading.
  std::string valgrind_;
  std::string folder_;  // It has the log's FIFO, and a link to the preloaded library.
  Fd reader_;
};

}  // namespace pmukit::count
