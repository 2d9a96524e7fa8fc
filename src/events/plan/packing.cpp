#include "events/plan/packing.hpp"

#include <algorithm>
#include <iterator>
#include <limits>
#include <numeric>

namespace pmukit::plan {
namespace {

/// A set is offered only to this many of the newest groups, so that time stays linear in huge requests.
constexpr std::size_t kOpenGroups = 96;
constexpr std::size_t kRepackingSteps = 24'000;
constexpr std::size_t kMostRepackings = 12;
constexpr std::size_t kSearchSteps = 3'000;
constexpr std::size_t kMostSearchedSets = 64;

class Packer {
 public:
  Packer(const std::vector<EventSet>& sets, const std::function<bool(const EventSet&)>& fits,
         std::size_t floor)
      : sets_(sets), fits_(fits), floor_(floor) {}

  std::vector<EventSet> run() && {
    repack();
    if (sets_.size() <= kMostSearchedSets) {
      steps_ = 0;
      step_limit_ = sets_.size() <= kExhaustiveSets ? std::numeric_limits<std::size_t>::max() : kSearchSteps;
      search(0);
    }
    return std::move(best_);
  }

 private:
  struct Bin {
    EventSet events;
    std::vector<std::size_t> sets;
  };

  void unite(const EventSet& a, const EventSet& b, EventSet& out) {
    ++steps_;
    out.clear();
    std::ranges::set_union(a, b, std::back_inserter(out));
  }

  /// Puts each set where it adds the fewest events.
  std::vector<Bin> best_fit(const std::vector<std::size_t>& order) {
    std::vector<Bin> bins;
    EventSet candidate;
    EventSet chosen;
    for (const std::size_t index : order) {
      const EventSet& set = sets_[index];
      std::size_t target = bins.size();
      std::size_t fewest_added = set.size() + 1;
      chosen = set;
      for (std::size_t at = bins.size() - std::min(bins.size(), kOpenGroups);
           at < bins.size() && fewest_added > 0; ++at) {
        unite(bins[at].events, set, candidate);
        const std::size_t added = candidate.size() - bins[at].events.size();
        if (added >= fewest_added || (added > 0 && !fits_(candidate))) continue;
        target = at;
        fewest_added = added;
        chosen.swap(candidate);
      }
      if (target == bins.size()) bins.emplace_back();
      bins[target].events = chosen;
      bins[target].sets.push_back(index);
    }
    return bins;
  }

  /// Iterated greedy: packing again, bin by bin in another order, needs no more bins and often fewer.
  void repack() {
    std::vector<std::size_t> order(sets_.size());
    std::iota(order.begin(), order.end(), 0);
    for (std::size_t round = 0; round < kMostRepackings; ++round) {
      std::vector<Bin> bins = best_fit(order);
      if (round == 0 || bins.size() < best_.size()) {
        best_.clear();
        for (const Bin& bin : bins) best_.push_back(bin.events);
      }
      if (best_.size() <= floor_ || steps_ >= kRepackingSteps) return;
      std::ranges::reverse(bins);
      if (round % 2 == 1)
        std::ranges::stable_sort(bins, {}, [](const Bin& bin) { return bin.events.size(); });
      order.clear();
      for (const Bin& bin : bins) order.insert(order.end(), bin.sets.begin(), bin.sets.end());
    }
  }

  /// Branch and bound: tries every place for each set from `index` on.
  void search(std::size_t index) {
    if (groups_.size() >= best_.size() || best_.size() <= floor_ || steps_ >= step_limit_) return;
    if (index == sets_.size()) {
      best_ = groups_;
      return;
    }
    const EventSet& set = sets_[index];
    if (std::ranges::any_of(groups_,
                            [&](const EventSet& group) { return std::ranges::includes(group, set); })) {
      search(index + 1);
      return;
    }
    EventSet other;
    // NOLINTNEXTLINE(modernize-loop-convert): the recursion grows the vector, which may move it.
    for (std::size_t at = 0, count = groups_.size(); at < count; ++at) {
      unite(groups_[at], set, other);
      if (!fits_(other)) continue;
      groups_[at].swap(other);
      search(index + 1);
      groups_[at].swap(other);
    }
    groups_.push_back(set);
    search(index + 1);
    groups_.pop_back();
  }

  const std::vector<EventSet>& sets_;
  const std::function<bool(const EventSet&)>& fits_;
  std::size_t floor_;
  std::size_t steps_ = 0;
  std::size_t step_limit_ = 0;
  std::vector<EventSet> groups_;
  std::vector<EventSet> best_;
};

}  // namespace

std::vector<EventSet> pack(const std::vector<EventSet>& sets,
                           const std::function<bool(const EventSet&)>& fits, std::size_t floor) {
  return Packer(sets, fits, floor).run();
}

}  // namespace pmukit::plan
