// Several events side by side, and metrics of them for each row.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "events/metrics/formula.hpp"
#include "profile/aggregate/rows.hpp"

namespace pmukit::profile {

struct GroupRow {
  std::vector<std::string> keys;
  std::vector<Weight> weights;  // One for each event.
};

/// The rows of all those events, in order of the first one's weight.
Result<std::vector<GroupRow>> tabulate_group(const Profile& profile, std::span<const EventId> events,
                                             const RowQuery& query);

class RowMetric {
 public:
  /// Reads "NAME=FORMULA", whose names must be among `events`.
  static Result<RowMetric> parse(std::string_view definition, const Profile& profile,
                                 std::span<const EventId> events);

  [[nodiscard]] const std::string& name() const { return name_; }
  /// NaN if it has no value, as when it divides by an event that has no samples in the row.
  [[nodiscard]] double of(const GroupRow& row) const;

 private:
  std::string name_;
  metrics::Formula formula_;
  std::vector<std::size_t> columns_;  // For each step that is a name, its place among the events.
};

}  // namespace pmukit::profile
