// From `-M` and `--topdown` to the events to count, and from their counts to answers.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "events/encode/event.hpp"
#include "events/plan/plan.hpp"
#include "events/platform/platform.hpp"
#include "events/spec/dialect.hpp"
#include "pmukit/status.hpp"

namespace pmukit::metrics {

inline constexpr std::size_t kLargestFile = std::size_t{4} << 20;  // Of a user's metrics.

struct Request {
  /// The values of `-M`: each a comma-separated list of NAME, GROUP, name=formula and FILE.toml.
  std::vector<std::string> selections;
  /// The deepest level of the top-down tree; 0 for no tree.
  int topdown_level = 0;
  /// `#core_wide`: every thread of each counted core is counted, whatever runs there. See `is_core_wide`.
  bool core_wide = false;
  /// Also count events that only a threshold needs. Otherwise thresholds use what is counted anyway.
  bool count_thresholds = false;
  /// Sample each `EVENT:R` where the CPU can. Otherwise, or without samples, it is the vendor's default.
  bool sample_latencies = false;
  /// Of the events in users' formulas.
  Dialect dialect = Dialect::automatic;
  /// Each a name=formula or a FILE.toml, whose metrics can be named but aren't selected.
  std::vector<std::string> definitions;
  /// The text of files that have been read already, by path.
  std::map<std::string, std::string, std::less<>> files;
  /// For counts from elsewhere: what "#smt_on" and its kin were there. One without a value isn't known.
  std::map<std::string, std::optional<double>, std::less<>> literals;
};

/// Cuts a value of `-M` at its commas, except those inside parentheses or a PMU's terms.
[[nodiscard]] std::vector<std::string_view> split_selections(std::string_view list);
enum class SelectionKind : std::uint8_t { name, formula, file };
[[nodiscard]] SelectionKind kind_of(std::string_view selection);

/// Whether system-wide counting on `cpus` (empty: all) covers whole cores.
[[nodiscard]] bool is_core_wide(const Machine& machine, const CpuList& cpus);

/// Everything that makes two events count alike, as text: equal keys can share counters.
[[nodiscard]] std::string sharing_key(const Platform& platform, std::span<const Event> instances);

struct Metric {
  std::string name;
  std::string pmu;    // The core type, if a hybrid CPU has this metric once for each; else empty.
  std::string label;  // What output calls it: "ipc", "cpu_atom/tma_retiring/".
  std::string description;
  std::string unit;
  std::string formula;
  std::string threshold;
  bool total = false;  // Its values over successive intervals add up, as bytes and joules do.
  /// It divides or multiplies by the machine's size, as with #num_packages, so it is wrong for a socket or
  /// CPU.
  bool whole_machine = false;

  /// The `Event::item`s that it reads, ascending.
  std::vector<std::uint32_t> items;
  /// The vendor's advice against counting `items` as one group, such as "NO_GROUP_EVENTS_NMI".
  std::string constraint;
  /// Set if it can't be computed on this platform, naming the missing event. It then has no items.
  std::optional<Error> missing;

  int level = 0;                      // In the top-down tree, from 1; 0 outside it.
  std::optional<std::size_t> parent;  // Its parent's index. A tree's nodes come in depth-first order.

  std::string meaning;  // What a large value says of the program, in a few sentences.
  /// For `record -e`: the events whose samples show where it happens. A top-down node has at least one.
  std::vector<std::string> sample_events;
  /// For a node that isn't from the vendor's table: how the tree is measured, and the source of its formulas.
  std::string method;
};

/// What one item counted, over one interval and aggregate.
struct Input {
  double count = 0;  // Extrapolated to the whole time, but without `Event::scale`. Tool events are in ns.
  Status status = Status::not_counted;
  double coverage = 0;
  /// `source_count()`: the number of boxes summed in `count`. 0 stands for all the item's events.
  std::uint32_t sources = 0;
  std::string_view reason;  // Why there is no count.
  double error = 0;         // How far `count` may be off, as a share of it: 0.05 is 5%.
};

struct Value {
  std::optional<double> value;    // In the metric's unit. None if an input has none, or on division by zero.
  Status status = Status::exact;  // The weakest of its inputs'.
  double coverage = 1;            // The least of its inputs'.
  std::string reason;             // Why there is no value, or why the value is in doubt.
  std::optional<bool> over_threshold;  // None if it has no threshold, or the counts don't settle it.
  bool bottleneck = false;             // The end of the top-down tree's heaviest path; one per core type.
  /// How far the value may be off, in its unit: the inputs' errors, taken as independent, through the
  /// formula.
  double error = 0;
  /// A share that is below 0 or above 100%, so its formula doesn't hold here. It is never the bottleneck.
  bool out_of_range = false;
};

struct Program;

/// Metrics bound to the events of one platform. Immutable and cheap to copy.
class MetricSet {
 public:
  MetricSet() = default;

  /// Appends to `events` what the metrics need, once each; an equal event that is there already is used as it
  /// is. An unknown name or a bad formula is an error, and leaves `events` as it was. A known metric that
  /// this platform can't give is no error: see `Metric::missing`.
  static Result<MetricSet> resolve(Events& events, const Platform& platform, const Request& request);

  /// One metric whose formula has only numbers, duration_time and `names`. A name's item is its position.
  static Result<MetricSet> over_items(const Platform& platform, std::string_view formula,
                                      std::span<const std::string_view> names);

  [[nodiscard]] std::span<const Metric> metrics() const;
  [[nodiscard]] bool empty() const { return metrics().empty(); }

  /// For the planner: the items that should be counted together. A bundle's index is its metric's.
  [[nodiscard]] std::vector<plan::Bundle> bundles() const;

  /// One value per metric. `inputs` is indexed by `Event::item`; `seconds` is `duration_time`.
  [[nodiscard]] std::vector<Value> evaluate(std::span<const Input> inputs, double seconds) const;

  /// The same where an item is counted in several groups, and each metric should read its own group's copy.
  using Reader = std::function<Input(std::size_t metric, std::uint32_t item)>;
  [[nodiscard]] std::vector<Value> evaluate(const Reader& read, double seconds) const;
  /// One metric alone, which is never marked as a bottleneck.
  [[nodiscard]] Value evaluate(std::size_t metric, const Reader& read, double seconds) const;

 private:
  explicit MetricSet(std::shared_ptr<const Program> program) : program_(std::move(program)) {}
  std::shared_ptr<const Program> program_;
};

/// A line of `list --metrics`.
struct Listing {
  std::string name;
  std::string pmu;     // As `Metric::pmu`.
  std::string groups;  // Separated by ';'.
  std::string description;
  std::string unit;
  std::string formula;
  std::string threshold;
  bool portable = false;
  std::string unavailable;  // Why this platform can't give it; empty if it can.
};

/// The portable metrics that have a formula for this platform, then its model's own.
Result<std::vector<Listing>> list(const Platform& platform);

/// For `lint`: a catalog row whose formula or threshold is at fault.
struct Fault {
  enum class Kind : std::uint8_t { syntax, missing_event, cycle };
  Kind kind;
  std::string metric;
  std::string subject;  // The missing event, or the names around the cycle.
  std::string message;
  std::string place;  // "file:line"
};

/// Checks every branch of every metric in `table`. `is_event` says whether a spec, in perf's dialect, can be
/// had; events under `has_event()` are exempt.
[[nodiscard]] std::vector<Fault> check(const catalog::Table& table,
                                       const std::function<bool(std::string_view spec)>& is_event);

}  // namespace pmukit::metrics
