// Keeps a configuration counting on a machine that changes, with totals that never go back.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "tools/monitor/series.hpp"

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
  /// Ends an interval: brings every series up to now.
  void read();

  /// Changes whenever the series_sets, their series or the problems do; pointers to those last until then.
  [[nodiscard]] std::uint64_t generation() const { return generation_; }
  [[nodiscard]] std::vector<const SeriesSet*> series_sets() const;
  /// One for each event or metric that has any.
  [[nodiscard]] std::vector<Problem> problems() const;
  /// What an operator should know of events that are counted, such as a group that had to be split.
  [[nodiscard]] std::vector<Error> notes() const;
  [[nodiscard]] const Platform& platform() const { return *platform_; }

  /// Cgroups that match and aren't counted, for lack of series or descriptors.
  [[nodiscard]] std::size_t skipped_cgroups() const;
  /// How often the counters were opened again because CPUs changed or counters died.
  [[nodiscard]] std::uint64_t reopenings() const { return reopenings_; }

 private:
  /// A collection on the whole system or on one cgroup.
  struct CgroupSession {
    std::uint64_t identity = 0;    // Of the cgroup.
    std::optional<SeriesSet> set;  // None if it couldn't be opened.
    std::vector<Problem> problems;
    Clock::time_point since;
    Clock::duration missed{};  // The time since the previous scrape for which its counters were closed.
  };
  using SessionKey = std::pair<std::string, std::size_t>;  // The cgroup, and the collection's index.
  using SeriesKey = std::tuple<std::string, Kind, std::string, std::array<int, 5>, std::string>;

  Result<void> rebuild(const Source& source);
  void open_all();
  void close_all();
  void open_session(const SessionKey& key, std::uint64_t identity);
  [[nodiscard]] std::optional<Error> lack_of_descriptors(const Result<SeriesSet>& set) const;
  void follow_cgroups();
  void read_session(CgroupSession& session, bool last) const;
  [[nodiscard]] bool is_exported(const std::string& cgroup, const Export& exported) const;
  [[nodiscard]] static SeriesKey key_of(const SeriesSet& set, const Series& series);

  World world_;
  Source source_;
  std::optional<Platform> platform_;
  Collections collections_;
  std::size_t max_series_ = 0;
  std::size_t series_ = 0;
  std::size_t spare_descriptors_ = 0;  // Those that counters may still take.
  std::map<SessionKey, CgroupSession> sessions_;
  std::map<SeriesKey, std::pair<std::uint64_t, double>> kept_totals_;  // Of series that are closed for now.
  std::string stamp_;
  std::string cgroup_mount_;
  Clock::time_point opened_at_;
  /// While the counters are released: since when no scrape has seen them count.
  std::optional<Clock::time_point> closed_since_;
  Clock::time_point scraped_at_;
  bool released_ = false;
  std::uint64_t generation_ = 0;
  std::uint64_t reopenings_ = 0;
};

}  // namespace pmukit::monitor
