// Matching CPU ids and PMU identifiers as Linux's map files define it.
#pragma once

#include <string_view>

#include "events/catalog/catalog.hpp"

namespace pmukit {

/// Whether a POSIX extended regex matches the whole of `text`, ignoring letter case.
[[nodiscard]] bool matches_whole(std::string_view pattern, std::string_view text);

[[nodiscard]] bool matches_cpu_id(const catalog::CpuRule& rule, std::string_view id);

/// Whether the rule takes every model of an x86 family, as "AuthenticAMD-26-[[:xdigit:]]+" does.
[[nodiscard]] bool is_catch_all(const catalog::CpuRule& rule);

}  // namespace pmukit
