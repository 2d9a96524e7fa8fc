// The catalog section that holds libpfm4's PMUs, events and unit masks, with the rules for combining them.
// libpfm4's API shows few of those rules, so compat/libpfm/import learns them from what it accepts and
// refuses.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "events/catalog/format.hpp"

namespace pmukit::libpfm {

using catalog::Range;

inline constexpr std::uint32_t kSectionTag = catalog::section_tag("PFM1");

/// libpfm4's error codes.
enum class Status : std::int8_t {
  ok = 0,
  unsupported = -1,
  invalid = -2,
  not_found = -4,
  combination = -5,
  unit_mask = -6,
  attribute = -8,
  value = -9,
  already_set = -10,
};

/// libpfm4's `pfm_os_t`: the registers' values, or a perf_event_attr with few or all of perf's settings.
enum class Layer : std::uint8_t { raw, perf, perf_extended };

/// What perf_event_attr holds beside the event's code, in libpfm4's order.
enum class Setting : std::uint8_t {
  user,
  kernel,
  hypervisor,
  period,
  frequency,
  precise,
  exclusive,
  guest,
  host,
  cpu,
  pinned,
  hardware_sampling,
  none,
};
inline constexpr std::size_t kSettings = static_cast<std::size_t>(Setting::none);

/// A set of an event's modifiers, or of Settings.
using Bits = std::uint16_t;
inline constexpr std::size_t kMostModifiers = 16;
constexpr Bits bit(std::size_t index) { return static_cast<Bits>(1U << index % kMostModifiers); }
constexpr Bits bit(Setting setting) { return bit(static_cast<std::size_t>(setting)); }
inline constexpr Bits kLevels = bit(Setting::user) | bit(Setting::kernel) | bit(Setting::hypervisor);

/// The control register's value, and those of up to two filter registers.
using Codes = std::array<std::uint64_t, 3>;

constexpr void add_bits(Codes& codes, const Codes& more) {
  for (std::size_t i = 0; i < codes.size(); ++i) codes[i] |= more[i];
}

/// A set of one event's unit masks, by their places in its list.
struct MaskSet {
  static constexpr std::size_t kCapacity = 128;
  std::uint64_t low = 0;
  std::uint64_t high = 0;

  struct Iterator;
  [[nodiscard]] constexpr Iterator begin() const;
  [[nodiscard]] static constexpr Iterator end();

  constexpr void add(std::size_t mask) { (mask < 64 ? low : high) |= std::uint64_t{1} << mask % 64; }
  [[nodiscard]] constexpr bool has(std::size_t mask) const {
    return ((mask < 64 ? low : high) >> mask % 64 & 1) != 0;
  }
  [[nodiscard]] constexpr bool empty() const { return (low | high) == 0; }
  [[nodiscard]] constexpr bool single() const {
    return std::has_single_bit(low | high) && (low == 0 || high == 0);
  }
  [[nodiscard]] constexpr std::size_t first() const {
    return static_cast<std::size_t>(low != 0 ? std::countr_zero(low) : 64 + std::countr_zero(high));
  }
  constexpr MaskSet operator&(MaskSet other) const { return {low & other.low, high & other.high}; }
  constexpr MaskSet operator|(MaskSet other) const { return {low | other.low, high | other.high}; }
  constexpr MaskSet operator-(MaskSet other) const { return {low & ~other.low, high & ~other.high}; }
  bool operator==(const MaskSet&) const = default;

  static constexpr MaskSet of(std::size_t mask) {
    MaskSet set;
    set.add(mask);
    return set;
  }
};

struct MaskSet::Iterator {
  MaskSet rest;
  constexpr std::size_t operator*() const { return rest.first(); }
  constexpr void operator++() { rest = rest - of(rest.first()); }
  bool operator==(const Iterator&) const = default;
};
constexpr MaskSet::Iterator MaskSet::begin() const { return {*this}; }
constexpr MaskSet::Iterator MaskSet::end() { return {}; }

/// Consecutive bits of one of the Codes.
struct CodeField {
  std::uint8_t word = 0;
  std::uint8_t shift = 0;
  std::uint8_t width = 0;

