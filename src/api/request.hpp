// What a caller asked to count, resolved once, and the way from its counts to a report.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "count/reading.hpp"
#include "events/metrics/metrics.hpp"
#include "events/plan/plan.hpp"
#include "os/kernel/kernel.hpp"
#include "pmukit/counters.hpp"
#include "pmukit/regions.hpp"

namespace pmukit::api {

/// Options, checked and opened.
struct Setting {
  Platform platform;
  Dialect dialect = Dialect::automatic;

  static Result<Setting> open(const Options& options, bool counting);
};

/// One number to add up: an item, or the copy of one that a metric reads from its own group.
struct Column {
  std::uint32_t event = 0;  // Its first instance: an index into Plan::events.
  std::vector<plan::Place> places;
};

struct ColumnTotal {
  count::Sum sum;
  std::string reason;  // Why it is not exact.
};

/// Immutable once made.
struct Request {
  Platform platform;
  metrics::MetricSet metrics;
  plan::Plan plan;
  Scope scope = Scope::thread;
  bool user_reads = false;
  std::size_t named_events = 0;           // The first columns; the caller named these.
  std::vector<Column> columns;            // One for each item, and then one for each item of each metric.
  std::vector<std::size_t> first_column;  // For each metric.

  static Result<std::shared_ptr<const Request>> make(const Setting& setting, std::string_view names,
                                                     const Options& options);

  [[nodiscard]] const Event& event_of(const Column& column) const { return plan.events[column.event]; }
  [[nodiscard]] bool has(ToolEvent tool) const;

  /// `totals` has one for each column.
  [[nodiscard]] Report report(std::span<const ColumnTotal> totals, double seconds) const;
  /// A report in which nothing has a value.
  [[nodiscard]] Report blank_report(std::string_view reason) const;
};

/// Opens the public classes on any kernel.
struct Access {
  static Result<Counters> counters(kernel::Kernel& kernel, std::shared_ptr<const Request> request);
  static Result<Regions> regions(kernel::Kernel& kernel, std::shared_ptr<const Request> request);
};

}  // namespace pmukit::api
