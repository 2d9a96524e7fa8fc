// The calling thread's part in each tree of regions. It joins a tree at its first entry, and its exit hands
// its totals in.
#pragma once

#include "api/region_tree.hpp"

namespace pmukit::api {

/// Neither does anything to a tree that was opened before a fork, or once the thread is exiting.
void enter_region(const std::shared_ptr<RegionTree>& tree, std::string_view name);
/// As RegionTree::leave.
std::optional<std::string_view> leave_region(const std::shared_ptr<RegionTree>& tree,
                                             std::optional<std::string_view> name) noexcept;

}  // namespace pmukit::api
