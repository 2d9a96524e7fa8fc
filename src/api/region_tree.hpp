// The state behind Regions: a tree of regions that all threads share, and each thread's own totals.
#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <optional>

#include "api/own_query.hpp"

namespace pmukit::api {

/// One region on one thread. That thread adds to it without a lock, and any thread may take a copy.
class RegionCounts {
 public:
  RegionCounts(std::size_t of_region, RegionCounts* inside, std::size_t readings)
      : region(of_region), parent(inside), entry(readings), words_(readings * kWordsPerReading) {}

  /// Adds one call, from `entry` to `exit`.
  void add_call(const std::optional<count::Session>& session, const count::Snapshot& exit) noexcept;
  /// Fills `total`, and returns the number of calls in it.
  std::uint64_t copy_to(count::Snapshot& total) const;

  const std::size_t region;  // An index into the tree's nodes.
  RegionCounts* const parent;
  std::map<std::string_view, RegionCounts*> children;  // The names are the tree's.
  count::Snapshot entry;

 private:
  static constexpr std::size_t kWordsPerReading = 4;
  [[nodiscard]] count::Reading reading(std::size_t i) const noexcept;

  std::atomic<std::uint64_t> sequence_ = 0;  // Twice the calls; odd while one is being added.
  std::vector<std::atomic<std::uint64_t>> words_;
};

/// What one thread has of one tree.
struct ThreadRegions {
  /// With no session, the one reading is the clock's.
  void read(count::Snapshot& out) {
    if (session) return session->read(out.data());
    out.front() = {.value = kernel::live().now()};
  }

  std::optional<count::Session> session;  // None if it could not be opened.
  std::deque<RegionCounts> regions;  // The first stands for "in no region". It grows under the tree's lock.
  RegionCounts* current = nullptr;
  std::size_t uncounted_depth = 0;  // Regions entered past a limit, and not yet left.
  count::Snapshot now;
};

class RegionTree {
 public:
  RegionTree(kernel::Kernel& kernel, OwnQuery query, count::ForkWitness witness);

  [[nodiscard]] bool forked() const { return witness_.forked(); }
  [[nodiscard]] bool closed() const { return closed_; }

  /// Opens the calling thread's counters. The result lasts until `retire` or `close`.
  ThreadRegions& join();
  /// The counts of a region inside the thread's current one; null past a limit.
  RegionCounts* open_region(ThreadRegions& thread, std::string_view name);
  /// Keeps a thread's totals, and closes its counters.
  void retire(ThreadRegions* thread);
  void close();

  [[nodiscard]] RegionsReport report();

 private:
  struct Totals {
    std::uint64_t calls = 0;
    std::size_t threads = 0;
    Times times;
    std::optional<count::Totals> counts;
  };
  struct Node {
    std::string name;
    std::size_t depth = 0;  // 0 for the root.
    std::vector<std::size_t> children;
    std::map<std::string_view, std::size_t> by_name;
  };

  void add_thread(ThreadRegions& thread, std::vector<Totals>& totals) const;
  void take_findings(const Result<count::Session>& session);
  [[nodiscard]] Report report_of(const Totals& total) const;
  void list_inside(const Node& node, const std::string& prefix, std::vector<Totals>& totals,
                   RegionsReport& out) const;

  kernel::Kernel& kernel_;
  const OwnQuery query_;
  const count::ForkWitness witness_;
  std::atomic<bool> closed_ = false;

  std::mutex mutex_;  // For all below.
  std::deque<Node> nodes_;
  std::map<const ThreadRegions*, std::unique_ptr<ThreadRegions>> threads_;
  std::vector<Totals> retired_;  // For each node.
  count::Findings findings_;     // Of all threads.
  std::vector<std::string> notes_;
  bool overflowed_ = false;
};

}  // namespace pmukit::api
