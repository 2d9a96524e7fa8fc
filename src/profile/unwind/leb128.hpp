// DWARF's numbers of variable length.
#pragma once

#include <cstdint>

#include "profile/perfdata/cursor.hpp"

namespace pmukit::unwind {

inline std::uint64_t take_leb128(perfdata::Cursor& cursor, bool is_signed) {
  std::uint64_t value = 0;
  for (unsigned shift = 0;; shift += 7) {
    const auto byte = cursor.take<std::uint8_t>();
    if (shift < 64) value |= std::uint64_t{byte & 0x7fU} << shift;
    if ((byte & 0x80) != 0) continue;
    if (is_signed && (byte & 0x40) != 0 && shift + 7 < 64) value |= ~std::uint64_t{0} << (shift + 7);
    return value;
  }
}

// A negative number is held in two's complement, so that arithmetic on bad input wraps.
inline std::uint64_t uleb(perfdata::Cursor& cursor) { return take_leb128(cursor, false); }
inline std::uint64_t sleb(perfdata::Cursor& cursor) { return take_leb128(cursor, true); }

template <class Integer>
std::uint64_t widened(perfdata::Cursor& cursor) {
  return static_cast<std::uint64_t>(std::int64_t{cursor.take<Integer>()});
}

}  // namespace pmukit::unwind
