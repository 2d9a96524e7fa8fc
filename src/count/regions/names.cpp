#include "count/regions/names.hpp"

namespace pmukit::count {

std::optional<RegionIndex> RegionNames::find(RegionIndex parent, std::string_view name) const {
  const auto& by_name = (*this)[parent].by_name;
  const auto found = by_name.find(name);
  return found != by_name.end() ? std::optional(found->second) : std::nullopt;
}

RegionIndex RegionNames::add(RegionIndex parent, std::string_view name) {
  if (const std::optional<RegionIndex> known = find(parent, name)) return *known;
  const auto added = static_cast<RegionIndex>(nodes_.size());
  Node& outer = nodes_[static_cast<std::size_t>(parent)];
  nodes_.push_back({std::string(name), parent, outer.depth + 1});
  outer.children.push_back(added);
  outer.by_name.emplace(name, added);
  return added;
}

std::vector<RegionIndex> RegionNames::chain(RegionIndex region) const {
  std::vector<RegionIndex> regions((*this)[region].depth);
  for (auto at = regions.rbegin(); at != regions.rend(); ++at, region = (*this)[region].parent) *at = region;
  return regions;
}

}  // namespace pmukit::count
