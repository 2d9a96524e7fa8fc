// The events that name a place in a program: uprobe:PATH:SYMBOL, uretprobe:PATH:SYMBOL and mem:SYMBOL.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.hpp"

namespace pmukit {

struct SymbolPlace {
  std::string file;    // Of a uprobe. A breakpoint's symbol is in the counted process.
  std::string symbol;  // Without its quotes.
  std::uint64_t offset = 0;
  bool on_return = false;
};

[[nodiscard]] bool is_uprobe(std::string_view spec);

/// If `text` starts with such an event, the length of its prefix, path and symbol; otherwise 0. Within that,
/// a comma, a slash or a colon is no punctuation of the spec's.
[[nodiscard]] std::size_t length_through_symbol(std::string_view text);

/// Reads that much of a spec.
Result<SymbolPlace> parse_symbol_place(std::string_view text);

}  // namespace pmukit
