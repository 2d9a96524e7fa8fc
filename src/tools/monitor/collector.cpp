#include "tools/monitor/collector.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "events/machine/tasks.hpp"
#include "events/machine/watch.hpp"

namespace pmukit::monitor {
namespace {

/// A counter that died with no sign of hotplug, as a pinned one may, could die again at once.
constexpr std::chrono::seconds kPauseBeforeRetry{10};

/// The kernel rotates groups every few milliseconds, so a counter that waited this long is being kept out.
constexpr std::chrono::seconds kLongestWaitForATurn{1};
/// For the clients' connections, and for reading /sys and the configuration.
constexpr std::size_t kReservedDescriptors = 48;
constexpr std::size_t kSeriesEach = 2;  // A value and its duty cycle.

}  // namespace

Result<void> Collector::configure(Source source) {
  PMUKIT_TRY(rebuild(source));
  if (!source_) closed_since_ = scraped_at_ = world_.now();
  source_ = std::move(source);
  if (!released_) kept_totals_.clear();
  return {};
}

Result<void> Collector::rebuild(const Source& source) {
  Platform platform = PMUKIT_TRY(world_.platform());
  // Taken before the machine is read, so that a change in between is seen next time.
  std::string stamp = hotplug_stamp(platform.machine());
  const Config config = PMUKIT_TRY(source(platform));
  Collections collections = PMUKIT_TRY(resolve_config(platform, config));
  close_all();
  collections_ = std::move(collections);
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
    closed_since_ = world_.now();
    return;
  }
  if (hotplug_stamp(platform_->machine()) == stamp_ || !rebuild(source_)) open_all();
  for (auto& [key, session] : sessions_) {
    session.missed = session.since - closed_since_.value_or(session.since);
    session.since = std::min(scraped_at_, session.since - session.missed);
  }
}

void Collector::open_all() {
  ++generation_;
  opened_at_ = world_.now();
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  spare_descriptors_ =
      limit.rlim_cur - std::min(limit.rlim_cur, tasks::open_descriptors() + kReservedDescriptors);
  for (std::size_t collection = 0; collection < collections_.all.size(); ++collection) {
    if (collections_.all[collection].cgroups.empty()) open_session({{}, collection}, 0);
  }
  follow_cgroups();
  // An offline CPU's totals wait for its return. A cgroup that has gone never returns.
  std::erase_if(kept_totals_, [](const auto& entry) { return !std::get<0>(entry.first).empty(); });
}

void Collector::close_all() {
  ++generation_;
  for (auto& [key, session] : sessions_) {
    if (!session.set) continue;
    read_session(session, true);
    for (const Series& series : session.set->series()) {
      if (series.exported->total) kept_totals_[key_of(*session.set, series)] = {series.count, series.value};
    }
  }
  sessions_.clear();
  series_ = 0;
}

Collector::SeriesKey Collector::key_of(const SeriesSet& set, const Series& series) {
  const Aggregate& at = series.where;
  return {set.cgroup(), series.exported->kind, series.exported->name,
          std::array{at.node, at.socket, at.die, at.core, at.cpu},
          series.box != nullptr ? series.box->name : ""};
}

bool Collector::is_exported(const std::string& cgroup, const Export& exported) const {
  for (auto other = sessions_.lower_bound({cgroup, 0});
       other != sessions_.end() && other->first.first == cgroup; ++other) {
    const std::optional<SeriesSet>& set = other->second.set;
    const auto is_same = [&](const Series& series) {
      return series.exported->kind == exported.kind && series.exported->name == exported.name;
    };
    if (set && std::ranges::any_of(set->series(), is_same)) return true;
  }
  return false;
}

std::optional<Error> Collector::lack_of_descriptors(const Result<SeriesSet>& set) const {
  if (!set || set->descriptors() <= spare_descriptors_) return std::nullopt;
  return Error{ErrorKind::limit, "too few file descriptors are left for its counters",
               "raise `ulimit -n`, or LimitNOFILE in the unit"};
}

