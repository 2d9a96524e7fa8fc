// Learning libpfm4's rules for one event from what it accepts and refuses.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "compat/libpfm/import/probe.hpp"

namespace pmukit::import::pfm {

/// MaskRecord describes the fields.
struct LearnedMask {
  std::optional<Combination> combination;  // The fewest other attributes that libpfm4 needs to accept it.
  Status alone = Status::ok;
  Codes codes{};
  std::uint8_t count = 0;
  MaskSet excludes, defaults;
  std::vector<MaskSet> needs;
  ModifierRules modifier_rules;
};

struct LearnedMasks {
  std::vector<LearnedMask> masks;  // With the two for no mask and for a number.
  CodeField number_field;
  Status conflict = Status::combination;
};

/// Tries each mask alone and with each other one. A mask's bits are those that all its encodings share.
[[nodiscard]] LearnedMasks learn_masks(Probe& probe);

/// By code and name.
using KnownModifiers = std::map<std::pair<std::uint64_t, std::string_view>, ModifierRecord>;

/// What the events of one PMU have shown so far.
struct LearnedModifiers {
  KnownModifiers* elsewhere = nullptr;  // Those of earlier PMUs, for a modifier whose effect no mask shows.
  bool is_uniform = false;              // A modifier means the same on each event.
  bool edge_needs_threshold = false;
  std::map<std::uint64_t, ModifierRecord> modifiers;  // By code.
};

/// Finds each modifier's bits and range, and how each mask treats it. The records have no entries.
[[nodiscard]] std::vector<ModifierRecord> learn_modifiers(Probe& probe, std::vector<LearnedMask>& masks,
                                                          LearnedModifiers& learned);

}  // namespace pmukit::import::pfm
