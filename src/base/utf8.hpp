// Text that others choose, such as the names of threads, files and symbols. It may hold any bytes.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace pmukit::utf8 {

struct Character {
  std::optional<char32_t> code;  // None for a byte that starts no well-formed character.
  std::size_t size = 1;
};

/// The first character of `text`, which must not be empty.
[[nodiscard]] Character first_character(std::string_view text);
/// The bytes of a character.
[[nodiscard]] std::string encoded(char32_t code);

/// Well-formed UTF-8: each stray byte becomes U+FFFD. For formats that carry any character, such as protobuf.
[[nodiscard]] std::string repaired(std::string_view text);

/// Whether `text` is well formed, and has nothing that drives a terminal, breaks a line or reorders the text
/// around it: no C0, C1 or bidirectional control.
[[nodiscard]] bool is_printable(std::string_view text);
/// For people, on a terminal or a page: what is not printable becomes an escape such as \x1b or \u009b.
[[nodiscard]] std::string printable(std::string_view text);

/// The columns that printable text takes on a terminal.
[[nodiscard]] std::size_t display_width(std::string_view text);

}  // namespace pmukit::utf8
