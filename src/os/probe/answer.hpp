// What pmukit-probe answers on its standard input, which is a socket: one message of lines.
//
//   pmukit-probe p|r PATH SYMBOL OFFSET    ok, the tracepoint's id, its name
//   pmukit-probe address PID SYMBOL        ok, the address, the size
//
// A failure is the number of its ErrorKind, its cause and its remedy.
#pragma once

#include <cstddef>
#include <string_view>

namespace pmukit::probe {

inline constexpr std::string_view kSuccess = "ok";
inline constexpr std::size_t kLongestAnswer = 16384;

}  // namespace pmukit::probe
