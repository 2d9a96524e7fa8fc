// The series of cgroups that are no longer counted. Each stays until every scraper has had its last totals.
#pragma once

#include <chrono>
#include <map>
#include <set>
#include <string_view>

#include "tools/monitor/series.hpp"

namespace pmukit::monitor {

/// Scrapes are numbered from 1, whoever makes them.
enum class ScrapeNumber : std::uint64_t { none };

class FinalTotals {
 public:
  using Clock = std::chrono::steady_clock;

  /// A scraper that stays away for longer is no longer waited for. Prometheus drops a series after as long.
  static constexpr std::chrono::minutes kLongestAbsence{5};
  static constexpr std::size_t kMostScrapers = 16;
  static constexpr std::size_t kMostCgroups = 10'000;

  [[nodiscard]] ScrapeNumber next_scrape() const { return ScrapeNumber{scrapes_ + 1}; }
  /// `scraper` is any text that tells it from the others.
  void count_scrape(std::string_view scraper, Clock::time_point now);

  /// `due` is the first scrape that shows the set as it is now.
  void add(SeriesSet closed, ScrapeNumber due);
  [[nodiscard]] std::set<std::string> cgroups() const;
  /// Lets a set go on from the totals that its cgroup's name had.
  void hand_over(SeriesSet& successor);

  /// Drops the sets that every scraper had at least `linger` ago. Returns whether there were any.
  bool drop_shown(Clock::time_point now, Clock::duration linger);
  /// Drops the oldest until at most `series` are left. Returns how many of those sets no scrape had shown.
  std::size_t drop_beyond(std::size_t series);

  void append_sets(std::vector<const SeriesSet*>& sets) const;

 private:
  struct Scraper {
    ScrapeNumber last{};
    Clock::time_point at;
  };
  struct Closed {
    SeriesSet set;
    ScrapeNumber due{};
    std::uint64_t serial = 0;
    std::optional<Clock::time_point> shown_at;  // When it was found that every scraper had had it.
  };

  std::uint64_t scrapes_ = 0;
  std::uint64_t additions_ = 0;
  std::map<std::string, Scraper, std::less<>> scrapers_;
  std::multimap<std::string, Closed> closed_;  // By cgroup.
  std::size_t series_ = 0;
};

}  // namespace pmukit::monitor
