// A profile added up into the rows of a table.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "pmukit/results.hpp"
#include "profile/aggregate/profile.hpp"

namespace pmukit::profile {

struct Row {
  OriginId origin{};
  FrameId frame{};  // Any one of those that the row stands for.
  Weight self;
  Weight inclusive;              // A stack counts once, however often it goes through the row.
  std::vector<StackId> stacks;   // Those that make up `self`, if the query keeps them.
  std::optional<Spread> spread;  // Of the period that the query orders by, if the profile keeps ranks.
  bool inlined = true;           // In every stack that goes through it.
};

enum class Relation : std::uint8_t { none, callers, callees };

struct RowQuery {
  FrameFilter filter;
  bool by_inclusive = false;  // Order by it, and keep rows that have no samples of their own.
  /// Only the direct callers or callees of `subject`. A row's `self` is then the callee's, in those calls.
  Relation relation = Relation::none;
  std::string subject;
  bool keep_stacks = false;
  /// Only cache lines that several threads touch and one changes, each with its rows together. The profile's
  /// keys must have pid, tid, op and dcacheline.
  bool contended_lines = false;

  [[nodiscard]] const Weight& weight_of(const Row& row) const {
    return by_inclusive ? row.inclusive : row.self;
  }
};

/// One event's rows by the profile's keys, heaviest first; with Key::time, in each slice.
Result<std::vector<Row>> tabulate(const Profile& profile, EventId event, const RowQuery& query);

/// Of the period of each rank's samples that pass the filters of samples. The profile must keep ranks.
[[nodiscard]] Spread spread_of(const Profile& profile, EventId event);

[[nodiscard]] std::string key_text(const Profile& profile, const Row& row, Key key);
[[nodiscard]] std::vector<std::string> key_texts(const Profile& profile, const Row& row);

}  // namespace pmukit::profile
