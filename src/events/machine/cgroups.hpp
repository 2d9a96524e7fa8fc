// Which cgroups are asked for, and what their folders say.
// A path is "/a/b" under the mount, and the root's is "".
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace pmukit {

class CgroupGlobs {
 public:
  /// The most names in a path, and the most that one glob's braces may stand for.
  static constexpr std::size_t kDeepest = 63;
  static constexpr std::size_t kMostAlternatives = 10'000;

  /// As the shell reads them, with braces. Each is under `mount`, and may begin with it.
  static Result<CgroupGlobs> of_patterns(std::string mount, std::span<const std::string> patterns);
  /// Exactly these paths, without any that is too deep.
  static CgroupGlobs of_paths(std::string mount, std::span<const std::string> paths);

  [[nodiscard]] const std::string& mount() const { return mount_; }
  /// Bit N is set if a cgroup N levels below `path` may match. Bit 0 says whether `path` does.
  [[nodiscard]] std::uint64_t levels(const std::string& path) const;
  [[nodiscard]] bool matches(const std::string& path) const { return (levels(path) & 1) != 0; }
  /// The paths just below `path` that are worth a look. Some may not be folders.
  [[nodiscard]] std::vector<std::string> candidates(const std::string& path) const;

 private:
  void add(std::span<const std::string_view> names, std::size_t plain);
  [[nodiscard]] std::uint64_t wild_levels(const std::string& path) const;

  std::string mount_;
  std::map<std::string, std::uint64_t> plain_;  // The levels of each path that is written out in full.
  std::vector<std::vector<std::string>> wild_;  // The names of each glob that has a wildcard.
};

/// The path of a cgroup that is named as tasks::open_cgroup takes it. None if it isn't under the mount.
[[nodiscard]] std::optional<std::string> cgroup_path(const std::string& mount, const std::string& name);

/// The most CPU time that tasks can have had in a cgroup and below it. None on version 1, or if it has gone.
[[nodiscard]] std::optional<std::chrono::nanoseconds> most_cpu_time(const std::string& folder);

}  // namespace pmukit
