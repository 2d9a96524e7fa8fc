#include "events/spec/symbol_syntax.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/spec/perf_syntax.hpp"

namespace pmukit {
namespace {

bool has_prefix(std::string_view text, std::string_view prefix) {
  return same_name(text.substr(0, prefix.size()), prefix);
}

/// Where the symbol starts, if `text` has the prefix and path of one.
std::optional<std::size_t> start_of_symbol(std::string_view text) {
  const std::size_t rest = text.find(':') + 1;
  if (is_uprobe(text)) return std::min(text.find(':', rest), text.size() - 1) + 1;
  if (is_breakpoint(text) && rest < text.size() && !is_digit(text[rest]) && text[rest] != ':') return rest;
  return std::nullopt;
}

}  // namespace

bool is_uprobe(std::string_view spec) {
  return !spec.empty() && to_lower(spec[0]) == 'u' &&
         (has_prefix(spec, "uprobe:") || has_prefix(spec, "uretprobe:"));
}

std::size_t length_through_symbol(std::string_view text) {
  if (!is_uprobe(text) && !is_breakpoint(text)) return 0;
  const std::optional<std::size_t> start = start_of_symbol(text);
  if (!start) return 0;
  int depth = 0;
  bool quoted = false;
  for (std::size_t i = *start; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\'') quoted = !quoted;
    if (quoted) continue;
    depth += static_cast<int>(c == '(' || c == '<') - static_cast<int>(c == ')' || c == '>');
    if (text.substr(i).starts_with("::")) {
      ++i;
    } else if (depth <= 0 && (c == ':' || c == ',' || c == '/' || c == '}')) {
      return i;
    }
  }
  return text.size();
}

Result<SymbolPlace> parse_symbol_place(std::string_view text) {
  const std::size_t path = text.find(':') + 1;
  const std::size_t start = start_of_symbol(text).value_or(text.size());
  const auto refuse = [&](std::string cause) {
    return fail(ErrorKind::usage, std::move(cause),
                format("write {}{}SYMBOL[+OFFSET]", text.substr(0, path), is_uprobe(text) ? "PATH:" : ""));
  };
  SymbolPlace place{.on_return = has_prefix(text, "uretprobe:")};
  std::string_view symbol = text.substr(start);
  if (const std::size_t plus = symbol.rfind('+'); plus != symbol.npos) {
    if (const auto offset = parse_unsigned(symbol.substr(plus + 1))) {
      place.offset = *offset;
      symbol = symbol.substr(0, plus);
    }
  }
  if (symbol.size() >= 2 && symbol.front() == '\'' && symbol.back() == '\'')
    symbol = symbol.substr(1, symbol.size() - 2);
  if (symbol.empty()) return refuse("the symbol is missing");
  if (symbol.find('\'') != symbol.npos) return refuse("quotes must stand around the whole symbol");
  place.symbol = symbol;
  if (!is_uprobe(text)) return place;
  place.file = text.substr(path, start - 1 - path);
  if (place.file.empty()) return refuse("the path is missing");
  if (place.on_return && place.offset != 0)
    return fail(ErrorKind::usage, "a return probe is set at a function's start", "drop the offset");
  return place;
}

}  // namespace pmukit
