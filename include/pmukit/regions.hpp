// Named, nested regions of code, counted on each thread and merged.
//
//   auto regions = pmukit::Regions::open("instructions,ipc").value();
//   { pmukit::Region region(regions, "parse"); parse(); }   // on any thread
//   std::cout << regions.report().text();
//
// Or only mark them, and let `pmukit stat` choose the events and show the counts:
//
//   { pmukit::Region region("parse"); parse(); }
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pmukit/export.h"
#include "pmukit/options.hpp"
#include "pmukit/report.hpp"
#include "pmukit/result.hpp"
#include "pmukit/results.hpp"

namespace pmukit {

namespace api {
struct Access;
class RegionTree;
}  // namespace api

/// One region, over one thread's finished calls.
struct ThreadReport {
  int thread = 0;  // The kernel's id.
  std::string comm;
  std::uint64_t calls = 0;
  double seconds = 0;
  Report report;
};

/// One region, over all its finished calls on every thread. It includes the regions inside it.
struct RegionReport {
  std::string name;
  std::string path;       // "parse/tokens"
  std::size_t depth = 0;  // 0 for an outermost region.
  std::uint64_t calls = 0;
  std::size_t threads = 0;
  double seconds = 0;  // Added over threads, so a metric that is a rate is per thread.
  Report report;
  std::vector<ThreadReport> per_thread;  // By id.

  // Over the threads. None unless there are several, and each is listed and has a value.
  std::optional<Spread> spread_of_seconds;
  std::vector<std::optional<Spread>> spreads;  // One for each measurement.

  /// Of a measurement, by name.
  [[nodiscard]] PMUKIT_EXPORT std::optional<Spread> spread(std::string_view measurement) const;
};

struct RegionsReport {
  std::vector<RegionReport> regions;  // Each before those inside it; siblings in order of first use.
  std::vector<std::string> notes;

  /// Null if no region of that path was entered.
  [[nodiscard]] PMUKIT_EXPORT const RegionReport* find(std::string_view path) const;
  [[nodiscard]] PMUKIT_EXPORT std::string text() const;
};

/// Threads: all may enter, leave and report at once. Each opens its own counters when it first enters, and
/// closes them when it exits. Destroy the Regions only once no thread is using it.
/// A region that the opening thread enters inside others, while other threads enter it inside none, is a
/// parallel section: it has one row, inside those others.
/// Fork: in the child, it counts nothing and says so. Open a new one.
class Regions {
 public:
  /// Regions past these limits are not counted apart, and the report says so.
  static constexpr std::size_t kMostRegions = 10'000;
  static constexpr std::size_t kDeepest = 200;
  /// Threads that exit after so many have are added up, and not listed.
  static constexpr std::size_t kMostThreads = 4096;

  /// As Counters::open. The scope must be Scope::thread.
  PMUKIT_EXPORT static Result<Regions> open(std::string_view names, const Options& options = {});

  Regions(Regions&&) noexcept = default;
  Regions& operator=(Regions other) noexcept {
    tree_.swap(other.tree_);
    return *this;
  }
  PMUKIT_EXPORT ~Regions();

  /// Only a thread's first entry into each region allocates or locks.
  PMUKIT_EXPORT void enter(std::string_view name);
  /// Leaves the calling thread's innermost region. False if it is in none.
  PMUKIT_EXPORT bool leave() noexcept;
  /// Leaves its innermost region of that name. Any that it has entered since stay open.
  PMUKIT_EXPORT bool leave(std::string_view name) noexcept;

  [[nodiscard]] PMUKIT_EXPORT RegionsReport report() const;

 private:
  friend struct api::Access;
  explicit Regions(std::shared_ptr<api::RegionTree> tree) : tree_(std::move(tree)) {}
  std::shared_ptr<api::RegionTree> tree_;
};

/// Marks a region for `pmukit stat`, which chooses the events and shows the counts. Without it, these do
/// nothing. They need no setting up, and work on any thread and in a forked child.
PMUKIT_EXPORT void region_begin(std::string_view name) noexcept;
/// Ends the calling thread's innermost region; or its innermost of that name.
PMUKIT_EXPORT void region_end() noexcept;
PMUKIT_EXPORT void region_end(std::string_view name) noexcept;

/// Marks the phase that `pmukit stat -D -1` and `pmukit record -D -1` measure, in the whole command. Each
/// returns once the mark has had its effect. Phases may nest and repeat. Without those commands, these do
/// nothing.
PMUKIT_EXPORT void phase_begin() noexcept;
PMUKIT_EXPORT void phase_end() noexcept;

/// Counts its own lifetime as a region.
class Region {
 public:
  [[nodiscard]] Region(Regions& regions, std::string_view name) : regions_(&regions) { regions.enter(name); }
  /// Only for `pmukit stat`, as `region_begin`.
  [[nodiscard]] explicit Region(std::string_view name) { region_begin(name); }
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
  ~Region() {
    if (regions_ != nullptr) {
      regions_->leave();
    } else {
      region_end();
    }
  }

 private:
  Regions* regions_ = nullptr;
};

}  // namespace pmukit
