// The tree of the names of regions.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pmukit::count {

enum class RegionIndex : std::uint32_t {};

/// Stands for "in no region".
inline constexpr RegionIndex kNoRegion{};

class RegionNames {
 public:
  /// Regions past these limits are not counted apart.
  static constexpr std::size_t kMostRegions = 10'000;
  static constexpr std::size_t kDeepest = 200;

  struct Node {
    std::string name;  // It never moves.
    RegionIndex parent{};
    std::size_t depth = 0;              // 1 for an outermost region.
    std::vector<RegionIndex> children;  // In order of first use.
    std::map<std::string, RegionIndex, std::less<>> by_name;
  };

  [[nodiscard]] const Node& operator[](RegionIndex region) const {
    return nodes_[static_cast<std::size_t>(region)];
  }
  [[nodiscard]] std::size_t size() const { return nodes_.size(); }
  [[nodiscard]] std::optional<RegionIndex> find(RegionIndex parent, std::string_view name) const;
  /// The region of that name inside `parent`, which is added if it is new.
  RegionIndex add(RegionIndex parent, std::string_view name);
  /// The regions from the outermost down to `region`.
  [[nodiscard]] std::vector<RegionIndex> chain(RegionIndex region) const;

 private:
  std::deque<Node> nodes_{1};
};

}  // namespace pmukit::count
