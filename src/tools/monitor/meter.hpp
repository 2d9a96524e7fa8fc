// One collection's session, and the way from its readings to each series' value.
#pragma once

#include <map>
#include <memory>

#include "count/bpf_backend.hpp"
#include "count/session.hpp"
#include "tools/monitor/collection.hpp"

namespace pmukit::monitor {

/// It keeps no counts between intervals, so with BPF one meter serves every cgroup of its collection.
class Meter {
 public:
  /// What one series is made from.
  struct Feed {
    const Export* exported = nullptr;
    Aggregate where;           // A CPU's names its socket too.
    const Pmu* box = nullptr;  // Set for Per::box.
    count::ViewIndex view{};
    std::size_t value = 0;  // An index into the view's Results::values.
    /// The readings whose plain sum is its count while nothing needs scaling. Empty if it is no such sum.
    std::vector<std::uint32_t> readings;
  };

  struct Interval {
    bool waiting = false;  // Some counter hasn't had its turn.
    bool lost = false;     // Some counter has died.
    /// For a cgroup, how long its tasks ran, over all CPUs.
    std::chrono::nanoseconds cpu_time{};
  };

  /// One feed's part of an interval.
  struct Part {
    std::optional<double> value;
    std::uint64_t count = 0;
    double coverage = 1;
  };

  /// Opens descriptors, stopped. `cgroup` is empty for the whole system.
  static Result<std::shared_ptr<Meter>> open(kernel::Kernel& kernel,
                                             std::shared_ptr<const Collection> collection,
                                             const std::string& cgroup);
  /// Reads any cgroup of `counters`, which must outlive the result.
  static Result<std::shared_ptr<Meter>> of_slots(kernel::Kernel& kernel,
                                                 std::shared_ptr<const Collection> collection,
                                                 const count::CgroupCounters& counters);

  Meter(kernel::Kernel& kernel, std::shared_ptr<const Collection> collection)
      : collection_(std::move(collection)), session_(kernel, collection_->resolved) {}

  void start() { session_.start(); }
  /// For counters that had counted nothing at that time on Kernel::now's clock.
  [[nodiscard]] count::Snapshot blank_snapshot(std::uint64_t time) const {
    return session_.blank_snapshot(time);
  }

  /// Reads the counters. What follows is about the time from `earlier` until now.
  Interval measure(const count::Snapshot& earlier, bpf::Slot slot);
  Part part_of(const Feed& feed);
  [[nodiscard]] const count::Snapshot& latest() const { return latest_; }

  [[nodiscard]] const std::shared_ptr<const Collection>& collection() const { return collection_; }
  /// In the order of the collection's exports.
  [[nodiscard]] std::span<const Feed> feeds() const { return feeds_; }
  /// Events that the kernel refused, on some CPUs or on all.
  [[nodiscard]] std::span<const Problem> problems() const { return problems_; }
  [[nodiscard]] std::vector<Error> notes() const { return session_.notes(); }
  /// Those that it holds itself.
  [[nodiscard]] std::size_t descriptors() const { return slots_ != nullptr ? 0 : session_.layout().readings; }

 private:
  /// The exports that have one aggregation.
  struct View {
    std::vector<count::OutputIndex> outputs;
    count::ViewIndex index{};
    std::size_t next_column = 0;
  };
  using ReadingsOfMembers = IndexedVector<count::MemberIndex, std::vector<std::uint32_t>>;

  Result<void> add_feeds();
  void add_feeds(const Export& exported, View& view, const ReadingsOfMembers& readings);
  [[nodiscard]] std::vector<std::uint32_t> addends(const count::Input& input, count::ViewIndex view,
                                                   const count::Totals& aggregate,
                                                   const ReadingsOfMembers& readings) const;

  std::shared_ptr<const Collection> collection_;
  count::Session session_;
  count::BpfSlotBackend* slots_ = nullptr;  // The session's back end, if it is one.
  std::vector<Feed> feeds_;
  std::vector<Problem> problems_;

  count::Snapshot latest_;
  count::Snapshot change_;
  bool is_exact_ = false;  // Every counter ran for the whole interval.
  bool is_loaded_ = false;
  IndexedVector<count::ViewIndex, const Results*> results_;
};

/// The collection's CPUs that are online. Empty for all.
Result<CpuList> online_cpus(const Collection& collection);

}  // namespace pmukit::monitor
