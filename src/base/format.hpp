// fmt, compiled once: other files see only its light core header.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

namespace pmukit {

void vappend(std::string& out, fmt::string_view pattern, fmt::format_args args);

/// Appends formatted text to `out`. Never depends on the locale.
template <class... Args>
void append(std::string& out, fmt::format_string<Args...> pattern, Args&&... args) {
  vappend(out, pattern, fmt::make_format_args(args...));
}

template <class... Args>
[[nodiscard]] std::string format(fmt::format_string<Args...> pattern, Args&&... args) {
  std::string out;
  vappend(out, pattern, fmt::make_format_args(args...));
  return out;
}

}  // namespace pmukit
