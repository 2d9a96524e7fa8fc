#pragma once

#include <array>

#include "pmukit/result.hpp"

namespace pmukit {

/// As C and Python call it.
inline const char* kind_name(ErrorKind kind) {
  static constexpr std::array kNames = {"usage",     "bad_input", "unknown_event", "other_cpu",
                                        "ambiguous", "no_pmu",    "permission",    "unsupported",
                                        "conflict",  "limit",     "system"};
  static_assert(kNames.size() == static_cast<std::size_t>(ErrorKind::system) + 1);
  return kNames[static_cast<std::size_t>(kind)];
}

}  // namespace pmukit
