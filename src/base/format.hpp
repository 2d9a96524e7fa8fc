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

#if __has_include(<format>)
/// An object, since a call of a function by this name would also find std::format, through its arguments.
inline constexpr struct Format {
  template <class... Args>
  [[nodiscard]] std::string operator()(fmt::format_string<Args...> pattern, Args&&... args) const {
    std::string out;
    append(out, pattern, std::forward<Args>(args)...);
    return out;
  }
} format;
#else
template <class... Args>
[[nodiscard]] std::string format(fmt::format_string<Args...> pattern, Args&&... args) {
  std::string out;
  vappend(out, pattern, fmt::make_format_args(args...));
  return out;
}
#endif

}  // namespace pmukit
