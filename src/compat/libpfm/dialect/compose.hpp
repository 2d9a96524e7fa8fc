// From a parsed spec to register values, by libpfm4's rules, and between those and perf's config words.
#pragma once

#include "compat/libpfm/dialect/parse.hpp"
#include "events/machine/pmu.hpp"

namespace pmukit::libpfm {

struct Composition {
  Codes codes{};  // Without the privilege levels.
  std::uint8_t count = 1;
  MaskSet defaults;              // The masks that were added.
  ModifierRules modifier_rules;  // Of the masks together.
};

/// The event and its masks, with the modifiers that aliases stand for: what the names alone mean.
Refusal compose_names(const Tables& tables, const ParsedSpec& parsed, Composition& composition);

/// Adds the modifiers that were written, and makes the last checks. `own` are the codes as libpfm4 has them,
/// where those of `composition` have since been taken from another source.
Refusal compose_modifiers(const Tables& tables, const TableRecord& table, const ParsedSpec& parsed,
                          const std::optional<Codes>& own, Composition& composition);

/// Both steps, as libpfm4 itself encodes.
Refusal compose(const Tables& tables, const TableRecord& table, const ParsedSpec& parsed,
                Composition& composition);

/// `codes`, with the value that an empty filter register must have.
[[nodiscard]] Codes with_filter(const EventRecord& event, Codes codes);

[[nodiscard]] Config to_config(const TableRecord& table, const Codes& codes);
[[nodiscard]] Codes to_codes(const TableRecord& table, const Config& config);

}  // namespace pmukit::libpfm
