// One event in perf's syntax, cut into its parts. Nothing here knows what the names mean.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "events/spec/symbol_syntax.hpp"

namespace pmukit {

/// `key=value`, or a bare `key`.
struct TermSyntax {
  std::string_view key;
  std::optional<std::string_view> value;  // Without its quotes.
};

/// `head[/terms/][modifiers]`. The head is a name, a PMU, `subsystem:tracepoint`, `TYPE:CONFIG` or `mem:...`.
struct PerfSyntax {
  std::string_view head;
  std::optional<std::string_view> terms;
  std::string_view modifiers;
};

Result<PerfSyntax> parse_perf(std::string_view spec);

/// Reads what stands between the slashes, or in a sysfs alias.
Result<std::vector<TermSyntax>> parse_terms(std::string_view text);

struct BreakpointSyntax {
  std::uint64_t address = 0;
  std::uint64_t length = 0;  // 0: that of the symbol.
  std::uint32_t access = 0;  // HW_BREAKPOINT_* bits.
  std::optional<SymbolPlace> place;
};

[[nodiscard]] bool is_breakpoint(std::string_view head);
/// Reads `mem:ADDRESS[/LENGTH][:rwx]`, or the same with a symbol.
Result<BreakpointSyntax> parse_breakpoint(std::string_view head);

/// Whether `name` is `r` and hexadecimal digits, however many. `read` is a name: that code is `r0ead`.
[[nodiscard]] bool is_raw_code(std::string_view name);
Result<std::uint64_t> parse_raw_code(std::string_view name);

}  // namespace pmukit
