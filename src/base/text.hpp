// ASCII text helpers. None depends on the locale.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace pmukit {

constexpr char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + ('a' - 'A')) : c; }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return to_lower(c) >= 'a' && to_lower(c) <= 'z'; }
constexpr bool is_hex_digit(char c) { return is_digit(c) || (to_lower(c) >= 'a' && to_lower(c) <= 'f'); }
constexpr bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

/// Equality that ignores letter case.
constexpr bool same_name(std::string_view a, std::string_view b) {
  if (a.size() != b.size()) return false;
  if (a == b) return true;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (to_lower(a[i]) != to_lower(b[i])) return false;
  }
  return true;
}

[[nodiscard]] std::string to_lower(std::string_view text);
[[nodiscard]] std::string to_upper(std::string_view text);
[[nodiscard]] std::string_view trim(std::string_view text);

/// Whether `text` holds `part`, ignoring letter case.
[[nodiscard]] bool contains_name(std::string_view text, std::string_view part);

/// Shell-style matching with `*`, `?` and `[...]`, ignoring letter case.
[[nodiscard]] bool matches_glob(std::string_view pattern, std::string_view text);
[[nodiscard]] bool is_glob(std::string_view text);

/// The text before and after the first `separator`; the second is empty if there is none.
constexpr std::pair<std::string_view, std::string_view> cut(std::string_view text, char separator) {
  const std::size_t at = text.find(separator);
  if (at == std::string_view::npos) return {text, {}};
  return {text.substr(0, at), text.substr(at + 1)};
}

/// The trimmed, non-empty pieces between separators.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, char separator);

/// Every line, blank ones too (so index + 1 is the line number), without LF or CRLF.
[[nodiscard]] std::vector<std::string_view> lines(std::string_view text);

template <class Range>
[[nodiscard]] std::string join(const Range& pieces, std::string_view separator) {
  std::string out;
  bool first = true;
  for (const auto& piece : pieces) {
    if (!std::exchange(first, false)) out += separator;
    out += piece;
  }
  return out;
}

/// The whole of `text` as a number in `base`; nothing on overflow or stray characters.
[[nodiscard]] std::optional<std::uint64_t> parse_unsigned(std::string_view text, int base);
/// Hexadecimal after `0x`, else decimal: `010` is ten, as in perf.
[[nodiscard]] std::optional<std::uint64_t> parse_unsigned(std::string_view text);
/// As C reads it: `010` is eight, as in libpfm4, pmcstat and OProfile.
[[nodiscard]] std::optional<std::uint64_t> parse_c_unsigned(std::string_view text);
/// A finite number.
[[nodiscard]] std::optional<double> parse_double(std::string_view text);

/// "0x1a8"; zero is "0x0".
[[nodiscard]] std::string hex(std::uint64_t value);

/// Orders names so that `imc_2` comes before `imc_10`.
[[nodiscard]] bool natural_less(const std::string& a, const std::string& b);

}  // namespace pmukit
