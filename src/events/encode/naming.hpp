// From bits back to names.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "events/encode/event.hpp"
#include "events/platform/platform.hpp"

namespace pmukit {

struct FieldValue {
  std::string_view name;  // A field of the PMU, or a whole word such as "config1".
  std::uint64_t value = 0;
};

/// Whether the code is one of those that take their response from config1, on Intel's cores.
[[nodiscard]] bool is_offcore_response(const Pmu& pmu, const Config& config);

/// The fields that give `config`, each bit once. Where fields overlap, the event's code decides which is
/// meant if it can, and otherwise the narrowest that holds the bits. Bits outside every field come as whole
/// words.
[[nodiscard]] std::vector<FieldValue> fields_of(const Pmu& pmu, const Config& config);

/// "event=0x24,umask=0x3f,cmask=2,inv"
[[nodiscard]] std::string spell_fields(const Pmu& pmu, std::span<const FieldValue> fields);
/// The event in perf's dialect with no table's name in it: "cpu/event=0x24,umask=0x3f/u".
[[nodiscard]] std::string spell_bits(const Event& event);

/// A name, and the fields to set beside it.
struct Naming {
  std::string_view name;
  std::optional<catalog::EventRow> row;  // None for a driver's alias.
  std::string_view source;               // The row's table: "linux", "libpfm4".
  std::vector<FieldValue> extra;
  bool overrides = false;  // One of `extra` replaces a value that the name sets.
  bool outvoted = false;   // An earlier table has the name too, so as a spec it may mean other bits.
};

/// The names with the code and unit mask of `config`, those that need the least beside them first. Names
/// whose own values must be overridden are left out, unless there are no others.
[[nodiscard]] std::vector<Naming> names_of(const Platform& platform, const Pmu& pmu, const Config& config);
/// Where no name has this unit mask: the names of the same code whose masks add up to it.
[[nodiscard]] std::vector<std::string_view> mask_parts(const Platform& platform, const Pmu& pmu,
                                                       const Config& config);

/// What the tables call the code of `config`, whatever its unit mask: "L2_RQSTS". Empty if nothing has it.
[[nodiscard]] std::string_view code_name(const Platform& platform, const Pmu& pmu, const Config& config);

/// Whether two readings count the same things on the same PMUs.
[[nodiscard]] bool same_meaning(std::span<const Event> a, std::span<const Event> b);

}  // namespace pmukit
