#include "events/spec/list.hpp"

#include <algorithm>
#include <array>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/spec/modifiers.hpp"
#include "events/spec/punctuation.hpp"
#include "events/spec/symbol_syntax.hpp"

namespace pmukit {
namespace {

bool has_qualifiers(Dialect dialect) { return dialect == Dialect::automatic || dialect == Dialect::pmcstat; }

/// Whether `text` starts with a pmcstat qualifier. No event is called any of these, or has `=` in its name.
bool starts_with_qualifier(std::string_view text) {
  constexpr std::array<std::string_view, 5> kFlags = {"os", "usr", "edge", "inv", "anythread"};
  const auto is_in_word = [](char c) {
    return is_letter(c) || is_digit(c) || c == '_' || c == '-' || c == ' ';
  };
  const auto end =
      static_cast<std::size_t>(std::find_if_not(text.begin(), text.end(), is_in_word) - text.begin());
  if (end < text.size() && text[end] != ',' && text[end] != '}') return text[end] == '=';
  const std::string_view word = trim(text.substr(0, end));
  return std::any_of(kFlags.begin(), kFlags.end(),
                     [&](std::string_view flag) { return same_name(flag, word); });
}

/// Calls `visit(index)` for each character outside quotes and perf's `/terms/`, until it returns false.
template <class Visit>
void for_each_bare(std::string_view text, Visit visit) {
  bool quoted = false;
  bool in_terms = false;
  bool breakpoint = false;
  bool at_start = true;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (const std::size_t length = at_start ? length_through_symbol(text.substr(i)) : 0; length != 0) {
      breakpoint = !is_uprobe(text.substr(i));
      at_start = false;
      i += length - 1;
      continue;
    }
    const char c = text[i];
    at_start = !quoted && !in_terms && (c == ',' || c == '{' || (at_start && is_space(c)));
    if (c == '\'') {
      quoted = !quoted;
    } else if (quoted) {
      continue;
    } else if (c == '/') {
      const bool is_length = breakpoint && !in_terms && i + 1 < text.size() && is_digit(text[i + 1]);
      if (!is_length) in_terms = !in_terms;
    } else if (!in_terms) {
      if (c == ':' && i >= 3 && same_name(text.substr(i - 3, 3), "mem") &&
          (i == 3 || !is_letter(text[i - 4])))
        breakpoint = true;
      if (c == ',') breakpoint = false;
      if (!visit(i)) return;
    }
  }
}

}  // namespace

bool is_single_event(std::string_view text, Dialect dialect) {
  if (!has_any(text, ",{}")) return true;
  if (!has_qualifiers(dialect) || has_any(text, "{}")) return false;
  for (std::size_t comma = text.find(','); comma != std::string_view::npos;
       comma = text.find(',', comma + 1)) {
    if (!starts_with_qualifier(text.substr(comma + 1))) return false;
  }
  return true;
}

std::vector<std::string_view> split_specs(std::string_view list, Dialect dialect) {
  std::vector<std::string_view> items;
  std::size_t start = 0;
  int depth = 0;
  for_each_bare(list, [&](std::size_t i) {
    depth += static_cast<int>(list[i] == '{') - static_cast<int>(list[i] == '}');
    if (list[i] != ',' || depth > 0) return true;
    if (has_qualifiers(dialect) && starts_with_qualifier(list.substr(i + 1))) return true;
    items.push_back(trim(list.substr(start, i - start)));
    start = i + 1;
    return true;
  });
  items.push_back(trim(list.substr(start)));
  return items;
}

Result<std::optional<GroupSyntax>> parse_group(std::string_view item) {
  constexpr auto kNone = std::string_view::npos;
  std::size_t open = kNone;
  std::size_t close = kNone;
  std::string_view fault;
  for_each_bare(item, [&](std::size_t i) {
    if (item[i] == '{' && std::exchange(open, i) != kNone) fault = "a group can't hold another group";
    if (item[i] == '}' && (std::exchange(close, i) != kNone || open == kNone))
      fault = "this '}' closes no group";
    return fault.empty();
  });
  if (fault.empty() && open != kNone && close == kNone) fault = "the group has no closing '}'";
  if (!fault.empty()) return fail(ErrorKind::usage, std::string(fault), "write a group as {a,b}");
  if (open == kNone) return std::optional<GroupSyntax>();

  const auto is_name_letter = [](char c) {
    return is_letter(c) || is_digit(c) || c == '_' || c == '-' || c == ' ';
  };
  if (!std::all_of(item.begin(), item.begin() + open, is_name_letter))
    return fail(ErrorKind::usage, format("'{}' can't name a group", item.substr(0, open)),
                "put a comma before '{'");
  const std::string_view tail = item.substr(close + 1);
  if (!tail.empty() && (tail[0] != ':' || tail.size() == 1))
    return fail(ErrorKind::usage, format("'{}' follows the group", tail), "write its modifiers as {a,b}:u");
  const GroupSyntax group{item.substr(open + 1, close - open - 1), tail.substr(tail.empty() ? 0 : 1)};
  PMUKIT_TRY(parse_modifiers(group.modifiers));
  return std::optional(group);
}

}  // namespace pmukit
