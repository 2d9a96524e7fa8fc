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

/// Follows TOML's comments and strings, one ASCII token at a time.
class TomlQuoting {
 public:
  /// Takes the token that starts `rest`, and returns its size.
  std::size_t advance(std::string_view rest) {
    if (std::exchange(escaped_, false)) return 1;
    if (closer_.empty()) return open(rest);
    // A multi-line string may end with quotes of its own.
    const bool closes_later = closer_.size() == 3 && rest.substr(1).starts_with(closer_);
    if (rest.starts_with(closer_) && !closes_later) return std::exchange(closer_, {}).size();
    escaped_ = closer_.front() == '"' && rest.front() == '\\';
    return 1;
  }
  [[nodiscard]] bool takes_any_letter() const { return !closer_.empty() && !escaped_; }
  [[nodiscard]] bool may_join_lines() const { return closer_ == R"(""")"; }

 private:
  std::size_t open(std::string_view rest) {
    for (const std::string_view quote : {R"(""")", "'''", "\"", "'"}) {
      if (!rest.starts_with(quote)) continue;
      closer_ = quote;
      return quote.size();
    }
    if (rest.front() == '#') closer_ = "\n";
    return 1;
  }

  std::string_view closer_;  // What ends the comment or string that we are in.
  bool escaped_ = false;
};

/// Wherever toml++ 3.3 looks for white space, letters such as é bring it to code that is marked unreachable.
/// Outside quotes they are refused. After a backslash that joins lines, it must get them as escapes.
Result<std::string> escape_toml_letters(std::string_view text, const std::string& name) {
  if (std::ranges::all_of(text, is_ascii)) return std::string(text);
  std::string out;
  TomlQuoting quoting;
  bool after_escape = false;
  for (std::size_t size = 0; !text.empty(); text.remove_prefix(size)) {
    const utf8::Character letter = utf8::first_character(text);
    const bool ascii = is_ascii(text.front());
    const auto code = static_cast<unsigned>(letter.code.value_or(0));
    if (!letter.code || (!ascii && !quoting.takes_any_letter())) {
      const std::string place = format("{}:{}", name, 1 + std::ranges::count(out, '\n'));
      if (!letter.code) return fail(ErrorKind::bad_input, "the text is not UTF-8", "save it as UTF-8", place);
      return fail(ErrorKind::bad_input,
                  format("'{}' (U+{:04X}) stands outside quotes or after a backslash",
                         text.substr(0, letter.size), code),
                  "use plain quotes and spaces, and put other letters in quotes", place);
    }
    size = ascii ? quoting.advance(text) : letter.size;
    // toml++ would drop the blanks that follow such an escape.
    after_escape = quoting.may_join_lines() && (!ascii || (after_escape && (code == ' ' || code == '\t')));
    out += after_escape ? format("\\U{:08X}", code) : std::string(text.substr(0, size));
  }
  return out;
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
  DraftNode node{.key = std::string(key), .origin = {file, from.source().begin.line}};
  if (depth > kDeepestToml) return fault_in(node, format("tables nest more than {} deep", kDeepestToml));
  if (const auto* table = from.as_table()) {
    node.value = PMUKIT_TRY(convert_toml_table(*table, file, depth));
  } else if (const auto* array = from.as_array()) {
    DraftNode::Children items;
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
  const toml::parse_result parsed = toml::parse(PMUKIT_TRY(escape_toml_letters(text, name)));
  if (!parsed) {
    return fail(ErrorKind::bad_input, std::string(parsed.error().description()), {},
                Origin{name, parsed.error().source().begin.line}.text());
  }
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
