// One sheet's counters, open for the whole system or for one cgroup, and the series that they feed.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "count/counter_set.hpp"
#include "count/tally.hpp"
#include "tools/monitor/sheet.hpp"

namespace pmukit::collect {

struct Series {
  const Subject* subject = nullptr;
  count::Bucket where;       // A CPU's series names its socket too.
  const Pmu* box = nullptr;  // Set for Per::box.

  /// An event's count: each interval's, scaled by that interval's own times, added up. Without
  /// Subject::scale.
  std::uint64_t count = 0;
  double value = 0;  // A metric's.
  /// False if the last interval gave nothing. A total that stood still would then pass for a rate of 0.
  bool known = false;
  double duty_cycle = 1;  // The share of the last interval that was counted.
};

class Meter {
 public:
  /// Says whether a subject may have that many series.
  using Admit = std::function<bool(const Subject&, std::size_t series)>;

  /// Opens and starts the counters. The sheet must outlive the meter. `cgroup` is empty for the whole system.
  static Result<Meter> open(kernel::Kernel& kernel, const Platform& platform, const Sheet& sheet,
                            const std::string& cgroup, const Admit& admit);

  /// Ends an interval of `seconds`. Returns false, and leaves the interval open, if it was so short that some
  /// counter hasn't had its turn; a `last` interval is always ended.
  bool read(double seconds, bool last = false);

  [[nodiscard]] const std::string& cgroup() const { return cgroup_; }
  [[nodiscard]] std::span<Series> series() { return series_; }
  [[nodiscard]] std::span<const Series> series() const { return series_; }
  /// Events that the kernel refused, on some CPUs or on all.
  [[nodiscard]] std::span<const Problem> problems() const { return problems_; }
  [[nodiscard]] std::span<const Error> notes() const { return set_.notes(); }
  /// Whether a counter was found dead in the last interval.
  [[nodiscard]] bool has_lost_counters() const { return lost_; }

 private:
  /// Where a series finds its counts.
  struct Feed {
    const count::Tally* tally = nullptr;
    std::size_t bucket = 0;
    std::vector<Subject::Input> own_inputs;  // One box's share of the subject's; empty if it reads them all.
  };

  Meter(const Sheet& sheet, std::string cgroup, count::CounterSet set)
      : sheet_(&sheet), cgroup_(std::move(cgroup)), set_(std::move(set)) {}
  Result<void> add_series(const Machine& machine, const Subject& subject, const Admit& admit);
  [[nodiscard]] std::vector<std::pair<const Pmu*, std::vector<Subject::Input>>> boxes_of(
      const Subject& subject) const;
  void update(Series& series, const Feed& feed, double seconds) const;

  const Sheet* sheet_;
  std::string cgroup_;
  count::CounterSet set_;
  count::Snapshot earlier_, later_, change_;
  std::map<count::Per, count::Tally> tallies_;
  std::vector<Series> series_;
  std::vector<Feed> feeds_;  // One for each series.
  std::vector<Problem> problems_;
  bool lost_ = false;
};

}  // namespace pmukit::collect