void Collector::open_session(const SessionKey& key, std::uint64_t identity) {
  ++generation_;
  const std::string& cgroup = key.first;
  const Collection& collection = collections_.all[key.second];
  const Error too_many{ErrorKind::limit, format("it would pass the limit of {} series", max_series_),
                       "raise max_series, or choose a coarser `per`"};
  CgroupSession session{.identity = identity};
  std::size_t added = 0;
  const auto admit = [&](const Export& exported, std::size_t series) {
    // Two selections' globs may match one cgroup.
    if (!cgroup.empty() && is_exported(cgroup, exported)) return false;
    const bool fits = series_ + added + series * kSeriesEach <= max_series_;
    if (fits) added += series * kSeriesEach;
    if (!fits) session.problems.push_back(Problem::of(exported, too_many));
    return fits;
  };
  Result<SeriesSet> set = SeriesSet::open(*world_.kernel, collection, cgroup, admit);
  if (const std::optional<Error> lack = lack_of_descriptors(set)) set = fail(*lack);
  // A job that ended while its counters were being opened is no problem to report.
  if (!cgroup.empty() && !is_folder(cgroup_mount_ + cgroup)) return;
  session.since = world_.now();
  if (!set) {
    for (const Export& exported : collection.exports)
      session.problems.push_back(Problem::of(exported, set.error()));
  } else if (cgroup.empty() || session.problems.empty()) {
    series_ += added;
    spare_descriptors_ -= set->descriptors();
    for (Series& series : set->series()) {
      if (const auto kept = kept_totals_.extract(key_of(*set, series)))
        std::tie(series.count, series.value) = kept.mapped();
    }
    session.set = std::move(*set);
  }
  sessions_.insert_or_assign(key, std::move(session));
}

void Collector::follow_cgroups() {
  std::map<SessionKey, std::uint64_t> found;
  for (std::size_t collection = 0; collection < collections_.all.size(); ++collection) {
    for (const auto& [cgroup, identity] : find_cgroups(cgroup_mount_, collections_.all[collection].cgroups)) {
      found[{cgroup, collection}] = identity;
    }
  }
  std::size_t room = 0;  // Each cgroup that leaves gives one that was skipped another try.
  generation_ += std::erase_if(sessions_, [&](const auto& entry) {
    // A listing that failed is no sign that a cgroup has gone, so its own folder is asked.
    const std::string& cgroup = entry.first.first;
    const auto listed = found.find(entry.first);
    const std::optional<std::uint64_t> identity =
        listed != found.end() ? listed->second : tasks::folder_inode(cgroup_mount_ + cgroup);
    if (cgroup.empty() || identity == entry.second.identity) return false;
    if (entry.second.set) {
      series_ -= entry.second.set->series().size() * kSeriesEach;
      spare_descriptors_ += entry.second.set->descriptors();
      ++room;
    }
    return true;
  });
  for (const auto& [key, identity] : found) {
    const auto known = sessions_.find(key);
    const bool retry = known != sessions_.end() && !known->second.set && room > 0;
    if (retry) --room;
    if (retry || known == sessions_.end()) open_session(key, identity);
  }
}

void Collector::maintain() {
  if (released_) return;
  const bool lost = std::ranges::any_of(series_sets(), &SeriesSet::has_lost_counters);
  const bool stale = hotplug_stamp(platform_->machine()) != stamp_ ||
                     (lost && world_.now() - opened_at_ >= kPauseBeforeRetry);
  // A machine that is caught in mid-change may be unreadable; the next call tries again.
  if (stale && rebuild(source_)) {
    ++reopenings_;
  } else {
    follow_cgroups();
  }
}

void Collector::read_session(CgroupSession& session, bool last) const {
  const Clock::time_point now = world_.now();
  const std::chrono::duration<double> interval = now - session.since;
  const double share = session.missed.count() > 0 ? 1 - session.missed / interval : 1;
  if (!session.set || !session.set->read(share, !last && interval - session.missed < kLongestWaitForATurn))
    return;
  session.since = now;
  session.missed = {};
}

void Collector::read() {
  scraped_at_ = world_.now();
  if (released_) {
    closed_since_ = scraped_at_;
    return;
  }
  for (auto& [key, session] : sessions_) read_session(session, false);
  // After the reads, so that a new cgroup's first interval is more than an instant.
  follow_cgroups();
}

std::vector<const SeriesSet*> Collector::series_sets() const {
  std::vector<const SeriesSet*> series_sets;
  for (const auto& [key, session] : sessions_) {
    if (session.set) series_sets.push_back(&*session.set);
  }
  return series_sets;
}

std::vector<Problem> Collector::problems() const {
  std::vector<Problem> problems;
  std::set<std::pair<Kind, std::string_view>> seen;
  const auto add = [&](std::span<const Problem> some) {
    for (const Problem& problem : some) {
      if (seen.emplace(problem.kind, problem.name).second) problems.push_back(problem);
    }
  };
  add(collections_.problems);
  for (const auto& [key, session] : sessions_) {
    add(session.problems);
    if (session.set) add(session.set->problems());
  }
  return problems;
}

std::vector<Error> Collector::notes() const {
  std::vector<Error> notes;
  for (const SeriesSet* set : series_sets()) std::ranges::move(set->notes(), std::back_inserter(notes));
  return notes;
}

std::size_t Collector::skipped_cgroups() const {
  return static_cast<std::size_t>(std::ranges::count_if(
      sessions_, [](const auto& entry) { return !entry.first.first.empty() && !entry.second.set; }));
}

}  // namespace pmukit::monitor
