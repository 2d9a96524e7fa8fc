// From TOML text to plain trees. Only this file sees toml++.
#include <algorithm>
#include <unordered_map>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "import/toml.hpp"
#include "import/toml_node.hpp"

#define TOML_EXCEPTIONS 0
#define TOML_ENABLE_FORMATTERS 0
#define TOML_MAX_NESTED_VALUES 16
#include <toml++/toml.h>

namespace pmukit::import {
namespace {

constexpr std::size_t kLargestToml = std::size_t{32} << 20;
constexpr int kDeepestToml = 32;
/// toml++ recurses once for each part of a dotted key, with no limit of its own.
constexpr std::ptrdiff_t kMostDotsOnALine = 500;

Result<void> check_toml_lines(std::string_view text, const std::string& name) {
  std::uint32_t number = 0;
  for (const std::string_view line : lines(text)) {
    ++number;
    if (std::count(line.begin(), line.end(), '.') > kMostDotsOnALine) {
      return fail(ErrorKind::limit, format("the line has more than {} dots", kMostDotsOnALine),
                  "break it into several", catalog::Origin{name, number}.text());
    }
  }
  return {};
}

Result<catalog::DraftNode> convert_toml(const toml::node& from, std::string_view key, const std::string& file,
                                        int depth);

/// toml++ sorts keys; we keep the order in which they were written.
Result<catalog::DraftNode::Children> convert_toml_table(const toml::table& table, const std::string& file,
                                                        int depth) {
  std::vector<std::pair<const toml::key*, const toml::node*>> entries;
  for (const auto& [key, value] : table) entries.emplace_back(&key, &value);
  std::stable_sort(entries.begin(), entries.end(), [](const auto& a, const auto& b) {
    return a.first->source().begin < b.first->source().begin;
  });
  catalog::DraftNode::Children children;
  for (const auto& [key, value] : entries) {
    children.push_back(PMUKIT_TRY(convert_toml(*value, key->str(), file, depth + 1)));
    if (key->empty()) return fault_in(children.back(), "a key is empty");
  }
  return children;
}

Result<catalog::DraftNode> convert_toml(const toml::node& from, std::string_view key, const std::string& file,
                                        int depth) {
  catalog::DraftNode node{.key = std::string(key), .origin = {file, from.source().begin.line}};
  if (depth > kDeepestToml) return fault_in(node, format("tables nest more than {} deep", kDeepestToml));
  if (const auto* table = from.as_table()) {
    node.value = PMUKIT_TRY(convert_toml_table(*table, file, depth));
  } else if (const auto* array = from.as_array()) {
    catalog::DraftNode::Children items;
    for (const toml::node& item : *array)
      items.push_back(PMUKIT_TRY(convert_toml(item, {}, file, depth + 1)));
    node.value = std::move(items);
  } else if (const auto* text = from.as_string()) {
    node.value = text->get();
  } else if (const auto* integer = from.as_integer()) {
    node.value = integer->get();
  } else if (const auto* real = from.as_floating_point()) {
    node.value = real->get();
  } else if (const auto* flag = from.as_boolean()) {
    node.value = flag->get();
  } else {
    return fault_in(node, format("'{}' is a date or a time", key), "put it in quotes");
  }
  return node;
}

/// Adds the members of `from` to `into`. Tables of one name are joined, and so are arrays of tables.
Result<void> join_toml(catalog::DraftNode& into, catalog::DraftNode& from) {
  auto& children = std::get<catalog::DraftNode::Children>(into.value);
  std::unordered_map<std::string, std::size_t> places;
  for (std::size_t i = 0; i < children.size(); ++i) places.emplace(to_lower(children[i].key), i);
  for (catalog::DraftNode& added : members(from)) {
    const auto [place, is_new] = places.emplace(to_lower(added.key), children.size());
    if (is_new || added.key.empty()) {
      children.push_back(std::move(added));
      continue;
    }
    catalog::DraftNode& old = children[place->second];
    const auto holds_tables = [](const catalog::DraftNode& node) {
      return !members(node).empty() && !has_keys(node) && has_keys(members(node).front());
    };
    if (!(expect_table(old) && expect_table(added)) && !(holds_tables(old) && holds_tables(added))) {
      return fault_in(added, format("'{}' is already set at {}", added.key, old.origin.text()));
    }
    PMUKIT_TRY(join_toml(old, added));
  }
  return {};
}

}  // namespace

Result<void> parse_toml(catalog::Draft& draft, std::string_view text, const std::string& name) {
  PMUKIT_TRY(check_toml_lines(text, name));
  const toml::parse_result parsed = toml::parse(text);
  if (!parsed) {
    return fail(ErrorKind::bad_input, std::string(parsed.error().description()), {},
                catalog::Origin{name, parsed.error().source().begin.line}.text());
  }
  catalog::DraftNode root = PMUKIT_TRY(convert_toml(parsed.table(), {}, name, 0));
  for (catalog::DraftNode& kind : members(root)) {
    kind.key = to_lower(kind.key);
    if (!std::holds_alternative<catalog::DraftNode::Children>(kind.value)) {
      return fault_in(kind, format("'{}' stands outside any table", kind.key),
                      "put it under a heading such as [event.MODEL.NAME], [pmu.NAME] or [cpu.NAME]");
    }
  }
  return join_toml(draft.documents, root);
}

Result<void> read_toml(catalog::Draft& draft, const std::string& path) {
  return parse_toml(draft, PMUKIT_TRY(read_text_file(path, kLargestToml)), path);
}

}  // namespace pmukit::import
