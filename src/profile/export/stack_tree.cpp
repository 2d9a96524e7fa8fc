#include "profile/export/stack_tree.hpp"

#include <algorithm>
#include <numeric>

namespace pmukit::profile {

std::uint32_t StackTree::add(std::span<const std::uint32_t> frames) {
  frames_.insert(frames_.end(), frames.begin(), frames.end());
  starts_.push_back(frames_.size());
  return static_cast<std::uint32_t>(starts_.size() - 2);
}

void StackTree::merge() {
  const auto frames_of = [&](std::uint32_t stack) {
    return std::span(frames_.data() + starts_[stack], frames_.data() + starts_[stack + 1]);
  };
  std::vector<std::uint32_t> order(starts_.size() - 1);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](std::uint32_t a, std::uint32_t b) {
    return std::ranges::lexicographical_compare(frames_of(a), frames_of(b));
  });
  leaves_.resize(order.size());
  std::vector<std::uint32_t> path = {0};  // The nodes of the last stack, after the root.
  for (const std::uint32_t stack : order) {
    std::size_t depth = 1;
    for (const std::uint32_t frame : frames_of(stack)) {
      if (depth == path.size() || nodes_[path[depth]].frame != frame) {
        path.resize(depth);
        nodes_.push_back({frame, path.back()});
        path.push_back(static_cast<std::uint32_t>(nodes_.size() - 1));
      }
      ++depth;
    }
    leaves_[stack] = path[depth - 1];
  }
  frames_ = std::vector<std::uint32_t>();
}

}  // namespace pmukit::profile
