// The counts of a parallel job: all of its ranks', merged.
#pragma once

#include <map>

#include "base/job_roster.hpp"
#include "count/saved/replay.hpp"

namespace pmukit::saved {

/// Takes one file at a time, and keeps only what they add up to. A value is the sum over the ranks if its
/// subject adds up, and otherwise their mean. What a node counts as a whole is taken once for each node.
class RankMerger {
 public:
  /// Refuses a file of another job, a rank that comes twice, and counts that are broken down in another way.
  Result<void> add(const Counts& counts);
  /// The header is the first file's.
  Result<Counts> finish() &&;

 private:
  class Table {
   public:
    void add(const Results& results, const Header& header, int rank);
    /// `absent` ranks gave no totals.
    [[nodiscard]] Results finish(std::uint32_t ranks, std::size_t absent, std::size_t nodes) &&;

   private:
    struct Cell {
      Value weakest;  // One with no value only if no rank has one.
      Spread spread;
      double sum = 0;
      std::optional<std::uint64_t> count = 0;
      double coverage = 1;
      double running = 0;
      double squared_errors = 0;
      std::uint32_t over_threshold = 0;
      std::uint32_t bottleneck = 0;
      std::uint32_t seen = 0;
      bool out_of_range = false;
      bool node_wide = false;
      std::set<std::string> nodes;  // Those that have given it a value, if it is node-wide.
    };

    static void take(Cell& cell, const Value& value, int rank);
    [[nodiscard]] static Value value_of(const Cell& cell, const Subject& subject, std::size_t expected);

    Results merged_;  // Without values.
    std::map<std::string, std::size_t> subjects_;
    std::map<std::string, std::size_t> aggregates_;
    std::vector<std::vector<Cell>> cells_;  // For each aggregate, and each subject.
  };

  void add_notes(const Counts& counts);

  Counts merged_;
  Table totals_;
  Table regions_;
  bool has_regions_ = false;
  std::uint32_t files_ = 0;
  JobRoster roster_;
  std::set<std::string> nodes_;
  std::vector<std::string> without_totals_;
  struct Noted {
    std::size_t index;  // Among the merged notes.
    std::size_t files = 0;
  };
  std::map<std::string, Noted> noted_;
  Times times_;
};

}  // namespace pmukit::saved
