// From a tally to rows: every line of a selection, in every aggregate.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "count/tally.hpp"
#include "stat/ratios.hpp"
#include "stat/selection.hpp"

namespace pmukit::stat {

class Summary {
 public:
  /// The tally must have followed a set with every turn open. All three arguments must outlive this.
  Summary(const Request& request, const Selection& selection, const count::Tally& tally);

  /// Why lines can't be counted, or not in full. Those with one cause share an entry.
  [[nodiscard]] std::vector<Error> failures() const;
  [[nodiscard]] bool counts_anything() const;
  /// What limits the meaning of values: doubts about a table's row, and metrics whose events were separated.
  [[nodiscard]] std::vector<Error> caveats() const;

  /// Replaces `rows` with what the tally has now, but without ratios. If `missed` gives a reason, the
  /// counters never started, and nothing is a count.
  void fill(std::vector<Row>& rows, const Times& times, std::string_view missed = {}) const;
  /// Adds what depends on the final values: the ratios.
  void complete(Report& report) const;

 private:
  /// Whether an aggregate may lack some of the machine's CPUs.
  [[nodiscard]] bool is_partial() const;
  [[nodiscard]] bool is_countable(const Line& line) const;
  [[nodiscard]] const Event& event_at(plan::Place place) const;
  void fill_event(Row& row, const Line& line, std::size_t bucket) const;
  void fill_metrics(std::span<Row> rows, std::size_t bucket, const Times& times) const;

  const Request& request_;
  const Selection& selection_;
  const count::Tally& tally_;
  Ratios ratios_;
  std::vector<Subject> subjects_;  // One for each line.
  std::vector<Aggregate> aggregates_;
};

}  // namespace pmukit::stat
