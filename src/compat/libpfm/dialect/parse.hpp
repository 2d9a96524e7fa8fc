// Parsing `[pmu::]EVENT[:attribute]...` against libpfm4's tables. Nothing here allocates.
#pragma once

#include <optional>
#include <string_view>

#include "compat/libpfm/dialect/tables.hpp"

namespace pmukit::libpfm {

enum class Reason : std::uint8_t {
  none,
  separator,
  unknown_event,
  unknown_attribute,
  bad_number_mask,
  bad_value,
  repeated,
  conflict,
  needs_mask,
  never_valid,
  needs_modifier,
  stray_modifier,
  fixed_modifier,
  edge_without_threshold,
  period_and_frequency,
  error,  // The Resolution has it.
};

/// Why a spec is refused: libpfm4's code, and the parts of a message. False if it isn't refused.
struct Refusal {
  Status status = Status::ok;
  Reason reason = Reason::none;
  std::string_view subject;           // The attribute at fault.
  std::string_view other;             // What it clashes with.
  std::uint64_t least = 0, most = 0;  // The values that it may take.
  MaskSet choices;                    // The masks of which one is needed.

  explicit operator bool() const { return status != Status::ok; }
};

/// A spec, cut at `::` and at the event's first delimiter.
struct Spec {
  std::optional<std::string_view> pmu;
  std::string_view body;  // All but the PMU.
  std::string_view event;
  std::string_view attributes;  // Empty, or each with its delimiter in front.

  static Spec parse(std::string_view text);
};

/// Whether a spec has a comma or white space, which is then the reason why it is refused.
[[nodiscard]] bool has_separator(std::string_view text);

/// Values by index, each given or not.
template <class Index, std::size_t kSize>
class Values {
 public:
  [[nodiscard]] Bits given() const { return given_; }
  [[nodiscard]] bool has(Index index) const { return (given_ & bit(index)) != 0; }
  /// 0 if it wasn't given.
  std::uint64_t operator[](Index index) const {
    return has(index) ? values_[static_cast<std::size_t>(index) % kSize] : 0;
  }
  /// False if it has another value already.
  bool set(Index index, std::uint64_t value) {
    if (has(index)) return (*this)[index] == value;
    given_ |= bit(index);
    values_[static_cast<std::size_t>(index) % kSize] = value;
    return true;
  }

 private:
  Bits given_ = 0;
  std::array<std::uint64_t, kSize>
      values_;  // Only the given ones are set: clearing all would slow every spec.
};

using Settings = Values<Setting, kSettings>;

/// What a spec asks for, with its aliases expanded.
struct ParsedSpec {
  const EventRecord* written_event = nullptr;
  const EventRecord* event = nullptr;
  MaskSet written_masks;
  MaskSet masks;
  std::optional<std::uint64_t> number;  // A mask given as a number.
  Values<std::size_t, kMostModifiers> modifiers;
  Bits written_modifiers = 0;  // Those that didn't come from an alias.
  Settings settings;
};

/// One `name` or `name=value`.
struct Attribute {
  /// Takes the first attribute off `attributes`, which may start with a delimiter.
  static Attribute take(std::string_view& attributes);
  /// An integer as C writes it; for a flag, one of 1, y, t, 0, n and f, or nothing at all.
  Refusal read(bool is_integer, std::uint64_t& into) const;

  std::string_view name;
  std::optional<std::string_view> value;
};

[[nodiscard]] bool is_integer(Setting setting);
/// Those of an event's settings that a layer has.
[[nodiscard]] Bits settings_of(const EventRecord& event, Layer layer);
/// Whether a layer has the modifier; perf's have settings for the levels instead.
[[nodiscard]] bool has_modifier(const ModifierRecord& modifier, Layer layer);

/// Reads `attribute` if it is one of the `allowed` settings; else refuses it as unknown.
Refusal read_setting(const Tables& tables, Bits allowed, const Attribute& attribute, Settings& settings);

/// `withheld` are settings that the machine lacks.
Refusal parse_attributes(const Tables& tables, const TableRecord& table, const EventRecord& event,
                         std::string_view attributes, Layer layer, Bits withheld, ParsedSpec& parsed);

}  // namespace pmukit::libpfm
