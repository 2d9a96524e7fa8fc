// The state behind Regions: a tree of regions that all threads share, and each thread's own totals.
#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <optional>

#include "api/meter.hpp"

namespace pmukit::api {

/// One region on one thread. That thread adds to it without a lock, and any thread may take a copy.
class Account {
 public:
  Account(std::size_t of_region, Account* inside, std::size_t readings)
      : region(of_region), parent(inside), entry(readings), words_(readings * kWordsPerReading) {}

  /// Adds one call, from `entry` to `exit`.
  void add_call(const std::optional<Meter>& meter, const Readings& exit) noexcept;
  /// Fills `total`, and returns the number of calls in it.
  std::uint64_t copy_to(Readings& total) const;

  const std::size_t region;  // An index into the ledger's tree.
  Account* const parent;
  std::map<std::string_view, Account*> children;  // The names are the ledger's.
  Readings entry;

 private:
  static constexpr std::size_t kWordsPerReading = 4;
  [[nodiscard]] count::Reading reading(std::size_t i) const noexcept;

  std::atomic<std::uint64_t> sequence_ = 0;  // Twice the calls; odd while one is being added.
  std::vector<std::atomic<std::uint64_t>> words_;
};

/// What one thread has of one ledger.
struct Track {
  /// With no meter, the one reading is the clock's.
  void read(Readings& out) {
    if (meter) return meter->read(out.data());
    out.front() = clock_reading();
  }

  std::optional<Meter> meter;    // None if it could not be opened.
  std::string failure;           // Why not.
  std::deque<Account> accounts;  // The first stands for "in no region". It grows under the ledger's lock.
  Account* current = nullptr;
  std::size_t uncounted_depth = 0;  // Regions entered past a limit, and not yet left.
  Readings now;
};

class Ledger {
 public:
  Ledger(kernel::Kernel& kernel, std::shared_ptr<const Request> request, ForkWitness witness);

  [[nodiscard]] bool forked() const { return witness_.forked(); }
  [[nodiscard]] bool closed() const { return closed_; }

  /// Opens the calling thread's counters. The track lasts until `retire` or `close`.
  Track& join();
  /// The account of a region inside the track's current one; null past a limit.
  Account* open_account(Track& track, std::string_view name);
  /// Keeps a thread's totals, and closes its counters.
  void retire(Track* track);
  void close();

  [[nodiscard]] RegionsReport report();

 private:
  struct Totals {
    std::uint64_t calls = 0;
    std::size_t threads = 0;
    double seconds = 0;
    std::vector<ColumnTotal> columns;
  };
  struct Node {
    std::string name;
    std::size_t depth = 0;  // 0 for the root.
    std::vector<std::size_t> children;
    std::map<std::string_view, std::size_t> by_name;
  };

  void add_track(Track& track, std::vector<Totals>& totals) const;
  void note(std::string text);
  void list_inside(const Node& node, const std::string& prefix, std::vector<Totals>& totals,
                   RegionsReport& out) const;

  kernel::Kernel& kernel_;
  const std::shared_ptr<const Request> request_;
  const ForkWitness witness_;
  std::atomic<bool> closed_ = false;

  std::mutex mutex_;  // For all below.
  std::deque<Node> tree_;
  std::map<const Track*, std::unique_ptr<Track>> tracks_;
  std::vector<Totals> retired_;  // For each node.
  std::vector<std::string> notes_;
  bool overflowed_ = false;
};

}  // namespace pmukit::api
