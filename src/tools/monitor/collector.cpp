#include "tools/monitor/collector.hpp"

#include <sys/resource.h>

#include <algorithm>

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
  auto collections = std::make_shared<const Collections>(PMUKIT_TRY(resolve_config(platform, config)));
  close_all();
  collections_ = std::move(collections);
  platform_ = std::move(platform);
  stamp_ = std::move(stamp);
  config_ = {.max_series = config.max_series, .bpf_counters = config.bpf_counters, .linger = config.linger};
  if (!released_) open_all();
  if (const Result<Model>& model = platform_->model()) {
    for (const catalog::Catalog::Pointer& catalog : model->catalogs()) catalog->drop_pages();
  }
  return {};
}

void Collector::set_released(bool released) {
  if (released == std::exchange(released_, released)) return;
  if (released) return close_all();
  if (hotplug_stamp(platform_->machine()) == stamp_ || !rebuild(source_)) open_all();
}

void Collector::open_all() {
  ++generation_;
  is_open_ = true;
  opened_at_ = world_.now();
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  spare_descriptors_ =
      limit.rlim_cur - std::min(limit.rlim_cur, tasks::open_descriptors() + kReservedDescriptors);
  for (std::size_t collection = 0; collection < collections_->all.size(); ++collection) {
    if (collections_->all[collection].cgroups.empty()) open_system(collection);
  }
  const std::set<std::string> counted_before = final_totals_.cgroups();
  const std::set<std::vector<std::string>> followed_before = std::exchange(followed_globs_, {});
  for (std::size_t collection = 0; collection < collections_->all.size(); ++collection) {
    const std::vector<std::string>& globs = collections_->all[collection].cgroups;
    if (globs.empty()) continue;
    followed_globs_.insert(globs);
    CgroupFeed& feed =
        feeds_.try_emplace(collection, *world_.kernel, collection_at(collection), config_).first->second;
    cgroup_notices_.push_back(feed.descriptor());
    spare_descriptors_ -= std::min(spare_descriptors_, feed.descriptors());
    for (const count::CgroupChange& made : feed.take_changes()) {
      // One that was made while the counters were closed has a start that they didn't see.
      open_cgroup(collection, made,
                  followed_before.contains(globs) && !counted_before.contains(name_of(made)));
    }
  }
  drop_final_totals();
  for (auto& [key, session] : sessions_) {
    if (!closed_since_) break;
    session.missed = session.since - *closed_since_;
    session.since = std::min(scraped_at_, *closed_since_);
  }
}

void Collector::close_all() {
  ++generation_;
  if (!is_open_) return;
  follow_cgroups();
  is_open_ = false;
  for (auto& [collection, feed] : feeds_) feed.refresh();
  closed_since_ = world_.now();
  for (auto& [key, session] : sessions_) close_session(session);
  sessions_.clear();
  skipped_.clear();
  feeds_.clear();
  cgroup_notices_.clear();
}

