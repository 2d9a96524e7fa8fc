#include "count/tally.hpp"

#include <algorithm>
#include <set>

#include "base/format.hpp"

namespace pmukit::count {

Result<Tally> Tally::make(const Machine& machine, const plan::Plan& plan, const CounterSet& set, Per per) {
  Tally tally;
  tally.per_ = per;
  if (per != Per::all && per != Per::cpu && per != Per::thread) {
    tally.topology_ = PMUKIT_TRY(Result<Topology>(machine.topology()));
  }
  std::set<Bucket> buckets;
  for (const Site& site : set.sites().all) buckets.insert(tally.bucket_of(site));
  if (buckets.empty()) buckets.emplace();
  tally.buckets_.assign(buckets.begin(), buckets.end());

  tally.first_slot_ = {0};
  for (const plan::Group& group : plan.groups) {
    tally.first_slot_.push_back(tally.first_slot_.back() + group.members.size());
  }
  for (std::size_t event = 0; event < plan.events.size(); ++event) {
    const std::size_t item = plan.events[event].item;
    tally.places_.resize(std::max(tally.places_.size(), item + 1));
    tally.places_[item].push_back(plan.places[event]);
  }
  tally.outcomes_.resize(tally.first_slot_.back());
  tally.sums_.resize(tally.buckets_.size() * tally.outcomes_.size());
  tally.follow(set);
  return tally;
}

Bucket Tally::bucket_of(const Site& site) const {
  Bucket bucket{.cgroup = site.cgroup};
  const CpuPlace* found = topology_.place(site.cpu);
  const CpuPlace place = found != nullptr ? *found : CpuPlace{};
  if (per_ == Per::thread) bucket.thread = site.thread;
  if (per_ == Per::cpu) bucket.cpu = site.cpu;
  if (per_ == Per::node) bucket.node = place.node;
  if (per_ == Per::core) bucket.core = place.core;
  if (per_ == Per::core || per_ == Per::die) bucket.die = place.die;
  if (per_ == Per::core || per_ == Per::die || per_ == Per::socket) bucket.socket = place.package;
  return bucket;
}

void Tally::follow(const CounterSet& set) {
  std::set<std::pair<std::uint32_t, int>> cpus;
  bucket_of_site_.clear();
  cpus_.assign(buckets_.size(), 0);
  for (const Site& site : set.sites().all) {
    const Bucket bucket = bucket_of(site);
    const auto found = std::lower_bound(buckets_.begin(), buckets_.end(), bucket);
    const bool known = found != buckets_.end() && *found == bucket;
    bucket_of_site_.push_back(known ? static_cast<std::uint32_t>(found - buckets_.begin()) : kNoBucket);
    if (known && site.cpu >= 0 && cpus.emplace(bucket_of_site_.back(), site.cpu).second) {
      ++cpus_[bucket_of_site_.back()];
    }
  }
  live_slots_.clear();
  for (std::uint32_t group = 0; group + 1 < first_slot_.size(); ++group) {
    for (std::uint32_t member = 0; member < first_slot_[group + 1] - first_slot_[group]; ++member) {
      if (!set.outcome({group, member}).tried) continue;
      outcomes_[slot({group, member})] = set.outcome({group, member});
      live_slots_.push_back(slot({group, member}));
    }
  }
}

void Tally::update(const CounterSet& set, std::span<const Reading> change, const NoiseMeter* noise) {
  for (std::size_t bucket = 0; bucket < buckets_.size(); ++bucket) {
    for (const std::size_t live : live_slots_) at(bucket, live) = {};
  }
  const std::span<const Cell> cells = set.cells();
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const std::uint32_t bucket = bucket_of_site_[cells[i].site];
    if (bucket == kNoBucket) continue;
    at(bucket, slot(cells[i].place)).add(change[i], noise != nullptr ? noise->of(i) : std::nullopt);
  }
  for (const Cell& gap : set.gaps()) {
    const std::uint32_t bucket = bucket_of_site_[gap.site];
    if (bucket != kNoBucket) at(bucket, slot(gap.place)).add_unsupported();
  }
}

Sum Tally::sum(std::size_t bucket, std::span<const plan::Place> places) const {
  Sum all;
  for (const plan::Place place : places) all += sums_[bucket * outcomes_.size() + slot(place)];
  return all;
}

Sum Tally::total(std::span<const plan::Place> places) const {
  Sum all;
  for (std::size_t bucket = 0; bucket < buckets_.size(); ++bucket) all += sum(bucket, places);
  return all;
}

std::string Tally::reason(const Sum& sum, std::span<const plan::Place> places) const {
  const Count count = sum.count();
  if (count.status == Status::exact) return {};
  for (const plan::Place place : places) {
    const std::optional<Error>& failure = outcome(place).failure;
    if (!failure || sum.unsupported() == 0) continue;
    const std::string why = Error{.cause = failure->cause, .remedy = failure->remedy}.message();
    return count.value ? "part of it is missing: " + why : why;
  }
  if (sum.empty()) return "nothing in the scope can count it";
  if (sum.lost() != 0) {
    return format("{} stopped: a pinned group lost its place, or a CPU went offline",
                  count.value ? "some of its counters" : "its counter");
  }
  if (count.value) return format("multiplexed: scaled from {:.1f}% of the time", 100 * count.coverage);
  return "it never got a counter: the run was too short for its turn, or others hold the PMU";
}

}  // namespace pmukit::count
