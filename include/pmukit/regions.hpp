// Named, nested regions of code, counted on each thread and merged.
//
//   auto regions = pmukit::Regions::open("instructions,ipc").value();
//   { pmukit::Region region(regions, "parse"); parse(); }   // on any thread
//   std::cout << regions.report().text();
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "pmukit/export.h"
#include "pmukit/options.hpp"
#include "pmukit/report.hpp"
#include "pmukit/result.hpp"

namespace pmukit {

namespace api {
struct Access;
class RegionTree;
}  // namespace api

/// One region, over all its finished calls on every thread. It includes the regions inside it.
struct RegionReport {
  std::string name;
  std::string path;       // "parse/tokens"
  std::size_t depth = 0;  // 0 for an outermost region.
  std::uint64_t calls = 0;
  std::size_t threads = 0;
  double seconds = 0;  // Added over threads, so a metric that is a rate is per thread.
  Report report;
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
/// Fork: in the child, it counts nothing and says so. Open a new one.
class Regions {
 public:
  /// Regions past these limits are not counted apart, and the report says so.
  static constexpr std::size_t kMostRegions = 10'000;
  static constexpr std::size_t kDeepest = 200;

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

  [[nodiscard]] PMUKIT_EXPORT RegionsReport report() const;

 private:
  friend struct api::Access;
  explicit Regions(std::shared_ptr<api::RegionTree> tree) : tree_(std::move(tree)) {}
  std::shared_ptr<api::RegionTree> tree_;
};

/// Counts its own lifetime as a region.
class Region {
 public:
  [[nodiscard]] Region(Regions& regions, std::string_view name) : regions_(regions) { regions.enter(name); }
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
  ~Region() { regions_.leave(); }

 private:
  Regions& regions_;
};

}  // namespace pmukit
