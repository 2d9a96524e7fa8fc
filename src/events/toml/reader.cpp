// Only this file sees toml++.
#include <algorithm>
#include <cstdint>
#include <unordered_map>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/user_file.hpp"
#include "base/utf8.hpp"
#include "events/toml/node.hpp"
#include "events/toml/reader.hpp"

#define TOML_EXCEPTIONS 0
#define TOML_ENABLE_FORMATTERS 0
#define TOML_MAX_NESTED_VALUES 16
// toml++ 3.3 asserts things that malformed input makes false, and under NDEBUG has the compiler assume them.
#undef NDEBUG
#define TOML_ASSERT(condition) static_assert(true)
#include <toml++/toml.h>

namespace pmukit::catalog {
namespace {

constexpr std::size_t kLargestToml = std::size_t{32} << 20;
constexpr int kDeepestToml = 32;
/// toml++ recurses once for each part of a dotted key, with no limit of its own.
constexpr std::ptrdiff_t kMostDotsOnALine = 500;

constexpr bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }

Result<void> check_toml_lines(std::string_view text, const std::string& name) {
  std::uint32_t number = 0;
  for (const std::string_view line : lines(text)) {
    ++number;
    if (std::count(line.begin(), line.end(), '.') > kMostDotsOnALine) {
      return fail(ErrorKind::limit, format("the line has more than {} dots", kMostDotsOnALine),
                  "break it into several", Origin{name, number}.text());
    }
  }
  return {};
}

// Wherever toml++ 3.3 looks for white space, letters such as é bring it to code that is marked unreachable.
// It handles all above U+FEFF, so it gets the others in plane 13, where Unicode assigns nothing.
constexpr char32_t kSparePlane = 0xd0000;
constexpr char32_t kPlaneSize = 0x10000;

/// Moves the letters beyond ASCII from the plane that starts at `from` to the one that starts at `to`.
std::string move_letters(std::string_view text, char32_t from, char32_t to) {
  if (std::ranges::all_of(text, is_ascii)) return std::string(text);
  std::string out;
  while (!text.empty()) {
    const auto [code, size] = utf8::first_character(text);
    const bool moves = code && *code >= from + 0x80 && *code < from + kPlaneSize;
    out += moves ? utf8::encoded(*code - from + to) : text.substr(0, size);
    text.remove_prefix(size);
  }
  return out;
}

std::string hide_letters(std::string_view text) { return move_letters(text, 0, kSparePlane); }
std::string restore_letters(std::string_view text) { return move_letters(text, kSparePlane, 0); }

Failure syntax_fault(const toml::parse_error& error, std::string_view text, const std::string& name) {
  const std::uint32_t number = error.source().begin.line;
  const std::vector<std::string_view> all = lines(text);
  const std::string_view line = number > 0 && number <= all.size() ? all[number - 1] : "";
  const char* const remedy = std::ranges::all_of(line, is_ascii) ? ""
                             : utf8::repaired(line) != line
                                 ? "save the file as UTF-8"
                                 : "use plain quotes and spaces, and put other letters in quotes";
  return fail(ErrorKind::bad_input, restore_letters(error.description()), remedy,
              Origin{name, number}.text());
}

Result<DraftNode> convert_toml(const toml::node& from, std::string_view key, const std::string& file,
                               int depth);

/// toml++ sorts keys; we keep the order in which they were written.
Result<DraftNode::Children> convert_toml_table(const toml::table& table, const std::string& file, int depth) {
  std::vector<std::pair<const toml::key*, const toml::node*>> entries;
  for (const auto& [key, value] : table) entries.emplace_back(&key, &value);
  std::stable_sort(entries.begin(), entries.end(), [](const auto& a, const auto& b) {
    return a.first->source().begin < b.first->source().begin;
  });
  DraftNode::Children children;
  for (const auto& [key, value] : entries) {
    children.push_back(PMUKIT_TRY(convert_toml(*value, key->str(), file, depth + 1)));
    if (key->empty()) return fault_in(children.back(), "a key is empty");
  }
  return children;
}

Result<DraftNode> convert_toml(const toml::node& from, std::string_view key, const std::string& file,
                               int depth) {
  DraftNode node{.key = restore_letters(key), .origin = {file, from.source().begin.line}};
  if (depth > kDeepestToml) return fault_in(node, format("tables nest more than {} deep", kDeepestToml));
  if (const auto* table = from.as_table()) {
    node.value = PMUKIT_TRY(convert_toml_table(*table, file, depth));
  } else if (const auto* array = from.as_array()) {
    DraftNode::Children items;
    for (const toml::node& item : *array)
      items.push_back(PMUKIT_TRY(convert_toml(item, {}, file, depth + 1)));
    node.value = std::move(items);
  } else if (const auto* text = from.as_string()) {
    node.value = restore_letters(text->get());
  } else if (const auto* integer = from.as_integer()) {
    node.value = integer->get();
  } else if (const auto* real = from.as_floating_point()) {
    node.value = real->get();
  } else if (const auto* flag = from.as_boolean()) {
    node.value = flag->get();
  } else {
    return fault_in(node, format("'{}' is a date or a time", node.key), "put it in quotes");
  }
  return node;
}

/// Adds the members of `from` to `into`. Tables of one name are joined, and so are arrays of tables.
Result<void> join_toml(DraftNode& into, DraftNode& from) {
  auto& children = std::get<DraftNode::Children>(into.value);
  std::unordered_map<std::string, std::size_t> places;
  for (std::size_t i = 0; i < children.size(); ++i) places.emplace(to_lower(children[i].key), i);
  for (DraftNode& added : members(from)) {
    const auto [place, is_new] = places.emplace(to_lower(added.key), children.size());
    if (is_new || added.key.empty()) {
      children.push_back(std::move(added));
      continue;
    }
    DraftNode& old = children[place->second];
    const auto holds_tables = [](const DraftNode& node) {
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

Result<void> parse_toml(Draft& draft, std::string_view text, const std::string& name) {
  PMUKIT_TRY(check_toml_lines(text, name));
  const toml::parse_result parsed = toml::parse(hide_letters(text));
  if (!parsed) return syntax_fault(parsed.error(), text, name);
  DraftNode root = PMUKIT_TRY(convert_toml(parsed.table(), {}, name, 0));
  for (DraftNode& kind : members(root)) {
    kind.key = to_lower(kind.key);
    if (!std::holds_alternative<DraftNode::Children>(kind.value)) {
      return fault_in(kind, format("'{}' stands outside any table", kind.key),
                      "put it under a heading such as [event.MODEL.NAME], [pmu.NAME] or [cpu.NAME]");
    }
  }
  return join_toml(draft.documents, root);
}

Result<void> read_toml(Draft& draft, const std::string& path) {
  return parse_toml(draft, PMUKIT_TRY(read_user_file(path, kLargestToml)), path);
}

}  // namespace pmukit::catalog
