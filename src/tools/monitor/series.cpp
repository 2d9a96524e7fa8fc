#include "tools/monitor/series.hpp"

#include <algorithm>

namespace pmukit::monitor {
namespace {

/// Returns whether the part is more than nothing.
bool advance(Series& series, const Meter::Part& part) {
  const bool total = series.exported->total;
  series.known = part.value.has_value();
  if (series.exported->kind == Kind::event) {
    series.count = (total ? series.count : 0) + part.count;
  } else if (part.value) {
    series.value = total ? series.value + std::max(0.0, *part.value) : *part.value;
  }
  return part.value.value_or(0) > 0;
}

/// An interval in which nothing was seen has no value, but a total from before it stays.
void show_unseen(Series& series) {
  series.duty_cycle = 0;
  series.known = series.exported->total && (series.count != 0 || series.value != 0);
}

}  // namespace

Series::Key Series::key() const {
  return {exported->kind, exported->name,
          std::array{where.node, where.socket, where.die, where.core, where.cpu},
          box != nullptr ? box->name : ""};
}

SeriesSet::SeriesSet(std::shared_ptr<Meter> meter, std::string cgroup, const Origin& origin,
                     const Admit& admit)
    : meter_(std::move(meter)),
      interval_start_(meter_->blank_snapshot(origin.time)),
      slot_(origin.slot),
      unseen_(origin.unseen),
      cgroup_(std::move(cgroup)),
      collection_(meter_->collection()) {
  const std::span<const Meter::Feed> feeds = meter_->feeds();
  series_.reserve(feeds.size());
  for (std::uint32_t first = 0, end = 0; first < feeds.size(); first = end) {
    const Export& exported = *feeds[first].exported;
    while (end < feeds.size() && feeds[end].exported == &exported) ++end;
    if (!admit(exported, end - first)) continue;
    // A cgroup may have worked before its first read, so it can't start as a known 0.
    const bool fresh = cgroup_.empty();
    for (std::uint32_t feed = first; feed < end; ++feed) {
      series_.push_back({.exported = &exported,
                         .duty_cycle = fresh ? 1.0 : 0.0,
                         .known = fresh && exported.total,
                         .feed = feed,
                         .where = feeds[feed].where,
                         .box = feeds[feed].box});
    }
  }
}

bool SeriesSet::read(double share, bool may_wait) {
  const Meter::Interval interval = meter_->measure(interval_start_, slot_);
  lost_ = interval.lost;
  if (interval.waiting && may_wait) return false;
  interval_start_ = meter_->latest();

  const std::chrono::duration<double> unseen = std::exchange(unseen_, {});
  if (unseen.count() > 0) share *= interval.cpu_time / (interval.cpu_time + unseen);
  last_share_ = std::min(share, std::exchange(most_share_, 1));
  has_news_ = last_share_ < 1;
  for (Series& series : series_) {
    const Meter::Part part = meter_->part_of(meter_->feeds()[series.feed]);
    has_news_ = advance(series, part) || part.coverage < 1 || has_news_;
    series.duty_cycle = part.coverage * last_share_;
    if (last_share_ == 0 && interval.cpu_time.count() == 0) show_unseen(series);
  }
  return true;
}

void SeriesSet::miss() {
  most_share_ = last_share_ = 0;
  std::ranges::for_each(series_, show_unseen);
}

void SeriesSet::close() {
  meter_.reset();
  interval_start_ = count::Snapshot();
  lost_ = false;
}

void SeriesSet::take_over(SeriesSet& closed, bool shown) {
  std::map<Series::Key, Series*> own;
  for (Series& series : series_) own.emplace(series.key(), &series);
  const std::size_t taken = std::erase_if(closed.series_, [&](const Series& earlier) {
    const auto found = own.find(earlier.key());
    if (found == own.end()) return false;
    Series& series = *found->second;
    std::tie(series.count, series.value, series.duty_cycle, series.known) =
        std::tie(earlier.count, earlier.value, earlier.duty_cycle, earlier.known);
    return true;
  });
  if (taken != 0 && !shown) most_share_ = std::min(most_share_, closed.last_share_);
}

}  // namespace pmukit::monitor
