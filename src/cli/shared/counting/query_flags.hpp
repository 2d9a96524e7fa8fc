// The flags that say what to count, for whom and when. Each is declared and checked here alone, and a command
// adds those that apply to it.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "cli/shared/command.hpp"
#include "pmukit/query.hpp"
#include "pmukit/results.hpp"

namespace pmukit::cli {

struct AggregationName {
  Aggregation aggregation;
  std::string_view flags;
  std::string_view name;  // As JSON and `top` call it.
};

inline constexpr std::array kAggregationNames = {
    AggregationName{Aggregation::cpu, "-A,--no-aggr,--per-cpu", "cpu"},
    AggregationName{Aggregation::core, "--per-core", "core"},
    AggregationName{Aggregation::cluster, "--per-cluster", "cluster"},
    AggregationName{Aggregation::cache, "--per-cache", "cache"},
    AggregationName{Aggregation::die, "--per-die", "die"},
    AggregationName{Aggregation::socket, "--per-socket", "socket"},
    AggregationName{Aggregation::node, "--per-node", "node"},
    AggregationName{Aggregation::thread, "--per-thread", "thread"},
};

/// Empty for Aggregation::all.
[[nodiscard]] std::string_view name_of(Aggregation aggregation);
/// As perf writes it: "CPU3", "S0-D0-C1", "gzip-4711". Empty for everything.
[[nodiscard]] std::string label_of(const Aggregate& aggregate, Aggregation aggregation);

/// `value`, or an error that names the flag.
Result<std::int64_t> in_range(std::int64_t value, std::string_view flag, std::int64_t least,
                              std::int64_t most);

class QueryFlags {
 public:
  void add_events(Options& options);        // -e
  void add_metrics(Options& options);       // -M
  void add_topdown(Options& options);       // --topdown, --td-level
  void add_detail(Options& options);        // -d
  void add_levels(Options& options);        // --all-user, --all-kernel
  void add_strict(Options& options);        // --strict
  void add_simulate(Options& options);      // --simulate
  void add_bpf_counters(Options& options);  // --bpf-counters, --no-bpf-counters
  void add_tasks(Options& options);         // -p, -t, --tree, -i
  void add_all_cpus(Options& options);      // -a
  void add_cpus(Options& options);          // -C
  /// -G. With `per_event`, several names go with the events in order, and --for-each-cgroup takes the other
  /// way.
  void add_cgroups(Options& options, bool per_event);
  /// The --per flags; with `of_threads`, --per-thread and --no-merge too.
  void add_aggregation(Options& options, bool of_threads);
  void add_command(Options& options) { options.command(query_.command); }

  /// With `system_by_default`, no target and no command stand for the whole system.
  [[nodiscard]] Result<Query> query(const CommonFlags& common, bool system_by_default = false) const;

 private:
  [[nodiscard]] Result<std::optional<Target>> target(const CommonFlags& common) const;
  Result<void> take_cgroups(Target& target, Dialect dialect) const;
  Result<void> take_aggregation(Query& query) const;

  Query query_;
  std::vector<std::string> processes_, threads_, cgroups_, each_cgroup_;
  std::optional<std::string> cpus_;
  std::optional<std::int64_t> topdown_level_;
  std::array<bool, kAggregationNames.size()> per_{};
  bool all_user_ = false, all_kernel_ = false, all_cpus_ = false;
  bool tree_ = false, no_inherit_ = false, no_merge_ = false;
  bool bpf_counters_ = false, no_bpf_counters_ = false;
};

class ScheduleFlags {
 public:
  void add_intervals(Options& options);  // -I, --interval-count
  void add_window(Options& options);     // -D, --control, --wait-all
  void add_timeout(Options& options);    // --timeout
  void add_reruns(Options& options);     // -r, --exact, --ignore-failure, --pre, --post

  [[nodiscard]] Result<Schedule> schedule() const;

 private:
  Schedule schedule_;
  std::optional<std::int64_t> interval_, interval_count_, delay_, timeout_, repeats_;
};

}  // namespace pmukit::cli
