// What a collector is asked to count. It names no CPU model, so one serves a mixed fleet.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/cpu_list.hpp"
#include "base/error.hpp"
#include "events/spec/dialect.hpp"
#include "pmukit/query.hpp"

namespace pmukit::monitor {

/// What one series adds up. A box is one PMU, such as a memory channel, in one socket.
enum class Per : std::uint8_t { machine, socket, node, core, cpu, box };

Result<Per> parse_per(std::string_view name);

struct EventChoice {
  std::string spec;  // One event, or a group in braces.
  std::string name;  // Of its series. Empty: the event's own label.
  Dialect dialect = Dialect::automatic;
  std::string place;  // "file:line"
};

struct MetricChoice {
  std::string text;  // A metric, a group, a name=formula or a FILE.toml.
  std::string place;
};

struct Selection {
  std::vector<EventChoice> events;
  std::vector<MetricChoice> metrics;
  Per per = Per::socket;
  CpuList cpus;                      // Empty: all. Those that are offline are passed over.
  std::vector<std::string> cgroups;  // Globs. Each cgroup that matches is counted apart.
  /// Each choice is counted only if it needs no multiplexing and leaves Config::leave_free counters.
  bool optional = false;
};

struct Config {
  std::vector<Selection> selections;
  unsigned leave_free = 2;  // General counters of each core.
  std::size_t max_series = 50'000;
  BpfCounters bpf_counters = BpfCounters::automatic;
  /// How long a removed cgroup's series stay after every scraper has had their final totals.
  std::chrono::seconds linger{0};
  /// As in metrics::Request.
  std::vector<std::string> definitions;
  std::map<std::string, std::string, std::less<>> files;
};

/// What is worth counting on any machine, the most wanted first.
[[nodiscard]] Selection default_selection();

/// Adds a value of `-e` or `-M`. A file of metrics is read now, so that later edits wait for a reload.
void add_events(Selection& selection, std::string_view list, Dialect dialect, const std::string& place);
Result<void> add_metrics(Config& config, Selection& selection, std::string_view list,
                         const std::string& place);

/// Gives a selection of cgroups that names nothing the events that suit a job, and checks one that does.
Result<void> finish_selection(Selection& selection);

/// A configuration file.
struct Settings {
  Config config;  // Without the defaults.
  bool defaults = true;
  std::string listen;
};

inline constexpr std::size_t kLargestConfig = std::size_t{1} << 20;

Result<Settings> parse_settings(const std::string& text, const std::string& path, Dialect dialect);

}  // namespace pmukit::monitor
