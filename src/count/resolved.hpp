// A query worked out for one platform: the plan, each output's counters, and the one verdict on what can be
// counted. Nothing is opened, so it holds for a CPU that is only described, too.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/index.hpp"
#include "count/modifiers.hpp"
#include "events/metrics/metrics.hpp"
#include "events/plan/plan.hpp"
#include "pmukit/query.hpp"
#include "pmukit/results.hpp"

namespace pmukit::count {

enum class OutputIndex : std::uint32_t {};
enum class MemberIndex : std::uint32_t {};
enum class MetricSetIndex : std::uint32_t {};

/// A set of a hybrid CPU's core types: a bit for each of Resolved::core_types.
using CoreTypes = std::uint32_t;

/// One event in one planned group.
struct Member {
  plan::Place place;
  std::uint32_t event = 0;  // An index into Plan::events.
  CoreTypes core_type = 0;  // Set for a core event of a hybrid CPU.
};

/// One thing that was named, over its boxes or core types.
struct Input {
  std::uint32_t item = 0;  // As Event::item.
  std::string label;
  std::optional<ToolEvent> tool;
  bool names_core_type = false;  // Work on other core types wasn't asked about.
  const Pmu* box = nullptr;      // If set, only the instance on this PMU.
  std::vector<MemberIndex> members;
};

/// An event or a metric that gets a value in each aggregate.
struct Output {
  struct Metric {
    MetricSetIndex set{};
    std::size_t index = 0;  // Into the set's metrics.
  };
  /// The figure beside a well-known event: a formula over its count, and another output's.
  struct Proportion {
    metrics::MetricSet formula;
    std::optional<OutputIndex> base;
    std::string_view unit;
  };

  Subject subject;
  std::optional<Error> failure;  // Why it can't be counted, as is known before anything is opened.
  std::vector<Input> inputs;     // An event has one.
  double scale = 1;              // From an event's count to its unit.
  std::optional<Metric> metric;
  std::optional<std::size_t> bundle;  // A metric's index in Plan::bundles.
  std::optional<Proportion> proportion;
  bool hidden = false;  // It is counted only to compare the runs of an exact count.
};

struct Resolved {
  struct MetricOutputs {
    metrics::MetricSet set;
    std::vector<std::optional<OutputIndex>> outputs;  // For each of its metrics.
  };

  Platform platform;
  IndexedVector<OutputIndex, Output> outputs;
  IndexedVector<MetricSetIndex, MetricOutputs> metric_sets;
  bool scale = true;      // As Query::scale.
  bool defaults = false;  // The query named no event or metric.
  BpfCounters bpf_counters = BpfCounters::automatic;

  std::vector<plan::Bundle> bundles;
  plan::Options planning;
  plan::Plan plan;
  IndexedVector<MemberIndex, Member> members;  // Group by group.
  std::vector<MemberIndex> leaders;            // For each planned group.
  std::vector<const Pmu*> core_types;          // Empty unless core events are counted on a hybrid CPU.

  /// Plans `events` anew, and points each input at its members.
  Result<void> make_plan(Events events, const plan::Options& options);
  /// The events that were asked for, without those that the planner added.
  [[nodiscard]] Events requested_events() const;

  [[nodiscard]] MemberIndex member_at(plan::Place place) const {
    return static_cast<MemberIndex>(static_cast<std::uint32_t>(leaders[place.group]) + place.member);
  }
  [[nodiscard]] const Event& event_of(MemberIndex member) const { return plan.events[members[member].event]; }
  [[nodiscard]] const plan::Group& group_of(MemberIndex member) const {
    return plan.groups[members[member].place.group];
  }
  [[nodiscard]] const metrics::Metric& metric_of(const Output::Metric& metric) const {
    return metric_sets[metric.set].set.metrics()[metric.index];
  }
  [[nodiscard]] bool uses(ToolEvent tool) const;
};

/// The events of one item, among events in the order of their items.
[[nodiscard]] std::span<const Event> events_of_item(std::span<const Event> events, std::uint32_t item);

/// A spec that is well formed but can't be had here is no error: see Output::failure.
/// `planning.system_wide` is taken from the query.
Result<Resolved> resolve(const Platform& platform, const Query& query, plan::Options planning = {},
                         Purpose purpose = Purpose::counting);

/// Gives each well-known event its Output::proportion: CPUs utilized, GHz, instructions per cycle, miss
/// rates.
void add_proportions(Resolved& resolved);

}  // namespace pmukit::count
