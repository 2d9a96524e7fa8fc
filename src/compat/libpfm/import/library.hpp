// The installed libpfm4. Only library.cpp sees its headers.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "compat/libpfm/dialect/format.hpp"

namespace pmukit::import::pfm {

using namespace pmukit::libpfm;

/// An event or an attribute. The texts are libpfm4's own constants.
struct Item {
  std::string_view name, description, equivalent;
  Entry entry;  // Without its texts.
  bool is_integer = false;
};

struct ListedEvent {
  Item item;
  std::vector<Item> masks, modifiers;
  std::array<Bits, 2> settings{};
};

struct ListedPmu {
  std::string_view name, description;
  PmuRecord record;
  std::vector<int> events;
  std::vector<std::string_view> event_names;
};

struct Listing {
  std::vector<ListedPmu> pmus;
  std::array<Item, kSettings> settings;
};

/// Starts libpfm4 so that it encodes for every PMU, whatever this machine's CPU is, and lists them.
Result<Listing> start_library();
Result<ListedEvent> list_event(int index);

struct Answer {
  Status status = Status::ok;
  Codes codes{};
  std::uint8_t count = 0;
  std::string qualified;  // Only if it was asked for.

  explicit operator bool() const { return status == Status::ok; }
};

/// `levels` are those that apply where the spec gives none.
[[nodiscard]] Answer ask(const std::string& spec, bool qualify = false, Bits levels = 0);

struct PerfAnswer {
  std::uint32_t type = 0;
  std::uint64_t config = 0;
  Bits excluded = 0;
};

/// With no level asked for. Nothing for an uncore PMU that this machine lacks.
[[nodiscard]] std::optional<PerfAnswer> ask_perf(const std::string& spec);

}  // namespace pmukit::import::pfm
