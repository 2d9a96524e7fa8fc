// The event names that perf builds in: generic hardware and cache events, software events and tool events.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "events/encode/event.hpp"

namespace pmukit {

struct Symbol {
  std::string_view name;
  std::string_view alias;
  EventKind kind;
  std::uint64_t config;
  std::string_view description;
};

[[nodiscard]] std::span<const Symbol> symbols();
[[nodiscard]] const Symbol* find_symbol(std::string_view name);
[[nodiscard]] const Symbol* find_symbol(EventKind kind, std::uint64_t config);

/// The PERF_TYPE_HW_CACHE config for a name such as "L1-dcache-load-misses"; none if it is no cache event.
[[nodiscard]] std::optional<std::uint64_t> parse_cache_event(std::string_view name);
/// False for an operation that the cache doesn't have, such as a store to the instruction TLB.
[[nodiscard]] bool is_valid_cache_event(std::uint64_t config);
/// perf's canonical name; empty if a part of `config` is out of range.
[[nodiscard]] std::string cache_event_name(std::uint64_t config);
[[nodiscard]] std::string cache_event_description(std::uint64_t config);
/// Every valid cache event.
[[nodiscard]] std::vector<std::uint64_t> cache_events();

}  // namespace pmukit
