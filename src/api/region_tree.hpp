// The state behind Regions and the markers: a tree of names that all threads share, and each thread's own
// totals.
#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <optional>

#include "api/own_query.hpp"
#include "count/regions/marker_file.hpp"

namespace pmukit::api {

/// One region on one thread. That thread adds to it without a lock, and any thread may take a copy.
class RegionCounts {
 public:
  struct Place {
    count::RegionIndex region{};
    count::RegionIndex leader_in{};  // As in RegionTotals.
    std::string_view name;           // The tree's.
    RegionCounts* parent = nullptr;  // Null if this stands for "in no region".
  };

  RegionCounts(const Place& at, std::size_t readings)
      : place(at), entry(readings), words_(readings * kWordsPerReading) {}

  /// Adds one call, from `entry` to `exit`.
  void add_call(const std::optional<count::Session>& session, const count::Snapshot& exit) noexcept;
  /// Fills `total`, and returns the number of calls in it.
  std::uint64_t copy_to(count::Snapshot& total) const;

  const Place place;
  std::map<std::string_view, RegionCounts*> children;
  count::Snapshot entry;
  bool open = false;
  count::MarkerSlot slot;  // Where `stat` sees it.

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
  count::ThreadIdentity who;
  std::uint64_t serial = 0;  // In the marker file.
  bool leads = false;
  std::deque<RegionCounts> regions;                   // It grows under the tree's lock.
  std::map<count::RegionIndex, RegionCounts*> roots;  // "In no region", for each place of the leader.
  RegionCounts* current = nullptr;
  std::size_t uncounted_depth = 0;  // Regions entered past a limit, and not yet left.
  count::Snapshot now;
};

class RegionTree {
 public:
  /// `leader` is the thread whose regions stand around parallel sections. With `markers`, which must outlive
  /// the tree, counts go there and not to `report`.
  RegionTree(kernel::Kernel& kernel, OwnQuery query, count::ForkWitness witness, int leader,
             count::MarkerWriter* markers = nullptr);

  [[nodiscard]] bool forked() const { return witness_.forked(); }
  [[nodiscard]] bool closed() const { return closed_; }

  /// Opens the calling thread's counters. The result lasts until `retire` or `close`.
  ThreadRegions& join();
  void enter(ThreadRegions& thread, std::string_view name);
  /// Leaves the innermost open region; or with a name, the innermost that has it. Returns the name, which is
  /// none if there is no such region, and empty for one past a limit.
  std::optional<std::string_view> leave(ThreadRegions& thread, std::optional<std::string_view> name) noexcept;
  /// Keeps a thread's totals, and closes its counters.
  void retire(ThreadRegions* thread);
  void close();

  /// Adds a note to the report, once.
  void note(std::string text);
  [[nodiscard]] RegionsReport report();

 private:
  void follow_leader(ThreadRegions& thread);
  /// The counts of a region inside the thread's current one; null past a limit.
  RegionCounts* open_region(ThreadRegions& thread, std::string_view name);
  /// What `readings`, which are a region's total, come to. It lasts until the thread's next load.
  const count::Totals& load(ThreadRegions& thread, const count::Snapshot& readings,
                            Times& times) const noexcept;

  // These need the lock.
  void add_note(std::string text);
  void take_findings(const Result<count::Session>& session);
  [[nodiscard]] count::ThreadTotals totals_of(ThreadRegions& thread) const;
  void add_unlisted(count::ThreadTotals thread);

  kernel::Kernel& kernel_;
  const OwnQuery query_;
  const count::ForkWitness witness_;
  const int leader_;
  count::MarkerWriter* const markers_;
  count::Totals uncounted_;  // Of a thread that has no counters.
  std::atomic<bool> closed_ = false;
  // It has a cache line to itself, since the leader keeps writing it.
  struct alignas(64) {
    std::atomic<count::RegionIndex> region = count::kNoRegion;
  } leader_in_;

  std::mutex mutex_;  // For all below.
  count::RegionNames names_;
  std::map<const ThreadRegions*, std::unique_ptr<ThreadRegions>> threads_;
  std::vector<count::ThreadTotals> retired_;
  /// Of the threads that retired past the limit, by `leader_in` and region.
  std::map<std::pair<count::RegionIndex, count::RegionIndex>, count::RegionTotals> unlisted_;
  count::Findings findings_;  // Of all threads.
  std::vector<std::string> notes_;
};

}  // namespace pmukit::api
