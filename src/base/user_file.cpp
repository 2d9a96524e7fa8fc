#include "base/user_file.hpp"

namespace pmukit {

std::string with_lf_line_ends(std::string text) {
  std::size_t kept = text.find('\r');
  if (kept == std::string::npos) return text;
  for (std::size_t i = kept; i < text.size(); ++i) {
    const bool starts_crlf = text[i] == '\r' && text[i + 1] == '\n';
    if (!starts_crlf) text[kept++] = text[i] == '\r' ? '\n' : text[i];
  }
  text.resize(kept);
  return text;
}

Result<std::string> read_user_file(const std::string& path, std::size_t limit) {
  return with_lf_line_ends(PMUKIT_TRY(read_text_file(path, limit)));
}

}  // namespace pmukit