void Collector::close_session(CgroupSession& session) {
  if (!session.set) return;
  SeriesSet& set = *session.set;
  read_session(session, world_.now(), true);
  series_ -= kSeriesEach * set.series().size();
  spare_descriptors_ += set.meter()->descriptors();
  set.close();
  if (!set.cgroup().empty()) return final_totals_.add(std::move(set), session.due);
  // An offline CPU's totals wait here for its return.
  for (const Series& series : set.series()) {
    if (series.exported->total) kept_totals_[series.key()] = {series.count, series.value};
  }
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

void Collector::admit(const SessionKey& key, CgroupSession& session, Result<CgroupFeed::Started> started) {
  const std::string& cgroup = key.first;
  session.since = world_.now();
  session.due = final_totals_.next_scrape();
  if (started && started->meter->descriptors() > spare_descriptors_) {
    started = fail(ErrorKind::limit, "too few file descriptors are left for its counters",
                   "raise `ulimit -n`, or LimitNOFILE in the unit");
  }
  if (!started) {
    for (const Export& exported : collections_->all[key.second].exports)
      session.problems.push_back(Problem::of(exported, started.error()));
    return;
  }
  std::size_t added = 0;
  SeriesSet set(started->meter, cgroup, started->origin, [&](const Export& exported, std::size_t series) {
    // Two selections' globs may match one cgroup.
    if (!cgroup.empty() && is_exported(cgroup, exported)) return false;
    if (series_ + added + series * kSeriesEach <= config_.max_series) {
      added += series * kSeriesEach;
      return true;
    }
    session.problems.push_back(Problem::of(
        exported, {ErrorKind::limit, format("it would pass the limit of {} series", config_.max_series),
                   "raise max_series, or choose a coarser `per`"}));
    return false;
  });
  if (!cgroup.empty() && !session.problems.empty()) return;
  series_ += added;
  spare_descriptors_ -= started->meter->descriptors();
  session.set = std::move(set);
}

void Collector::open_system(std::size_t collection) {
  const SessionKey key{{}, collection};
  const auto start = [&]() -> Result<CgroupFeed::Started> {
    std::shared_ptr<Meter> meter = PMUKIT_TRY(Meter::open(*world_.kernel, collection_at(collection), {}));
    meter->start();
    return CgroupFeed::Started{std::move(meter), {world_.kernel->now()}};
  };
  CgroupSession& session = sessions_[key];
  admit(key, session, start());
  for (Series& series : session.set ? session.set->series() : std::span<Series>()) {
    if (const auto kept = kept_totals_.extract(series.key()))
      std::tie(series.count, series.value) = kept.mapped();
  }
}

void Collector::open_cgroup(std::size_t collection, const count::CgroupChange& made, bool is_new) {
  const SessionKey key{name_of(made), collection};
  CgroupFeed& feed = feeds_.at(collection);
  CgroupSession session{.made = made};
  admit(key, session, feed.start(made, is_new));
  if (session.set) {
    final_totals_.hand_over(*session.set);
  } else {
    feed.release(made.id);
    // A job that has ended by now is no problem to report.
    if (feed.has_gone(made)) return is_new ? miss_cgroup(collection, made) : void();
    skipped_.insert(key);
  }
  sessions_.insert_or_assign(key, std::move(session));
}

void Collector::miss_cgroup(std::size_t collection, const count::CgroupChange& change) {
  ++missed_cgroups_;
  const std::string cgroup = name_of(change);
  if (const auto successor = sessions_.find({cgroup, collection}); successor != sessions_.end()) {
    if (std::optional<SeriesSet>& set = successor->second.set) set->miss();
    return;
  }
  const Result<std::shared_ptr<Meter>> meter = feeds_.at(collection).stand_in();
  if (!meter) return;
  SeriesSet set(*meter, cgroup, {},
                [&](const Export& exported, std::size_t) { return !is_exported(cgroup, exported); });
  final_totals_.hand_over(set);
  set.miss();
  set.close();
  final_totals_.add(std::move(set), final_totals_.next_scrape());
}

void Collector::close_cgroup(std::size_t collection, const count::CgroupChange& removed) {
  auto closing = sessions_.extract({name_of(removed), collection});
  if (closing) close_session(closing.mapped());
  feeds_.at(collection).release(removed.id);
  if (!closing) return;
  missed_cgroups_ += skipped_.erase(closing.key());
  // At once, so that a successor of the same name starts from 0 if these totals have been exported.
  if (closing.mapped().due < final_totals_.next_scrape()) drop_final_totals();

  // Each cgroup that leaves gives one that was skipped another try.
  if (!closing.mapped().set || skipped_.empty()) return;
  const auto skipped = sessions_.extract(skipped_.extract(skipped_.begin()).value());
  count::CgroupChange made = skipped.mapped().made;
  made.counted_since.reset();
  open_cgroup(skipped.key().second, made, true);
}

void Collector::drop_final_totals() {
  if (final_totals_.drop_shown(world_.now(), config_.linger)) ++generation_;
  missed_cgroups_ += final_totals_.drop_beyond(config_.max_series - std::min(config_.max_series, series_));
}

bool Collector::follow_cgroups() {
  using Change = count::CgroupChange;
  bool changed = false;
  for (auto& [collection, feed] : feeds_) {
    const std::vector<Change> changes = feed.take_changes();
    for (const Change& change : changes) {
      if (change.kind == Change::Kind::made) open_cgroup(collection, change, true);
      if (change.kind == Change::Kind::removed) close_cgroup(collection, change);
      if (change.kind == Change::Kind::missed) miss_cgroup(collection, change);
    }
    const std::uint64_t lost = feed.take_lost_notices();
    missed_cgroups_ += lost;
    changed = changed || !changes.empty() || lost != 0;
  }
  if (!changed) return false;
  ++generation_;
  drop_final_totals();
  return true;
}

void Collector::maintain() {
  if (released_) return;
  const bool lost = std::ranges::any_of(series_sets(), &SeriesSet::has_lost_counters);
  const bool stale = hotplug_stamp(platform_->machine()) != stamp_ ||
                     (lost && world_.now() - opened_at_ >= kPauseBeforeRetry);
  // A machine that is caught in mid-change may be unreadable; the next call tries again.
  if (stale && rebuild(source_)) ++reopenings_;
  for (auto& [collection, feed] : feeds_) feed.retry();
  follow_cgroups();
  drop_final_totals();
}

void Collector::read_session(CgroupSession& session, Clock::time_point now, bool last) const {
  const std::chrono::duration<double> interval = now - session.since;
  const double share = session.missed.count() > 0 ? 1 - session.missed / interval : 1;
  if (!session.set || !session.set->read(share, !last && interval - session.missed < kLongestWaitForATurn))
    return;
  if (session.set->has_news()) session.due = final_totals_.next_scrape();
  session.since = now;
  session.missed = {};
}

void Collector::read(std::string_view scraper) {
  if (released_) {
    closed_since_ = scraped_at_ = world_.now();
    return;
  }
  follow_cgroups();
  drop_final_totals();
  for (auto& [collection, feed] : feeds_) feed.refresh();
  scraped_at_ = world_.now();
  for (auto& [key, session] : sessions_) read_session(session, scraped_at_, false);
  final_totals_.count_scrape(scraper, scraped_at_);
}

std::vector<const SeriesSet*> Collector::series_sets() const {
  std::vector<const SeriesSet*> series_sets;
  for (const auto& [key, session] : sessions_) {
    if (session.set) series_sets.push_back(&*session.set);
  }
  if (!released_) final_totals_.append_sets(series_sets);
  return series_sets;
}

std::vector<const Meter*> Collector::meters() const {
  std::vector<const Meter*> meters;
  std::set<const Meter*> seen;
  for (const auto& [key, session] : sessions_) {
    if (session.set && seen.insert(session.set->meter()).second) meters.push_back(session.set->meter());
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
  add(collections_->problems);
  for (const auto& [key, session] : sessions_) add(session.problems);
  for (const Meter* meter : meters()) add(meter->problems());
  return problems;
}

std::vector<Error> Collector::notes() const {
  std::vector<Error> notes;
  for (const Meter* meter : meters()) std::ranges::move(meter->notes(), std::back_inserter(notes));
  if (std::optional<Error> refusal = bpf_refusal()) {
    refusal->cause = "a job's first moments may be missed, since " + refusal->cause;
    notes.push_back(std::move(*refusal));
  }
  return notes;
}

std::optional<Error> Collector::bpf_refusal() const {
  for (const auto& [collection, feed] : feeds_) {
    if (feed.refusal()) return feed.refusal();
  }
  return std::nullopt;
}

}  // namespace pmukit::monitor
