// A profile added up into the rows of a table.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "profile/aggregate/profile.hpp"
#include "profile/aggregate/select.hpp"

namespace pmukit::profile {

/// What tells rows apart.
enum class Key : std::uint8_t { symbol, dso, srcline, comm, pid, tid, cpu };

[[nodiscard]] std::string_view to_string(Key key);
/// Reads a list with commas. A symbol brings its dso along.
Result<std::vector<Key>> parse_keys(std::string_view list);
[[nodiscard]] bool has_key(std::span<const Key> keys, Key key);

enum class Relation : std::uint8_t { none, callers, callees };

struct Query {
  /// Those of a frame choose the rows here; those of an origin were settled when the profile was loaded.
  std::vector<Key> keys = {Key::symbol, Key::dso};
  FrameFilter filter;
  bool by_inclusive = false;  // Order by it, and keep rows that have no samples of their own.
  /// Only the direct callers or callees of `subject`. A row's `self` is then the callee's, in those calls.
  Relation relation = Relation::none;
  std::string subject;
  bool keep_stacks = false;
};

struct Row {
  Id origin = 0;
  Id frame = 0;  // Any one of those that the row stands for.
  Weight self;
  Weight inclusive;        // A stack counts once, however often it goes through the row.
  std::vector<Id> stacks;  // Those that make up `self`, if the query keeps them.
};

/// One event's rows, heaviest first.
Result<std::vector<Row>> tabulate(const Profile& profile, Id event, const Query& query);

[[nodiscard]] std::string key_text(const Profile& profile, const Row& row, Key key);

/// A row in either of two profiles, or both.
struct Difference {
  std::vector<std::string> keys;
  Weight before;
  Weight after;
  double change = 0;  // In percentage points.
};

/// Compares the `self` of an event with that of the same event in `baseline`. The largest change is first.
Result<std::vector<Difference>> compare(const Profile& baseline, Id baseline_event, const Profile& profile,
                                        Id event, const Query& query);
/// The baseline's event that counts the same thing as `event`.
Result<Id> counterpart(const Profile& baseline, const EventTotals& event);

}  // namespace pmukit::profile
