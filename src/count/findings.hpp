// What opening and running showed about a query, apart from its counts.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "count/backend.hpp"

namespace pmukit::count {

/// Work that was asked about, and that counters couldn't see.
struct Gap {
  Error why;
  bool total = false;         // They saw none of it.
  int cgroup = -1;            // It is only this cgroup's: an index into Target::cgroups.
  bool between_cpus = false;  // Each CPU's own counts are whole.
  /// The one interval that it touches, besides the totals. None: every interval from now on.
  std::optional<std::uint64_t> interval;
};

struct Findings {
  IndexedVector<MemberIndex, Outcome> outcomes;  // From the latest back end that tried each.
  std::vector<Gap> gaps;
  std::string why_not_run;  // Why counters that were opened have no counts, if the cause is a run left out.
  bool simulated = false;   // The counts are a model's.

  // Of the counts that are loaded.
  std::optional<std::uint64_t> interval;  // None for totals.
  bool foreign = false;                   // As Reading::foreign.

  /// Why the output is not counted, at some targets or at all.
  [[nodiscard]] std::optional<Error> failure_of(const Output& output) const;
  /// Whether it can have a value.
  [[nodiscard]] bool is_countable(const Output& output) const;
  /// The output's subject, with what opening showed.
  [[nodiscard]] Subject subject_of(const Output& output) const;

  /// Why outputs are not counted: each cause once, with their names as its place. Default events that
  /// this machine lacks get only a short line, if others count.
  [[nodiscard]] std::vector<Error> failures(const Resolved& resolved) const;
  /// What weakens metrics that are counted.
  [[nodiscard]] std::optional<Error> caveat(const Resolved& resolved) const;
};

/// The cause and the remedy, for a value whose name is the place.
[[nodiscard]] std::string without_place(const Error& error);

}  // namespace pmukit::count
