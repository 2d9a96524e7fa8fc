// What was mapped where, at any time of a recording, so that samples can be taken in any order.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace pmukit::profile {

/// The times from `first` to `last`, both included.
struct Interval {
  std::uint64_t first = 0;
  std::uint64_t last = UINT64_MAX;

  [[nodiscard]] bool holds(std::uint64_t time) const { return time >= first && time <= last; }
  /// Leaves out the other side of a change, as seen from `now`.
  void cut_at(std::uint64_t change, std::uint64_t now) {
    if (change <= now) {
      first = std::max(first, change);
    } else {
      last = std::min(last, change - 1);
    }
  }
};

enum class ImageId : std::uint32_t { kernel };

struct Region {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t offset = 0;
  std::uint64_t since = 0;
  ImageId image{};
};

/// One process between two execs, or the kernel.
class AddressSpace {
 public:
  /// With a parent, it starts as a copy of what that had at `since`.
  explicit AddressSpace(std::uint32_t pid, AddressSpace* parent = nullptr, std::uint64_t since = 0)
      : pid_(pid), since_(since), parent_(parent), forked_(since) {
    // A long line of forks that map nothing would otherwise make each look-up as long.
    if (parent != nullptr && parent->regions_.empty()) {
      parent_ = parent->parent_;
      forked_ = parent->forked_;
    }
  }

  [[nodiscard]] std::uint32_t pid() const { return pid_; }
  /// The time of its fork or exec; 0 if that was before the recording.
  [[nodiscard]] std::uint64_t since() const { return since_; }
  /// Its own, without those that it inherited.
  [[nodiscard]] const std::vector<Region>& regions() const { return regions_; }

  /// In order of time. It covers whatever was there, and the next `find` indexes all regions again.
  void add(const Region& region) {
    regions_.push_back(region);
    tree_.clear();
  }

  /// Null if nothing was mapped. `valid` is narrowed to times that have the same answer.
  const Region* find(std::uint64_t address, std::uint64_t time, Interval& valid);
  /// The region at the address, or else the nearest below it.
  const Region* find_below(std::uint64_t address, std::uint64_t time);

 private:
  const Region* find_own(std::uint64_t address, std::uint64_t time, Interval& valid);
  void index();

  std::uint32_t pid_;
  std::uint64_t since_;
  AddressSpace* parent_;
  std::uint64_t forked_;
  std::vector<Region> regions_;
  std::vector<std::uint64_t> bounds_;  // Every start and end, ascending.
  /// A segment tree over the gaps between bounds. A node lists the regions that cover it, oldest first.
  std::vector<std::vector<std::uint32_t>> tree_;
};

}  // namespace pmukit::profile
