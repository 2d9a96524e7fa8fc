// Stacks with their common callers merged, which is how viewers store them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace pmukit::profile {

class StackTree {
 public:
  /// Node 0 is the root, which has no frame. Each node comes before its children, and right after its elder
  /// sibling's last descendant.
  struct Node {
    std::uint32_t frame = 0;
    std::uint32_t parent = 0;
  };

  /// Takes the frames of a stack, outermost first, and numbers it from 0.
  std::uint32_t add(std::span<const std::uint32_t> frames);
  /// Call once, after the last `add`.
  void merge();

  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
  /// The node of a stack's innermost frame.
  [[nodiscard]] std::uint32_t node_of(std::uint32_t stack) const { return leaves_[stack]; }

 private:
  std::vector<std::uint32_t> frames_;
  std::vector<std::size_t> starts_ = {0};
  std::vector<Node> nodes_ = {{}};
  std::vector<std::uint32_t> leaves_;
};

}  // namespace pmukit::profile
