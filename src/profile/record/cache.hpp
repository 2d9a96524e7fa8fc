// Fills the cache of binaries by build id, and keeps it within its size. perfdata/kept.hpp has the layout.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/file.hpp"
#include "profile/record/processes.hpp"

namespace pmukit::record {

/// What a recording has to add to the cache.
class CacheUpdate {
 public:
  /// Has nothing to add if the cache's folder can't be made, or is another user's, as under sudo.
  static Result<CacheUpdate> plan(const Processes& processes, bool with_kernel_symbols);

  /// How much is to be copied.
  [[nodiscard]] std::uint64_t bytes() const;
  /// The descriptors that `apply` reads.
  [[nodiscard]] std::vector<int> descriptors() const;
  /// Copies, and then removes what was recorded longest ago until the cache is within its limit.
  Result<void> apply() const;

 private:
  struct Addition {
    std::string path;  // In the cache.
    Fd file;           // If there is none, `text` is written.
    std::uint64_t size = 0;
    std::string text;
  };

  void add_file(const std::string& path, Fd file);
  void add_kernel(bool with_symbols);
  void evict() const;

  std::string store_;
  std::uint64_t limit_ = 0;
  std::vector<Addition> additions_;
};

}  // namespace pmukit::record
