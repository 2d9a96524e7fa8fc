#include "events/spec/perf_syntax.hpp"

#include <linux/hw_breakpoint.h>

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/spec/modifiers.hpp"

namespace pmukit {
namespace {

constexpr auto kNowhere = std::string_view::npos;
constexpr std::string_view kBreakpointForm =
    "write a breakpoint as mem:ADDRESS[/LENGTH][:rwx], or with a symbol";

/// The first `wanted` outside quotes, from `start`.
std::size_t find_unquoted(std::string_view text, char wanted, std::size_t start) {
  bool quoted = false;
  for (std::size_t i = start; i < text.size(); ++i) {
    if (text[i] == '\'') quoted = !quoted;
    if (text[i] == wanted && !quoted) return i;
  }
  return kNowhere;
}

std::string_view raw_digits(std::string_view name) {
  return name.substr(same_name(name.substr(0, 3), "r0x") ? 3 : 1);
}

}  // namespace

Result<PerfSyntax> parse_perf(std::string_view spec) {
  const std::size_t symbol_end = length_through_symbol(spec);
  std::size_t open = spec.find('/', symbol_end);
  if (open != kNowhere && is_breakpoint(spec) && open + 1 < spec.size() && is_digit(spec[open + 1]))
    open = spec.find('/', open + 1);
  if (open == kNowhere) {
    const std::size_t colon = spec.rfind(':');
    if (colon == kNowhere || colon < symbol_end || !is_modifier_run(spec.substr(colon + 1)))
      return PerfSyntax{.head = spec};
    return PerfSyntax{.head = spec.substr(0, colon), .modifiers = spec.substr(colon + 1)};
  }
  const std::size_t close = find_unquoted(spec, '/', open + 1);
  if (close == kNowhere) return fail(ErrorKind::usage, "the terms have no closing '/'", "write PMU/TERMS/");
  if (open == 0) return fail(ErrorKind::usage, "no PMU stands before the terms", "write PMU/TERMS/");
  std::string_view modifiers = spec.substr(close + 1);
  if (modifiers.starts_with(':')) {
    return fail(ErrorKind::usage, "a colon follows the closing '/'",
                format("write {}{}", spec.substr(0, close + 1), modifiers.substr(1)));
  }
  return PerfSyntax{spec.substr(0, open), spec.substr(open + 1, close - open - 1), modifiers};
}

Result<std::vector<TermSyntax>> parse_terms(std::string_view text) {
  std::vector<TermSyntax> terms;
  if (trim(text).empty()) return terms;
  terms.reserve(8);
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(find_unquoted(text, ',', start), text.size());
    const std::string_view piece = trim(text.substr(start, end - start));
    start = end + 1;
    const auto [key, value] = cut(piece, '=');
    TermSyntax& term = terms.emplace_back(TermSyntax{.key = trim(key)});
    if (term.key.empty()) return fail(ErrorKind::usage, "a term is empty", "write terms as a=1,b=2");
    if (key.size() == piece.size()) continue;
    std::string_view plain = trim(value);
    if (plain.size() >= 2 && plain.front() == '\'' && plain.back() == '\'')
      plain = plain.substr(1, plain.size() - 2);
    if (plain.empty())
      return fail(ErrorKind::usage, format("the term '{}' has no value", term.key),
                  format("write {}=VALUE", term.key));
    term.value = plain;
  }
  return terms;
}

bool is_breakpoint(std::string_view head) { return same_name(head.substr(0, 4), "mem:"); }

Result<BreakpointSyntax> parse_breakpoint(std::string_view head) {
  const auto refuse = [](std::string cause) {
    return fail(ErrorKind::usage, std::move(cause), std::string(kBreakpointForm));
  };
  const std::size_t symbol_end = length_through_symbol(head);
  std::optional<SymbolPlace> place;
  if (symbol_end != 0) place = PMUKIT_TRY(parse_symbol_place(head.substr(0, symbol_end)));
  const auto [range, letters] = cut(head.substr(place ? symbol_end : 4), ':');
  const auto [address_text, length_text] = cut(range, '/');
  const std::optional<std::uint64_t> address = place ? 0 : parse_unsigned(address_text);
  if (address_text.empty() != place.has_value()) return refuse("the address is missing");
  if (!address) return refuse(format("'{}' is not an address", address_text));

  std::uint32_t access = 0;
  for (const char letter : letters) {
    const std::uint32_t bit = letter == 'r'   ? HW_BREAKPOINT_R
                              : letter == 'w' ? HW_BREAKPOINT_W
                              : letter == 'x' ? HW_BREAKPOINT_X
                                              : HW_BREAKPOINT_EMPTY;
    if (bit == 0 || (access & bit) != 0) return refuse(format("'{}' is not a kind of access", letters));
    access |= bit;
  }
  if (access == 0) access = HW_BREAKPOINT_RW;
  if ((access & HW_BREAKPOINT_X) != 0 && access != HW_BREAKPOINT_X)
    return refuse("one breakpoint can't watch both execution and data");

  const std::uint64_t of_data = place ? 0 : std::uint64_t{HW_BREAKPOINT_LEN_4};
  const std::uint64_t usual = access == HW_BREAKPOINT_X ? sizeof(long) : of_data;
  const auto length = length_text.empty() ? std::optional(usual) : parse_unsigned(length_text);
  if (!length || (*length == 0 && !length_text.empty()))
    return refuse(format("'{}' is not a length", length_text));
  return BreakpointSyntax{*address, *length, access, std::move(place)};
}

bool is_raw_code(std::string_view name) {
  if (!name.starts_with('r')) return false;
  const std::string_view digits = raw_digits(name);
  return !digits.empty() && name != "read" && std::all_of(digits.begin(), digits.end(), is_hex_digit);
}

Result<std::uint64_t> parse_raw_code(std::string_view name) {
  if (const auto code = parse_unsigned(raw_digits(name), 16)) return *code;
  return fail(ErrorKind::usage, format("the raw code '{}' is wider than 64 bits", name),
              "write at most 16 hexadecimal digits");
}

}  // namespace pmukit
