// From what each thread counted in each region to one row for each region, with its threads and their spread.
// The library's report and `stat` both get their regions here.
//
// A worker of a parallel section doesn't enter the regions around that section. Only the leader does:
//
//   leader:  solve { kernel }        worker:  kernel
//
// So a worker notes where the leader is whenever it enters an outermost region. If the leader has a region of
// that name there too, the two are one row, solve/kernel.
#pragma once

#include <span>

#include "count/aggregator.hpp"
#include "count/findings.hpp"
#include "count/regions/names.hpp"

namespace pmukit::count {

/// The finished calls of one region, added up.
struct RegionTotals {
  RegionIndex region{};     // As the thread itself saw it.
  RegionIndex leader_in{};  // Where the leader was when the thread entered the outermost region around it.
  std::uint64_t calls = 0;
  std::uint32_t threads = 0;  // That finished any.
  Times times;
  std::optional<Totals> counts;  // None until a call has finished.

  /// Adds the calls of other threads, or with `same_thread`, more of this one's.
  void add(const RegionTotals& more, bool same_thread);
};

struct ThreadIdentity {
  int rank = -1;  // Under MPI.
  int process = -1;
  int thread = -1;  // -1 for many threads together, which aren't listed.
  std::string comm;
};

struct ThreadTotals {
  ThreadIdentity who;
  std::vector<RegionTotals> regions;
};

/// Replaces each `leader_in` with the region that the thread's work belongs inside, and adds up the totals
/// that are then alike.
void follow_leader(const RegionNames& names, ThreadTotals& thread);

/// Adds what became of a member on one more thread. Says whether that told anything new.
bool add_outcome(Outcome& all, const Outcome& own);

struct RegionValues {
  std::uint64_t calls = 0;
  std::uint32_t threads = 0;
  double seconds = 0;
  std::vector<Value> values;  // One for each output.
};

struct RegionSummary {
  struct OnThread {
    ThreadIdentity who;
    RegionValues own;
  };

  std::string name;
  std::string path;       // "solve/kernel"
  std::size_t depth = 0;  // 0 for an outermost region.
  RegionValues all;
  std::vector<OnThread> per_thread;  // By rank, process and thread.

  /// Like the spread of each of the values, it is none unless there are several threads, and all are listed.
  std::optional<Spread> spread_of_seconds;
};

/// Each region comes before those inside it, and siblings in order of first use.
[[nodiscard]] std::vector<RegionSummary> summarize(const Resolved& resolved, const Findings& findings,
                                                   std::span<const OutputIndex> outputs, RegionNames names,
                                                   std::vector<ThreadTotals> threads);

}  // namespace pmukit::count
