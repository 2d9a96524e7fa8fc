// Text files that people write and save: tables, metrics, settings and lists of specs.
#pragma once

#include <cstddef>
#include <string>

#include "base/file.hpp"

namespace pmukit {

/// `text` with LF for each line's end, be it CRLF or a lone CR.
[[nodiscard]] std::string with_lf_line_ends(std::string text);

/// As read_text_file, with LF line ends. Not for the kernel's files, where a CR may be part of a name.
Result<std::string> read_user_file(const std::string& path, std::size_t limit = kLargestTextFile);

}  // namespace pmukit
