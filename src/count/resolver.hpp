// Builds a Resolved one choice at a time, for callers that look at each before they make the next.
#pragma once

#include <map>
#include <span>

#include "count/resolved.hpp"
#include "events/spec/dialect.hpp"

namespace pmukit::count {

class Resolver {
 public:
  /// Takes the query's target, levels and way of reporting, and none of its events or metrics.
  Resolver(const Platform& platform, const Query& query, Purpose purpose = Purpose::counting);

  /// Makes room for so many events.
  void reserve(std::size_t events);
  /// Adds an output for an event, or for each of a group or a glob. One that this platform lacks gets a
  /// failure; bad syntax is an error.
  Result<void> add_event(std::string_view spec, Dialect dialect);
  /// The same for events that are encoded already. Their items and groups are numbered from 0.
  Result<void> add_encoded(Events events);
  /// Two events in perf's spelling, to be counted over the same time if they can be.
  Result<void> add_pair(std::string_view list);
  /// Adds an output for each event that only these metrics need, and then one for each metric.
  Result<void> add_metrics(metrics::Request request);

  /// For the outputs that are added from now on.
  void set_aggregation(Aggregation aggregation) { aggregation_ = aggregation; }
  /// Lets the newest output read an earlier event that counts the same, if there is one.
  void share_newest();
  /// Replaces the newest outputs, from `first`, with one for each PMU that has all their events.
  void split_by_pmu(OutputIndex first);
  /// Leaves out virtual machines' guests from each core event that doesn't ask for them.
  void exclude_guests() { exclude_guests_ = true; }

  /// An output may be given a failure, or hidden. Events that no other output reads are then not counted.
  [[nodiscard]] IndexedVector<OutputIndex, Output>& outputs() { return out_.outputs; }
  [[nodiscard]] const metrics::Metric& metric_of(const Output::Metric& metric) const {
    return out_.metric_of(metric);
  }
  [[nodiscard]] std::span<const Event> instances(std::uint32_t item) const {
    return events_of_item(events_, item);
  }
  /// The events that the outputs from `first` up to `last` need, each once.
  [[nodiscard]] Events events_of(OutputIndex first, OutputIndex last) const;

  Result<Resolved> finish(plan::Options planning = {}) &&;

 private:
  [[nodiscard]] std::uint32_t next_item() const { return events_.empty() ? 0 : events_.back().item + 1; }
  [[nodiscard]] Event as_counted(Event event) const;
  [[nodiscard]] Input input_of(std::uint32_t item, std::string_view spec) const;
  Result<void> add_items(std::uint32_t first, Subject::Kind kind, std::string_view spec);
  [[nodiscard]] std::optional<Error> verdict_on(const metrics::Metric& metric) const;

  Resolved out_;
  std::optional<Target> target_;
  Purpose purpose_;
  Levels levels_;
  Aggregation aggregation_;
  bool merge_;
  bool exclude_guests_ = false;
  Events events_;                           // As written, so that metrics find those that they can share.
  std::map<std::uint32_t, Error> refused_;  // By item.
  std::vector<plan::Bundle> pairs_;
};

}  // namespace pmukit::count
