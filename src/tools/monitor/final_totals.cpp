#include "tools/monitor/final_totals.hpp"

#include <algorithm>

namespace pmukit::monitor {

void FinalTotals::count_scrape(std::string_view scraper, Clock::time_point now) {
  auto known = scrapers_.find(scraper);
  if (known == scrapers_.end()) known = scrapers_.emplace(scraper, Scraper()).first;
  known->second = {ScrapeNumber{++scrapes_}, now};
  if (scrapers_.size() > kMostScrapers)
    scrapers_.erase(
        std::ranges::min_element(scrapers_, {}, [](const auto& each) { return each.second.last; }));
}

void FinalTotals::add(SeriesSet closed, ScrapeNumber due) {
  if (closed.series().empty()) return;
  series_ += kSeriesEach * closed.series().size();
  std::string cgroup = closed.cgroup();
  closed_.emplace(std::move(cgroup), Closed{std::move(closed), due, additions_++});
}

std::set<std::string> FinalTotals::cgroups() const {
  std::set<std::string> cgroups;
  for (const auto& [cgroup, closed] : closed_) cgroups.insert(cgroups.end(), cgroup);
  return cgroups;
}

void FinalTotals::hand_over(SeriesSet& successor) {
  for (auto [at, end] = closed_.equal_range(successor.cgroup()); at != end;) {
    SeriesSet& set = at->second.set;
    series_ -= kSeriesEach * set.series().size();
    successor.take_over(set, at->second.due < next_scrape());
    series_ += kSeriesEach * set.series().size();
    at = set.series().empty() ? closed_.erase(at) : std::next(at);
  }
}

bool FinalTotals::drop_shown(Clock::time_point now, Clock::duration linger) {
  ScrapeNumber had_by_all{scrapes_};
  for (const auto& [name, scraper] : scrapers_) {
    if (now - scraper.at <= kLongestAbsence) had_by_all = std::min(had_by_all, scraper.last);
  }
  const std::size_t before = closed_.size();
  for (auto at = closed_.begin(); at != closed_.end();) {
    Closed& closed = at->second;
    if (!closed.shown_at && closed.due <= had_by_all) closed.shown_at = now;
    const bool goes = closed.shown_at && now - *closed.shown_at >= linger;
    if (goes) series_ -= kSeriesEach * closed.set.series().size();
    at = goes ? closed_.erase(at) : std::next(at);
  }
  return closed_.size() != before;
}

std::size_t FinalTotals::drop_beyond(std::size_t series) {
  std::size_t unshown = 0;
  while (series_ > series || closed_.size() > kMostCgroups) {
    const auto oldest =
        std::ranges::min_element(closed_, {}, [](const auto& each) { return each.second.serial; });
    unshown += oldest->second.due >= next_scrape() ? 1U : 0U;
    series_ -= kSeriesEach * oldest->second.set.series().size();
    closed_.erase(oldest);
  }
  return unshown;
}

void FinalTotals::append_sets(std::vector<const SeriesSet*>& sets) const {
  for (const auto& [cgroup, closed] : closed_) sets.push_back(&closed.set);
}

}  // namespace pmukit::monitor