  [[nodiscard]] constexpr std::uint64_t largest() const { return (std::uint64_t{1} << width % 64) - 1; }
  [[nodiscard]] constexpr std::uint64_t get(const Codes& codes) const {
    return codes[word % 3] >> shift % 64 & largest();
  }
  constexpr void add(Codes& codes, std::uint64_t value) const { codes[word % 3] |= value << shift % 64; }
  constexpr void clear(Codes& codes) const { codes[word % 3] &= ~(largest() << shift % 64); }
};

/// What the API tells of an event or an attribute. Each text is followed by a NUL.
struct Entry {
  Range name{}, description{};
  Range equivalent{};  // The text that an alias stands for.
  std::uint64_t code = 0;
  std::uint8_t is_default = 0, is_precise = 0, is_speculative = 0, has_hardware_sampling = 0;
  std::uint32_t unused = 0;
};

struct ModifierRecord {
  Entry entry;
  Codes when_given{};  // Set with any value, as a filter's enable bit is.
  Codes when_set{};    // Set with any value but 0.
  CodeField field;
  std::uint8_t is_integer = 0;
  std::uint8_t least = 0;
  std::uint8_t count = 0;           // With it, there are at least this many codes.
  Setting setting = Setting::none;  // For u, k, h and g: what it means to perf.
  std::uint8_t unused = 0;
};

/// How a unit mask treats each of its event's modifiers. Any other is ORed in.
struct ModifierRules {
  Bits refuses = 0;   // Unless another of the masks takes it.
  Bits demands = 0;   // It must be given.
  Bits fixes = 0;     // It may be given only with the mask's own value.
  Bits replaces = 0;  // It takes the place of the mask's value.
  Bits ignores = 0;
};

struct MaskRecord {
  Entry entry;
  Codes codes{};  // With the event's own bits, and without those of default masks.
  // These index the MaskSets, of which the first is empty.
  std::uint32_t excludes = 0;
  std::uint32_t defaults = 0;            // Added, unless another of the masks lacks them here.
  std::array<std::uint32_t, 3> needs{};  // One of each set must be given too.
  ModifierRules modifier_rules;
  std::uint8_t count = 0;
  Status alone = Status::ok;  // If it has no needs, it is refused beside any other mask too.
};

/// PERF_TYPE_RAW, which here stands for the type of whichever PMU the event is on.
inline constexpr std::uint32_t kOwnType = 4;

struct EventRecord {
  Entry entry;
  Range masks{};  // Followed by two more records: for no mask at all, and for a mask given as a number.
  Range modifiers{};
  Range alias{};     // If there is one, the event exists only where the driver has that alias.
  MaskSet disputed;  // The masks, or no mask, to which some model's other tables give other bits.
  std::uint64_t config_fixup = 0;  // XORed into perf's config.
  std::uint32_t perf_type = 0;     // A PERF_TYPE_* value.
  std::array<Bits, 2> settings{};  // Those of the two perf layers.
  CodeField number_field;          // Where a mask given as a number goes.
  Status conflict = Status::combination;
  std::uint8_t shortest_mask = 0;  // The length of the shortest mask's name.
  std::uint8_t unused = 0;
  std::uint16_t empty_filter = 0;  // Stands in for a third code of 0.
};

/// How the codes become perf's config words.
enum class Layout : std::uint8_t {
  plain,     // config, config1
  filters,   // config, and the two halves of config1
  extended,  // The two halves of config.
  netburst,  // The two halves of config, the upper one first.
};

/// What the boxes of one kind share.
struct TableRecord {
  Range events{};
  Range family{};                         // The kernel's name for the PMU, without a box number.
  std::uint64_t control = 0;              // Bits of the first code that the kernel sets by itself.
  std::uint64_t enable = 0;               // Those of them that every raw encoding has.
  std::array<std::uint64_t, 3> levels{};  // Those that count in user, kernel and hypervisor mode.
  Bits perf_levels = 0;                   // The levels that perf can exclude.
  Layout layout = Layout::plain;
  std::uint8_t edge_needs_threshold = 0;
  std::uint8_t has_rows = 0;  // Its names are in the models' tables too.
  std::array<std::uint8_t, 3> unused{};
};

/// libpfm4's `pfm_pmu_type_t`.
enum class PmuType : std::uint8_t { core = 1, uncore, generic };

struct PmuRecord {
  Range name{}, description{};
  Range kernel_name{};
  Range model{};   // The first of the models that have it; empty if all do.
  Range not_on{};  // It isn't active on a CPU whose id starts with this glob.
  std::uint32_t id = 0;
  std::uint32_t table = 0;
  std::int16_t counters = 0, fixed_counters = 0;
  std::uint8_t most_codes = 0;
  PmuType type = PmuType::core;
  std::uint8_t is_default = 0, unused = 0;
};

/// A position among the section's PMUs.
enum class PmuIndex : std::uint32_t {};

/// The first is nameless, and stands for any other model.
struct ModelRecord {
  Range name{};
  Range pmus{};  // Of the members: indexes of PMUs, in the order that they are searched.
};

/// The section starts with this. Each Range has a byte offset, a multiple of 8, and a number of records.
struct Directory {
  Range text, slots, pmus, models, members, tables, events, masks, modifiers, sets;
  std::array<Entry, kSettings> settings;
};

/// One index serves every name. A slot's `row` counts from 1 among all records of its kind.
enum class Scope : std::uint8_t { pmus, models, events, masks };

/// `first` is where the list that holds the name starts.
constexpr std::uint32_t scoped_hash(std::uint32_t name_hash, Scope scope, std::uint32_t first) {
  return name_hash + (first * 4 + static_cast<std::uint32_t>(scope)) * 0x9e3779b1;
}

}  // namespace pmukit::libpfm
