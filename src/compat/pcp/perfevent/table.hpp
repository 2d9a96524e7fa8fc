// The agent's metrics and instances, tied to a collector's series.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compat/pcp/perfevent/translate.hpp"
#include "tools/monitor/collector.hpp"

namespace pmukit::perfevent {

struct Instance {
  struct Term {
    const monitor::Series* series = nullptr;
    double factor = 1;
  };
  int cpu = 0;
  std::vector<Term> terms;  // Added up. None while it isn't counted.
  std::optional<std::uint64_t> constant;
  std::optional<int> cgroup;  // Its id in Table::cgroups, if it is no CPU's.

  [[nodiscard]] std::optional<double> value() const;
  /// The same, with all 64 bits of a count.
  [[nodiscard]] std::optional<std::uint64_t> count() const;
  [[nodiscard]] std::optional<double> duty_cycle() const;
};

struct Entry {
  std::string name;  // "perfevent.hwcounters.cycles", without its leaves.
  bool derived = false;
  bool present = false;             // In the namespace.
  std::string error;                // Why it isn't counted.
  std::vector<Instance> instances;  // For a CPU, the index is its id.
  bool of_cgroups = false;
};

/// A name keeps its index, and a CPU its instance id, through reloads and hotplug: a running pmlogger has
/// written them to its archive.
class Table {
 public:
  /// A PMID has 12 bits for the cluster, and three clusters are taken.
  static constexpr std::size_t kMostEntries = 4093;

  /// With `old_names`, only ':' is replaced, by '-', as in pmdaperfevent -C.
  explicit Table(bool old_names) : old_names_(old_names) {}

  /// Call it whenever the collector's generation has changed.
  void bind(const Translation& translation, const monitor::Collector& collector);

  [[nodiscard]] std::span<const Entry> entries() const { return entries_; }
  /// Each cgroup's instance name and id. An id is never given to another name.
  [[nodiscard]] const std::map<std::string, int>& cgroups() const { return cgroups_; }
  /// What is wrong with the file, and unknown to the collector.
  [[nodiscard]] std::span<const Error> faults() const { return faults_; }

 private:
  friend class TableBinder;
  /// Null past the limit, or if the name is taken.
  Entry* claim(const std::string& name, const std::string& place, bool derived);

  bool old_names_;
  std::vector<Entry> entries_;
  std::map<std::string, std::size_t> indices_;
  std::map<std::string, int> cgroups_;
  int next_cgroup_ = 0;
  std::map<int, PowerLimits> limits_;  // By CPU. They are read once, while the agent is still root.
  std::vector<Error> faults_;
};

}  // namespace pmukit::perfevent
