// Keeps a configuration counting on a machine that changes, with totals that never go back.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "tools/monitor/cgroup_feed.hpp"
#include "tools/monitor/final_totals.hpp"

namespace pmukit::monitor {

/// For one thread at a time.
class Collector {
 public:
  using Clock = std::chrono::steady_clock;
  /// Asked again whenever the machine's CPUs change.
  using Source = std::function<Result<Config>(const Platform&)>;

  struct World {
    kernel::Kernel* kernel = &kernel::live();
    std::function<Result<Platform>()> platform;  // The machine as it is now.
    std::function<Clock::time_point()> now = Clock::now;
  };

  explicit Collector(World world, bool released = false) : world_(std::move(world)), released_(released) {}
  Collector(const Collector&) = delete;
  Collector& operator=(const Collector&) = delete;

  /// Starts counting, or changes what is counted; a series that stays keeps its total. After an error, the
  /// earlier configuration goes on untouched. Call it before anything else.
  Result<void> configure(Source source);

  /// Closes every counter, or opens them again.
  void set_released(bool released);
  [[nodiscard]] bool released() const { return released_; }

  /// Notices CPUs and cgroups that came or went. Call it about once a second.
  void maintain();
  /// Call `follow_cgroups` as soon as one of these is readable. They change only with the generation.
  [[nodiscard]] std::span<const int> cgroup_notices() const { return cgroup_notices_; }
  /// Starts on the cgroups that were made, and takes the final totals of those that were removed. Returns
  /// whether there were any.
  bool follow_cgroups();
  /// Ends an interval: brings every series up to now. `scraper` is any text that tells who will get them.
  void read(std::string_view scraper = {});

  /// Changes whenever the series_sets, their series or the problems do; pointers to those last until then.
  [[nodiscard]] std::uint64_t generation() const { return generation_; }
  [[nodiscard]] std::vector<const SeriesSet*> series_sets() const;
  /// One for each event or metric that has any.
  [[nodiscard]] std::vector<Problem> problems() const;
  /// What an operator should know of events that are counted, such as a group that had to be split.
  [[nodiscard]] std::vector<Error> notes() const;
  [[nodiscard]] const Platform& platform() const { return *platform_; }

  /// Cgroups that match and aren't counted, for lack of series or descriptors.
  [[nodiscard]] std::size_t skipped_cgroups() const { return skipped_.size(); }
  /// Cgroups that may have come and gone with none of their counts exported.
  [[nodiscard]] std::uint64_t missed_cgroups() const { return missed_cgroups_; }
  /// Why some cgroups are counted with descriptors, unless that was asked for.
  [[nodiscard]] std::optional<Error> bpf_refusal() const;
  /// How often the counters were opened again because CPUs changed or counters died.
  [[nodiscard]] std::uint64_t reopenings() const { return reopenings_; }

 private:
  /// A collection on the whole system or on one cgroup.
  struct CgroupSession {
    std::optional<SeriesSet> set;  // None if it couldn't be opened.
    Clock::time_point since;
    Clock::duration missed{};  // The time since the previous scrape for which its counters were closed.
    ScrapeNumber due{};        // The first scrape that shows its totals as they are.
    count::CgroupChange made;
    std::vector<Problem> problems;
  };
  using SessionKey = std::pair<std::string, std::size_t>;  // The cgroup, and the collection's index.

  Result<void> rebuild(const Source& source);
  void open_all();
  void close_all();
  void open_system(std::size_t collection);
  /// Unless it `is_new`, the cgroup's past is of no interest.
  void open_cgroup(std::size_t collection, const count::CgroupChange& made, bool is_new);
  /// Gives a session its set, if there is room for it.
  void admit(const SessionKey& key, CgroupSession& session, Result<CgroupFeed::Started> started);
  void miss_cgroup(std::size_t collection, const count::CgroupChange& change);
  void close_cgroup(std::size_t collection, const count::CgroupChange& removed);
  void close_session(CgroupSession& session);
  void drop_final_totals();
  void read_session(CgroupSession& session, Clock::time_point now, bool last) const;
  /// Each once.
  [[nodiscard]] std::vector<const Meter*> meters() const;
  [[nodiscard]] bool is_exported(const std::string& cgroup, const Export& exported) const;
  [[nodiscard]] std::shared_ptr<const Collection> collection_at(std::size_t index) const {
    return {collections_, &collections_->all[index]};
  }

  World world_;
  Source source_;
  std::optional<Platform> platform_;
  Config config_;  // Without its selections.
  std::shared_ptr<const Collections> collections_;
  std::map<std::size_t, CgroupFeed> feeds_;  // By collection. They outlast the sessions that read them.
  std::vector<int> cgroup_notices_;
  std::set<std::vector<std::string>> followed_globs_;  // When the counters were last opened.
  std::size_t series_ = 0;                             // Of the sessions.
  std::size_t spare_descriptors_ = 0;                  // Those that counters may still take.
  std::map<SessionKey, CgroupSession> sessions_;
  std::set<SessionKey> skipped_;  // The cgroups' sessions that have no set.
  FinalTotals final_totals_;
  std::map<Series::Key, std::pair<std::uint64_t, double>> kept_totals_;  // Of the system's closed series.
  std::string stamp_;
  Clock::time_point opened_at_;
  /// While the counters are closed: since when no scrape has seen them count.
  std::optional<Clock::time_point> closed_since_;
  Clock::time_point scraped_at_;
  bool released_ = false;
  bool is_open_ = false;
  std::uint64_t missed_cgroups_ = 0;
  std::uint64_t generation_ = 0;
  std::uint64_t reopenings_ = 0;
};

}  // namespace pmukit::monitor
