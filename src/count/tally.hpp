// Adds the cells of a counter set into the counts that users see: per event and per CPU, core, thread...
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "count/counter_set.hpp"
#include "count/noise.hpp"

namespace pmukit::count {

enum class Per : std::uint8_t { all, cpu, core, die, socket, node, thread };

/// One aggregate. What doesn't tell it from the others is -1. Cgroups are always kept apart.
struct Bucket {
  int cgroup = -1;  // An index into Scope::cgroups.
  int node = -1;
  int socket = -1;
  int die = -1;
  int core = -1;
  int cpu = -1;
  int thread = -1;

  auto operator<=>(const Bucket&) const = default;
};

class Tally {
 public:
  /// Fails only if `per` needs a topology that can't be read.
  static Result<Tally> make(const Machine& machine, const plan::Plan& plan, const CounterSet& set, Per per);

  /// Goes on with another set of the same plan and CPUs: the next run, or the next turn.
  void follow(const CounterSet& set);

  /// Replaces the sums of what the set counts with those of a CounterSet::difference. Doesn't allocate.
  void update(const CounterSet& set, std::span<const Reading> change, const NoiseMeter* noise = nullptr);

  [[nodiscard]] Per per() const { return per_; }
  /// Ascending.
  [[nodiscard]] std::span<const Bucket> buckets() const { return buckets_; }
  /// How many CPUs a bucket adds up.
  [[nodiscard]] std::uint32_t cpus_in(std::size_t bucket) const { return cpus_[bucket]; }

  /// The sum of some instances; `empty()` if none belongs in the bucket, as an uncore's on most CPUs.
  [[nodiscard]] Sum sum(std::size_t bucket, std::span<const plan::Place> places) const;
  /// The same over every bucket.
  [[nodiscard]] Sum total(std::span<const plan::Place> places) const;
  /// One Event::item, over all its boxes or core types. A copy in a second group is never added.
  [[nodiscard]] Count count(std::size_t bucket, std::uint32_t item) const {
    return sum(bucket, places_of(item)).count();
  }
  [[nodiscard]] std::span<const plan::Place> places_of(std::uint32_t item) const { return places_[item]; }

  /// As CounterSet::outcome, from the latest set that tried it.
  [[nodiscard]] const Outcome& outcome(plan::Place place) const { return outcomes_[slot(place)]; }
  /// Why `sum` of those places is not exact; empty if it is.
  [[nodiscard]] std::string reason(const Sum& sum, std::span<const plan::Place> places) const;

 private:
  [[nodiscard]] std::size_t slot(plan::Place place) const { return first_slot_[place.group] + place.member; }
  Sum& at(std::size_t bucket, std::size_t slot) { return sums_[bucket * outcomes_.size() + slot]; }
  [[nodiscard]] Bucket bucket_of(const Site& site) const;

  static constexpr std::uint32_t kNoBucket = UINT32_MAX;

  Per per_ = Per::all;
  Topology topology_;
  std::vector<Bucket> buckets_;
  std::vector<std::uint32_t> cpus_;
  std::vector<std::uint32_t> bucket_of_site_;
  std::vector<std::size_t> first_slot_;  // For each planned group, and one past the last.
  std::vector<std::vector<plan::Place>> places_;
  std::vector<std::size_t> live_slots_;  // Those that the latest set counts.
  std::vector<Outcome> outcomes_;        // For each slot.
  std::vector<Sum> sums_;                // For each bucket and slot.
};

}  // namespace pmukit::count
