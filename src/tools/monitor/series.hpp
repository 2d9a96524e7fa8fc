// One collection's session, for the whole system or for one cgroup, and the series that its results feed.
#pragma once

#include <functional>
#include <map>

#include "count/session.hpp"
#include "tools/monitor/collection.hpp"

namespace pmukit::monitor {

struct Series {
  const Export* exported = nullptr;
  Aggregate where;           // A CPU's series names its socket too.
  const Pmu* box = nullptr;  // Set for Per::box.

  /// An event's count: each interval's, scaled by that interval's own times, added up. Without Export::scale.
  std::uint64_t count = 0;
  double value = 0;  // A metric's.
  /// False if the last interval gave nothing. A total that stood still would then pass for a rate of 0.
  bool known = false;
  double duty_cycle = 1;  // The share of the time since the previous scrape that was counted.
};

class SeriesSet {
 public:
  /// Says whether an export may have that many series.
  using Admit = std::function<bool(const Export&, std::size_t series)>;

  /// Opens and starts the counters. The collection must outlive the result. `cgroup` is empty for the whole
  /// system.
  static Result<SeriesSet> open(kernel::Kernel& kernel, const Collection& collection,
                                const std::string& cgroup, const Admit& admit);

  /// Ends an interval, for `share` of which the counters were open. With `may_wait`, it stays open and the
  /// result is false if some counter hasn't had its turn.
  bool read(double share, bool may_wait);

  [[nodiscard]] const std::string& cgroup() const { return cgroup_; }
  [[nodiscard]] std::span<Series> series() { return series_; }
  [[nodiscard]] std::span<const Series> series() const { return series_; }
  /// Events that the kernel refused, on some CPUs or on all.
  [[nodiscard]] std::span<const Problem> problems() const { return problems_; }
  [[nodiscard]] std::vector<Error> notes() const { return session_.notes(); }
  [[nodiscard]] std::size_t descriptors() const { return session_.layout().readings; }
  /// Whether a counter was found dead in the last interval.
  [[nodiscard]] bool has_lost_counters() const { return lost_; }

 private:
  /// The results of the exports that have one aggregation.
  struct View {
    std::vector<count::OutputIndex> outputs;
    count::ViewIndex index{};
    std::size_t next_column = 0;
    const Results* results = nullptr;
  };
  /// Where a series finds its value.
  struct Feed {
    const View* view = nullptr;
    std::size_t value = 0;  // An index into Results::values.
  };

  SeriesSet(count::Session session, std::string cgroup)
      : session_(std::move(session)), cgroup_(std::move(cgroup)) {}
  void add_series(const Export& exported, View& view, const Admit& admit);

  count::Session session_;
  std::string cgroup_;
  std::map<Aggregation, View> views_;
  std::vector<Series> series_;
  std::vector<Feed> feeds_;  // One for each series.
  std::vector<Problem> problems_;
  bool lost_ = false;
};

}  // namespace pmukit::monitor
