// Gets the counts of the regions that a counted command marks, in any of its processes.
#pragma once

#include "count/regions/marker_file.hpp"
#include "count/run/repeats.hpp"
#include "os/launch/launcher.hpp"

namespace pmukit::count {

/// Until a program marks a region, it costs one empty file.
class RegionCollector {
 public:
  /// Without this call it collects nothing; nor does it unless the query counts a real run of a command.
  /// `platform` is what the request's options open, and must outlive it. The request's paths may be relative.
  void offer(const Platform& platform, MarkerRequest request, const Schedule& schedule);

  /// For the command.
  [[nodiscard]] launch::Variables environment() const;
  /// Takes what has been counted since the last run ended.
  Result<void> end_run();

  /// What the user should know, once each.
  [[nodiscard]] const std::vector<Error>& notes() const { return notes_; }
  /// The mean of the runs; none if no region was counted. It has an aggregate for each region, and after it,
  /// if several threads entered the region, one for each of them. The times are those of `totals`.
  [[nodiscard]] std::optional<Results> take_results(const Results& totals);

 private:
  /// One aggregate, over the runs that had it.
  struct Series {
    Aggregate aggregate;  // The latest run's.
    Repeats repeats;
    std::uint64_t calls = 0;
    std::vector<std::vector<Spread>> spreads;  // For each subject.
  };
  /// A region, and then its threads by their places in each run's order.
  using RegionSeries = std::vector<Series>;

  void note(Error note);
  void add_region(RegionSummary summary, RegionIndex region);
  static void add_run(Series& series, Aggregate aggregate, RegionValues run);
  void list_inside(RegionIndex outer, Results& results);

  const Platform* platform_ = nullptr;
  MarkerRequest request_;
  std::optional<MarkerFile> file_;
  std::optional<Resolved> resolved_;  // Once there are records.
  std::vector<Subject> subjects_;
  RegionNames names_;
  std::map<RegionIndex, RegionSeries> regions_;
  std::size_t runs_ = 0;
  std::vector<Error> notes_;
};

}  // namespace pmukit::count
