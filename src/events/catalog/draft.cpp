#include "events/catalog/draft.hpp"

#include "base/format.hpp"

namespace pmukit::catalog {

std::string Origin::text() const { return line == 0 ? file : format("{}:{}", file, line); }

const DraftNode* DraftNode::find(std::string_view child) const {
  if (const auto* children = std::get_if<Children>(&value)) {
    for (const DraftNode& node : *children) {
      if (node.key == child) return &node;
    }
  }
  return nullptr;
}

DraftNode& DraftNode::operator[](std::string_view child) {
  if (!std::holds_alternative<Children>(value)) value = Children{};
  if (const DraftNode* found = find(child)) return const_cast<DraftNode&>(*found);
  return std::get<Children>(value).emplace_back(DraftNode{.key = std::string(child)});
}

}  // namespace pmukit::catalog
