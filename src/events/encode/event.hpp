// An event resolved to bits on one PMU: what the planner places and the kernel opens.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "events/catalog/catalog.hpp"
#include "events/machine/pmu.hpp"
#include "events/spec/modifiers.hpp"
#include "events/spec/symbol_syntax.hpp"

namespace pmukit {

enum class EventKind : std::uint8_t {
  native,      // A code of the PMU's own.
  generic,     // PERF_TYPE_HARDWARE or PERF_TYPE_HW_CACHE: the driver chooses the code.
  software,    // config is a PERF_COUNT_SW_* value.
  tracepoint,  // config is the tracepoint's id.
  breakpoint,  // config1 is the address and config2 the length, as in perf_event_attr.
  tool,        // config is a ToolEvent; nothing is opened.
};

enum class ToolEvent : std::uint8_t { duration_time = 1, user_time, system_time };

struct Event {
  std::string label;         // What output calls it: the spec as written, or its `name=` term.
  std::string name;          // Its canonical name, without modifiers: "L2_RQSTS.MISS", "cycles".
  const Pmu* pmu = nullptr;  // Never null. Owned by the Platform.
  EventKind kind = EventKind::native;
  std::optional<std::uint32_t> type;  // perf_event_attr.type; none if the PMU isn't present.
  Config config{};                    // On a hybrid CPU, a generic event has its PMU's type in bits 32-63.
  std::uint32_t breakpoint_type = 0;  // HW_BREAKPOINT_* bits.
  Modifiers modifiers;

  /// Of a uprobe, or of a breakpoint that names a symbol. It has no type and no bits until it is counted.
  std::shared_ptr<const SymbolPlace> place;
  std::shared_ptr<const void> uprobe;  // Keeps the tracepoint that `config` then names.

  /// Events with one `item` are instances of one thing that the user named (an uncore's boxes, a hybrid
  /// CPU's core types); their counts add up. Items are numbered from 0 in the order written.
  std::uint32_t item = 0;
  /// Events with one `group` stood in one pair of braces. The first item is the leader.
  std::optional<std::uint32_t> group;

  double scale = 1;
  std::string unit;
  bool per_package = false;  // Every CPU of a package reads the same counter.
  bool snapshot = false;     // A level, not a running total.

  std::optional<std::uint64_t> period;     // As the spec gave it; the table's default is in `row`.
  std::optional<std::uint64_t> frequency;  // As the spec gave it.
  /// perf's other terms that set no bits, such as {"call-graph", "dwarf"}, {"no-inherit", "1"}, {"cpu",
  /// "0-3"}.
  std::vector<std::pair<std::string, std::string>> options;

  std::optional<catalog::EventRow> row;  // The table's row, if the event was named from one.
};

/// A flat list, in the order written.
using Events = std::vector<Event>;

}  // namespace pmukit
