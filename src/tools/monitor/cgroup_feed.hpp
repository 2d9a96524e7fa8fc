// One collection's cgroups as they come and go, and counters for each: BPF's where it loads, or descriptors.
#pragma once

#include "tools/monitor/series.hpp"

namespace pmukit::monitor {

class CgroupFeed {
 public:
  /// Counters that are running for one cgroup.
  struct Started {
    std::shared_ptr<Meter> meter;
    SeriesSet::Origin origin;
  };

  /// With BPF, this starts the counters, with room for as many cgroups as fit in `config.max_series`.
  CgroupFeed(kernel::Kernel& kernel, std::shared_ptr<const Collection> collection, const Config& config);

  /// Call `take_changes` when this is readable.
  [[nodiscard]] int descriptor() const { return tree_->descriptor(); }
  /// As CgroupTree's. A cgroup that is given as removed can be read one last time.
  std::vector<count::CgroupChange> take_changes();
  void retry() { tree_->retry(); }
  /// How many more cgroups may have come and gone with no notice at all.
  std::uint64_t take_lost_notices();

  /// For a cgroup that was made. Unless it `is_new`, what it did before now is of no interest.
  Result<Started> start(const count::CgroupChange& made, bool is_new);
  /// For one that was removed, or won't be exported.
  void release(count::CgroupId cgroup);
  [[nodiscard]] bool has_gone(const count::CgroupChange& made) const;
  /// A meter that has the series of a cgroup, for one that there is no reading of.
  Result<std::shared_ptr<Meter>> stand_in() const;

  /// Call it before reading the cgroups.
  void refresh();

  /// Why descriptors are used, unless they were asked for.
  [[nodiscard]] const std::optional<Error>& refusal() const { return refusal_; }
  /// Those that serve every cgroup.
  [[nodiscard]] std::size_t descriptors() const {
    return counters_ != nullptr ? counters_->descriptors() : 1;
  }

 private:
  Result<void> open_bpf(const CgroupGlobs& globs, std::size_t max_series);
  [[nodiscard]] std::string folder_of(const count::CgroupChange& change) const;

  kernel::Kernel* kernel_;
  std::shared_ptr<const Collection> collection_;
  std::unique_ptr<count::CgroupTree> tree_;
  count::CgroupCounters* counters_ = nullptr;  // The tree, with BPF.
  std::shared_ptr<Meter> meter_;               // Of those counters.
  std::optional<Error> refusal_;
  std::uint64_t lost_notices_ = 0;
  // When `take_changes` began last, and the time before that, on Kernel::now's clock.
  std::uint64_t looked_at_ = 0;
  std::uint64_t looked_before_ = 0;
};

/// A cgroup's name in series and as a target: "/a/b", or "/" for the root.
[[nodiscard]] inline std::string name_of(const count::CgroupChange& change) {
  return change.path.empty() ? "/" : change.path;
}

}  // namespace pmukit::monitor
