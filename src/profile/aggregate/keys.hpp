// What tells the rows of a report apart: perf's sort keys.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace pmukit::profile {

enum class Key : std::uint8_t {
  // Of a frame.
  symbol,
  dso,
  srcline,
  // Of a sample.
  comm,
  pid,
  tid,
  cpu,
  rank,
  time,
  // Of a branch.
  symbol_from,
  symbol_to,
  dso_from,
  dso_to,
  srcline_from,
  srcline_to,
  addr_from,
  addr_to,
  // Of a memory access.
  op,
  mem,
  snoop,
  tlb,
  locked,
  symbol_daddr,
  dso_daddr,
  dcacheline,
  daddr,
};

constexpr bool is_of_frame(Key key) { return key <= Key::srcline; }
constexpr bool is_of_branch(Key key) { return key >= Key::symbol_from && key <= Key::addr_to; }
constexpr bool is_of_access(Key key) { return key >= Key::op; }
constexpr bool is_number(Key key) { return key >= Key::pid && key <= Key::time; }
constexpr bool is_line(Key key) {
  return key == Key::srcline || key == Key::srcline_from || key == Key::srcline_to;
}
/// Whether its text has the name of a function, which may be long.
constexpr bool names_function(Key key) {
  return key == Key::symbol || key == Key::symbol_from || key == Key::symbol_to || key == Key::addr_from ||
         key == Key::addr_to;
}

[[nodiscard]] std::string_view to_string(Key key);
/// Reads a list with commas. A symbol brings its dso along.
Result<std::vector<Key>> parse_keys(std::string_view list);
[[nodiscard]] bool has_key(std::span<const Key> keys, Key key);

}  // namespace pmukit::profile
