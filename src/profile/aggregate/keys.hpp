// What tells the rows of a report apart: perf's sort keys.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace pmukit::profile {

/// The first three are of a frame, and the others of a sample.
enum class Key : std::uint8_t { symbol, dso, srcline, comm, pid, tid, cpu };

constexpr bool is_of_frame(Key key) { return key <= Key::srcline; }
constexpr bool is_number(Key key) { return key >= Key::pid && key <= Key::cpu; }

[[nodiscard]] std::string_view to_string(Key key);
/// Reads a list with commas. A symbol brings its dso along.
Result<std::vector<Key>> parse_keys(std::string_view list);
[[nodiscard]] bool has_key(std::span<const Key> keys, Key key);

}  // namespace pmukit::profile
