#include "events/toml/node.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"

namespace pmukit::catalog {

Failure fault_in(const DraftNode& node, std::string cause, std::string remedy) {
  return fail(ErrorKind::bad_input, std::move(cause), std::move(remedy), node.origin.text());
}

std::span<const DraftNode> members(const DraftNode& node) {
  const auto* children = std::get_if<DraftNode::Children>(&node.value);
  return children != nullptr ? std::span(*children) : std::span<const DraftNode>();
}

std::span<DraftNode> members(DraftNode& node) {
  auto* children = std::get_if<DraftNode::Children>(&node.value);
  return children != nullptr ? std::span(*children) : std::span<DraftNode>();
}

const DraftNode* member(const DraftNode& node, std::string_view key) {
  for (const DraftNode& child : members(node)) {
    if (same_name(child.key, key)) return &child;
  }
  return nullptr;
}

bool has_keys(const DraftNode& node) { return !members(node).empty() && !members(node).front().key.empty(); }

bool is_false(const DraftNode& node) {
  const bool* flag = std::get_if<bool>(&node.value);
  return flag != nullptr && !*flag;
}

Result<void> expect_table(const DraftNode& node) {
  const auto* children = std::get_if<DraftNode::Children>(&node.value);
  if (children != nullptr && (children->empty() || has_keys(node))) return {};
  return fault_in(node, format("'{}' should be a table", node.key));
}

Result<std::string> expect_text(const DraftNode& node) {
  if (const auto* text = std::get_if<std::string>(&node.value)) return *text;
  return fault_in(node, format("'{}' should be text in quotes", node.key));
}

Result<std::vector<std::string>> expect_texts(const DraftNode& node) {
  if (const auto* text = std::get_if<std::string>(&node.value)) return std::vector{*text};
  std::vector<std::string> texts;
  for (const DraftNode& item : members(node)) {
    if (const auto* text = std::get_if<std::string>(&item.value)) texts.push_back(*text);
  }
  const auto* items = std::get_if<DraftNode::Children>(&node.value);
  if (items != nullptr && items->size() == texts.size() && !has_keys(node)) return texts;
  return fault_in(node, format("'{}' should be text in quotes, or a list of texts", node.key));
}

Result<std::uint64_t> expect_unsigned(const DraftNode& node) {
  if (const auto* number = std::get_if<std::int64_t>(&node.value); number != nullptr && *number >= 0) {
    return static_cast<std::uint64_t>(*number);
  }
  if (const auto* text = std::get_if<std::string>(&node.value)) {
    if (const auto number = parse_unsigned(trim(*text))) return *number;
  }
  return fault_in(node,
                  format("'{}' should be a whole number of at most 64 bits, and not negative", node.key));
}

Result<double> expect_scale(const DraftNode& node) {
  double scale = 0;
  if (const auto* number = std::get_if<std::int64_t>(&node.value)) scale = static_cast<double>(*number);
  if (const auto* number = std::get_if<double>(&node.value)) scale = *number;
  if (std::isfinite(scale) && scale > 0) return scale;
  return fault_in(node, format("'{}' should be a number above zero", node.key));
}

Result<void> expect_keys(const DraftNode& node, std::string_view keys) {
  PMUKIT_TRY(expect_table(node));
  const std::vector<std::string_view> allowed = split(keys, ' ');
  for (const DraftNode& child : members(node)) {
    if (std::any_of(allowed.begin(), allowed.end(), [&](auto key) { return same_name(key, child.key); }))
      continue;
    Suggester suggester(child.key);
    for (const std::string_view key : allowed) suggester.consider(key);
    return fault_in(child, format("unknown key '{}' in '{}'", child.key, node.key),
                    suggester.remedy("the keys are " + join(allowed, ", ")));
  }
  return {};
}

}  // namespace pmukit::catalog
