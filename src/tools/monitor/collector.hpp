// Keeps a configuration counting on a machine that changes, with totals that never go back.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "tools/monitor/meter.hpp"

namespace pmukit::collect {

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

  /// Changes whenever the meters, their series or the problems do; pointers to those last until then.
  [[nodiscard]] std::uint64_t generation() const { return generation_; }
  [[nodiscard]] std::vector<const Meter*> meters() const;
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
  /// A sheet on the whole system or on one cgroup.
  struct Station {
    std::uint64_t identity = 0;  // Of the cgroup.
    std::optional<Meter> meter;  // None if it couldn't be opened.
    std::vector<Problem> problems;
    Clock::time_point since;
  };
  using StationKey = std::pair<std::string, std::size_t>;  // The cgroup, and the sheet's index.
  using SeriesKey = std::tuple<std::string, Kind, std::string, count::Bucket, std::string>;

  Result<void> rebuild(const Source& source);
  void open_all();
  void close_all();
  void open_station(const StationKey& key, std::uint64_t identity);
  void follow_cgroups();
  void read_station(Station& station, bool last) const;
  [[nodiscard]] bool is_exported(const std::string& cgroup, const Subject& subject) const;
  [[nodiscard]] static SeriesKey key_of(const Meter& meter, const Series& series);

  World world_;
  Source source_;
  std::optional<Platform> platform_;
  Layout layout_;
  std::size_t max_series_ = 0;
  std::size_t series_ = 0;
  std::map<StationKey, Station> stations_;
  std::map<SeriesKey, std::pair<std::uint64_t, double>> kept_totals_;  // Of series that are closed for now.
  std::string stamp_;
  std::string cgroup_mount_;
  Clock::time_point opened_at_;
  bool released_ = false;
  std::uint64_t generation_ = 0;
  std::uint64_t reopenings_ = 0;
};

}  // namespace pmukit::collect
