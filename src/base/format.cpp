#include "base/format.hpp"

#include <fmt/format.h>

namespace pmukit {

void vappend(std::string& out, fmt::string_view pattern, fmt::format_args args) {
  fmt::memory_buffer buffer;
  fmt::vformat_to(fmt::appender(buffer), pattern, args);
  out.append(buffer.data(), buffer.size());
}

}  // namespace pmukit
