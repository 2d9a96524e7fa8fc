#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/error.hpp"

namespace pmukit {

/// Whose spelling a spec is in. `automatic` accepts a spec if every dialect that can read it agrees.
enum class Dialect : std::uint8_t { automatic, perf, libpfm, pmcstat, ocount, operf };

inline constexpr std::array kDialects = {Dialect::perf, Dialect::libpfm, Dialect::pmcstat, Dialect::ocount,
                                         Dialect::operf};

Result<Dialect> parse_dialect(std::string_view name);
[[nodiscard]] std::string_view to_string(Dialect dialect);

}  // namespace pmukit
