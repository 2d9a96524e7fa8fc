// From a file's frames to results, as `count::run` gives them from a live run.
#pragma once

#include "count/run/run.hpp"
#include "count/saved/reader.hpp"
#include "count/saved/reevaluation.hpp"

namespace pmukit::saved {

/// Reports each interval, the mean of the runs, and then any regions. With no `metrics`, or none chosen, the
/// results are those that were saved.
Result<void> replay(Source& source, Reevaluation* metrics, count::Observer& observer);

/// All of a file, apart from its intervals.
struct Counts {
  std::string name;
  Header header;
  std::optional<Results> totals;  // With each run's values. None if the run was killed before it had any.
  std::optional<Results> regions;
  std::vector<Error> notes;
  std::shared_ptr<const RatioUnits> ratio_units;
};

/// Reads saved counts, or the output of perf's -x or -j.
Result<Counts> load(const std::string& path, Reevaluation* metrics = nullptr);
Result<Counts> load(Source& source, Reevaluation* metrics = nullptr);

}  // namespace pmukit::saved
