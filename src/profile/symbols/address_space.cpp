#include "profile/symbols/address_space.hpp"

namespace pmukit::profile {

void AddressSpace::index() {
  bounds_.clear();
  for (const Region& region : regions_) bounds_.insert(bounds_.end(), {region.start, region.end});
  std::sort(bounds_.begin(), bounds_.end());
  bounds_.erase(std::unique(bounds_.begin(), bounds_.end()), bounds_.end());
  tree_.resize(2 * bounds_.size());
  const auto leaf = [&](std::uint64_t bound) {
    const auto at = std::lower_bound(bounds_.begin(), bounds_.end(), bound);
    return bounds_.size() + static_cast<std::size_t>(at - bounds_.begin());
  };
  for (std::uint32_t id = 0; id < regions_.size(); ++id) {
    for (auto low = leaf(regions_[id].start), high = leaf(regions_[id].end); low < high;
         low /= 2, high /= 2) {
      if (low % 2 != 0) tree_[low++].push_back(id);
      if (high % 2 != 0) tree_[--high].push_back(id);
    }
  }
}

const Region* AddressSpace::find_own(std::uint64_t address, std::uint64_t time, Interval& valid) {
  if (tree_.empty()) index();
  const auto above = std::upper_bound(bounds_.begin(), bounds_.end(), address);
  if (above == bounds_.begin()) return nullptr;
  const Region* newest = nullptr;
  for (auto node = bounds_.size() + static_cast<std::size_t>(above - bounds_.begin()) - 1; node > 0;
       node /= 2) {
    const auto& ids = tree_[node];
    const auto later = std::partition_point(ids.begin(), ids.end(),
                                            [&](std::uint32_t id) { return regions_[id].since <= time; });
    if (later != ids.end()) valid.cut_at(regions_[*later].since, time);
    if (later == ids.begin()) continue;
    const Region* region = &regions_[later[-1]];
    if (newest == nullptr || region > newest) newest = region;
  }
  if (newest != nullptr) valid.cut_at(newest->since, time);
  return newest;
}

const Region* AddressSpace::find(std::uint64_t address, std::uint64_t time, Interval& valid) {
  const Region* region = find_own(address, time, valid);
  Interval unused;  // What was inherited never changes.
  for (AddressSpace* heir = this; region == nullptr && heir->parent_ != nullptr; heir = heir->parent_) {
    region = heir->parent_->find_own(address, heir->forked_, unused);
  }
  return region;
}

const Region* AddressSpace::find_below(std::uint64_t address, std::uint64_t time) {
  for (Interval unused; address != UINT64_MAX;) {
    if (const Region* region = find(address, time, unused)) return region;
    std::uint64_t bound = 0;
    for (const AddressSpace* space = this; space != nullptr; space = space->parent_) {
      const auto above = std::upper_bound(space->bounds_.begin(), space->bounds_.end(), address);
      if (above != space->bounds_.begin()) bound = std::max(bound, above[-1]);
    }
    address = bound - 1;
  }
  return nullptr;
}

}  // namespace pmukit::profile
