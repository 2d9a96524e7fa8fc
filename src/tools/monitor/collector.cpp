#include "tools/monitor/collector.hpp"

#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "events/machine/tasks.hpp"
#include "events/machine/watch.hpp"

namespace pmukit::collect {
namespace {

/// A counter that died with no sign of hotplug, as a pinned one may, could die again at once.
constexpr std::chrono::seconds kPauseBeforeRetry{10};

constexpr std::size_t kSeriesEach = 2;  // A value and its duty cycle.

}  // namespace

Result<void> Collector::configure(Source source) {
  PMUKIT_TRY(rebuild(source));
  source_ = std::move(source);
  if (!released_) kept_totals_.clear();
  return {};
}

Result<void> Collector::rebuild(const Source& source) {
  Platform platform = PMUKIT_TRY(world_.platform());
  // Taken before the machine is read, so that a change in between is seen next time.
  std::string stamp = hotplug_stamp(platform.machine());
  const Config config = PMUKIT_TRY(source(platform));
  Layout layout = PMUKIT_TRY(lay_out(platform, config));
  close_all();
  layout_ = std::move(layout);
  cgroup_mount_ = tasks::cgroup_mount(platform.machine());
  platform_ = std::move(platform);
  stamp_ = std::move(stamp);
  max_series_ = config.max_series;
  if (!released_) open_all();
  if (const Result<Model>& model = platform_->model()) {
    for (const catalog::Catalog::Pointer& catalog : model->catalogs()) catalog->drop_pages();
  }
  return {};
}

void Collector::set_released(bool released) {
  if (released == std::exchange(released_, released)) return;
  if (released) {
    close_all();
  } else if (hotplug_stamp(platform_->machine()) == stamp_ || !rebuild(source_)) {
    open_all();
  }
}

void Collector::open_all() {
  ++generation_;
  opened_at_ = world_.now();
  for (std::size_t sheet = 0; sheet < layout_.sheets.size(); ++sheet) {
    if (layout_.sheets[sheet].cgroups.empty()) open_station({{}, sheet}, 0);
  }
  follow_cgroups();
  // An offline CPU's totals wait for its return. A cgroup that has gone never returns.
  std::erase_if(kept_totals_, [](const auto& entry) { return !std::get<0>(entry.first).empty(); });
}

void Collector::close_all() {
  ++generation_;
  for (auto& [key, station] : stations_) {
    if (!station.meter) continue;
    read_station(station, true);
    for (const Series& series : station.meter->series()) {
      if (series.subject->total) kept_totals_[key_of(*station.meter, series)] = {series.count, series.value};
    }
  }
  stations_.clear();
  series_ = 0;
}

Collector::SeriesKey Collector::key_of(const Meter& meter, const Series& series) {
  return {meter.cgroup(), series.subject->kind, series.subject->name, series.where,
          series.box != nullptr ? series.box->name : ""};
}

bool Collector::is_exported(const std::string& cgroup, const Subject& subject) const {
  for (auto other = stations_.lower_bound({cgroup, 0});
       other != stations_.end() && other->first.first == cgroup; ++other) {
    const std::optional<Meter>& meter = other->second.meter;
    const auto is_same = [&](const Series& series) {
      return series.subject->kind == subject.kind && series.subject->name == subject.name;
    };
    if (meter && std::ranges::any_of(meter->series(), is_same)) return true;
  }
  return false;
}

void Collector::open_station(const StationKey& key, std::uint64_t identity) {
  ++generation_;
  const std::string& cgroup = key.first;
  const Sheet& sheet = layout_.sheets[key.second];
  const Error too_many{ErrorKind::limit, format("it would pass the limit of {} series", max_series_),
                       "raise max_series, or choose a coarser `per`"};
  Station station{.identity = identity};
  std::size_t added = 0;
  const auto admit = [&](const Subject& subject, std::size_t series) {
    // Two selections' globs may match one cgroup.
    if (!cgroup.empty() && is_exported(cgroup, subject)) return false;
    const bool fits = series_ + added + series * kSeriesEach <= max_series_;
    if (fits) added += series * kSeriesEach;
    if (!fits) station.problems.push_back(Problem::of(subject, too_many));
    return fits;
  };
  Result<Meter> meter = Meter::open(*world_.kernel, *platform_, sheet, cgroup, admit);
  // A job that ended while its counters were being opened is no problem to report.
  if (!cgroup.empty() && !is_folder(cgroup_mount_ + cgroup)) return;
  station.since = world_.now();
  if (!meter) {
    for (const Subject& subject : sheet.subjects)
      station.problems.push_back(Problem::of(subject, meter.error()));
  } else if (cgroup.empty() || station.problems.empty()) {
    series_ += added;
    for (Series& series : meter->series()) {
      if (const auto kept = kept_totals_.extract(key_of(*meter, series)))
        std::tie(series.count, series.value) = kept.mapped();
    }
    station.meter = std::move(*meter);
  }
  stations_.insert_or_assign(key, std::move(station));
}

void Collector::follow_cgroups() {
  std::map<StationKey, std::uint64_t> found;
  for (std::size_t sheet = 0; sheet < layout_.sheets.size(); ++sheet) {
    for (const auto& [cgroup, identity] : find_cgroups(cgroup_mount_, layout_.sheets[sheet].cgroups)) {
      found[{cgroup, sheet}] = identity;
    }
  }
  std::size_t room = 0;  // Each cgroup that leaves gives one that was skipped another try.
  generation_ += std::erase_if(stations_, [&](const auto& entry) {
    const auto now = found.find(entry.first);
    if (entry.first.first.empty() || (now != found.end() && now->second == entry.second.identity))
      return false;
    if (entry.second.meter) {
      series_ -= entry.second.meter->series().size() * kSeriesEach;
      ++room;
    }
    return true;
  });
  for (const auto& [key, identity] : found) {
    const auto known = stations_.find(key);
    const bool retry = known != stations_.end() && !known->second.meter && room > 0;
    if (retry) --room;
    if (retry || known == stations_.end()) open_station(key, identity);
  }
}

void Collector::maintain() {
  if (released_) return;
  const bool lost = std::ranges::any_of(meters(), &Meter::has_lost_counters);
  const bool stale = hotplug_stamp(platform_->machine()) != stamp_ ||
                     (lost && world_.now() - opened_at_ >= kPauseBeforeRetry);
  // A machine that is caught in mid-change may be unreadable; the next call tries again.
  if (stale && rebuild(source_)) {
    ++reopenings_;
  } else {
    follow_cgroups();
  }
}

void Collector::read_station(Station& station, bool last) const {
  const Clock::time_point now = world_.now();
  if (station.meter && station.meter->read(std::chrono::duration<double>(now - station.since).count(), last))
    station.since = now;
}

void Collector::read() {
  if (released_) return;
  for (auto& [key, station] : stations_) read_station(station, false);
  // After the reads, so that a new cgroup's first interval is more than an instant.
  follow_cgroups();
}

std::vector<const Meter*> Collector::meters() const {
  std::vector<const Meter*> meters;
  for (const auto& [key, station] : stations_) {
    if (station.meter) meters.push_back(&*station.meter);
  }
  return meters;
}

std::vector<Problem> Collector::problems() const {
  std::vector<Problem> problems;
  std::set<std::pair<Kind, std::string_view>> seen;
  const auto add = [&](std::span<const Problem> some) {
    for (const Problem& problem : some) {
      if (seen.emplace(problem.kind, problem.name).second) problems.push_back(problem);
    }
  };
  add(layout_.problems);
  for (const auto& [key, station] : stations_) {
    add(station.problems);
    if (station.meter) add(station.meter->problems());
  }
  return problems;
}

std::vector<Error> Collector::notes() const {
  std::vector<Error> notes = layout_.notes;
  for (const Meter* meter : meters()) notes.insert(notes.end(), meter->notes().begin(), meter->notes().end());
  return notes;
}

std::size_t Collector::skipped_cgroups() const {
  return static_cast<std::size_t>(std::ranges::count_if(
      stations_, [](const auto& entry) { return !entry.first.first.empty() && !entry.second.meter; }));
}

}  // namespace pmukit::collect
