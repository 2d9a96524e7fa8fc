#include "profile/export/json.hpp"

#include "base/utf8.hpp"

namespace pmukit::profile::json {

std::string text(std::string_view text) {
  std::string out = "\"";
  for (const char c : utf8::printable(text)) {
    if (c == '"' || c == '\\') out += '\\';
    out += c;
  }
  return out += '"';
}

}  // namespace pmukit::profile::json
