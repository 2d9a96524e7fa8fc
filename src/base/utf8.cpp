#include "base/utf8.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "base/format.hpp"

namespace pmukit::utf8 {
namespace {

struct CodeRange {
  char32_t first, last;
};

/// Unicode's categories Cc, Zl and Zp, and its property Bidi_Control.
constexpr auto kControls = std::to_array<CodeRange>(
    {{0, 0x1f}, {0x7f, 0x9f}, {0x61c, 0x61c}, {0x200e, 0x200f}, {0x2028, 0x202e}, {0x2066, 0x2069}});

// The main blocks of each. wcwidth would need a locale, which a static program can't count on.
constexpr auto kZeroWidth = std::to_array<CodeRange>({{0x300, 0x36f}, {0x200b, 0x200d}, {0xfe00, 0xfe0f}});
constexpr auto kDoubleWidth = std::to_array<CodeRange>({{0x1100, 0x115f},
                                                        {0x2e80, 0xa4cf},
                                                        {0xac00, 0xd7a3},
                                                        {0xf900, 0xfaff},
                                                        {0xff01, 0xff60},
                                                        {0x1f300, 0x1faff},
                                                        {0x20000, 0x3fffd}});

bool is_in(std::span<const CodeRange> ranges, char32_t code) {
  return std::ranges::any_of(ranges,
                             [&](CodeRange range) { return range.first <= code && code <= range.last; });
}

bool is_plain_ascii(std::string_view text) {
  return std::all_of(text.begin(), text.end(), [](char c) { return c >= ' ' && c <= '~'; });
}

template <class Visit>
void for_each_character(std::string_view text, Visit visit) {
  while (!text.empty()) {
    const Character character = first_character(text);
    visit(character.code, text.substr(0, character.size));
    text.remove_prefix(character.size);
  }
}

}  // namespace

Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return {lead};
  const std::size_t size = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  if (lead < 0xc0 || lead > 0xf4 || text.size() < size) return {};
  char32_t code = lead & (0x7fU >> size);
  for (const char next : text.substr(1, size - 1)) {
    if ((next & 0xc0) != 0x80) return {};
    code = code << 6U | static_cast<char32_t>(next & 0x3f);
  }
  constexpr std::array<char32_t, 5> kLeastOfSize = {0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  if (code < kLeastOfSize[size] || code > 0x10ffff || is_surrogate) return {};
  return {code, size};
}

std::string encoded(char32_t code) {
  if (code < 0x80) return {static_cast<char>(code)};
  const std::size_t size = code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
  std::string bytes(size, '\0');
  for (std::size_t i = size - 1; i > 0; --i, code >>= 6U)
    bytes[i] = static_cast<char>(0x80U | (code & 0x3fU));
  bytes[0] = static_cast<char>(0xf00U >> size | code);  // As many leading ones as there are bytes.
  return bytes;
}

std::string repaired(std::string_view text) {
  if (is_plain_ascii(text)) return std::string(text);
  std::string out;
  for_each_character(text, [&](auto code, std::string_view bytes) { out += code ? bytes : "\ufffd"; });
  return out;
}

bool is_printable(std::string_view text) { return is_plain_ascii(text) || printable(text) == text; }

std::string printable(std::string_view text) {
  if (is_plain_ascii(text)) return std::string(text);
  std::string out;
  for_each_character(text, [&](std::optional<char32_t> code, std::string_view bytes) {
    if (code && !is_in(kControls, *code)) {
      out += bytes;
    } else if (code && bytes.size() > 1) {
      append(out, "\\u{:04x}", static_cast<unsigned>(*code));
    } else {
      append(out, "\\x{:02x}", static_cast<unsigned char>(bytes.front()));
    }
  });
  return out;
}

std::size_t display_width(std::string_view text) {
  if (is_plain_ascii(text)) return text.size();
  std::size_t width = 0;
  for_each_character(text, [&](std::optional<char32_t> code, std::string_view /*bytes*/) {
    if (code && is_in(kZeroWidth, *code)) return;
    width += code && is_in(kDoubleWidth, *code) ? 2U : 1U;
  });
  return width;
}

}  // namespace pmukit::utf8
