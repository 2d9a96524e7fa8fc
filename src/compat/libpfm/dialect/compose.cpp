#include "compat/libpfm/dialect/compose.hpp"

#include <algorithm>

namespace pmukit::libpfm {
namespace {

/// The spec's masks, or the record that stands for none or for a number.
MaskSet mask_records(const ParsedSpec& parsed) {
  if (!parsed.masks.empty()) return parsed.masks;
  return MaskSet::of(parsed.number ? number_mask(*parsed.event) : no_mask(*parsed.event));
}

std::string_view mask_name(const Tables& tables, const ParsedSpec& parsed, std::size_t index) {
  return tables.text(tables.mask(*parsed.event, index).entry.name);
}

Refusal check_ranges(const Tables& tables, const ParsedSpec& parsed) {
  if (parsed.number && *parsed.number > parsed.event->number_field.largest()) {
    return {.status = Status::attribute,
            .reason = Reason::bad_value,
            .subject = "a unit mask",
            .most = parsed.event->number_field.largest()};
  }
  if (parsed.modifiers.given() == 0) return {};
  const auto modifiers = tables.modifiers(*parsed.event);
  for (std::size_t i = 0; i < modifiers.size(); ++i) {
    const ModifierRecord& modifier = modifiers[i];
    const std::uint64_t value = parsed.modifiers[i];
    if (!parsed.modifiers.has(i) || (value >= modifier.least && value <= modifier.field.largest())) continue;
    return {Status::value,  Reason::bad_value,       tables.text(modifier.entry.name), {},
            modifier.least, modifier.field.largest()};
  }
  return {};
}

Refusal check_conflicts(const Tables& tables, const ParsedSpec& parsed, MaskSet masks) {
  const EventRecord& event = *parsed.event;
  for (const std::size_t index : masks.single() ? MaskSet() : masks) {
    if (const MaskSet clashes = tables.set(tables.mask(event, index).excludes) & masks; !clashes.empty()) {
      return {event.conflict, Reason::conflict, mask_name(tables, parsed, index),
              mask_name(tables, parsed, clashes.first())};
    }
  }
  return {};
}

Refusal check_needs(const Tables& tables, const ParsedSpec& parsed, MaskSet masks) {
  const EventRecord& event = *parsed.event;
  for (const std::size_t index : masks) {
    const MaskRecord& mask = tables.mask(event, index);
    if (mask.alone == Status::ok) continue;
    const std::string_view name = mask_name(tables, parsed, index);
    if (index == no_mask(event))
      return {.status = mask.alone, .reason = Reason::needs_mask, .choices = {~0ULL, ~0ULL}};
    if (mask.needs[0] == 0) return {mask.alone, Reason::never_valid, name};
    for (const std::uint32_t need : mask.needs) {
      if (need != 0 && (tables.set(need) & masks).empty()) {
        return {
            .status = mask.alone, .reason = Reason::needs_mask, .subject = name, .choices = tables.set(need)};
      }
    }
  }
  return {};
}

/// Applies those of the spec's modifiers that are in `chosen`.
Refusal apply_modifiers(const Tables& tables, const ParsedSpec& parsed, Bits chosen,
                        const std::optional<Codes>& own, Composition& composition) {
  if (chosen == 0) return {};
  const auto modifiers = tables.modifiers(*parsed.event);
  const ModifierRules& modifier_rules = composition.modifier_rules;
  for (std::size_t i = 0; i < modifiers.size(); ++i) {
    if ((chosen & ~modifier_rules.ignores & bit(i)) == 0) continue;
    const ModifierRecord& modifier = modifiers[i];
    const std::uint64_t value = parsed.modifiers[i];
    const std::uint64_t fixed = modifier.field.get(composition.codes);
    const bool is_disputed = own && modifier.field.get(*own) != fixed;
    if ((modifier_rules.fixes & bit(i)) != 0 && value != fixed &&
        !(own && value == modifier.field.get(*own))) {
      return {
          Status::already_set, Reason::fixed_modifier, tables.text(modifier.entry.name), {}, fixed, fixed};
    }
    if (is_disputed || (modifier_rules.replaces & bit(i)) != 0) modifier.field.clear(composition.codes);
    modifier.field.add(composition.codes, value);
    add_bits(composition.codes, modifier.when_given);
    if (value != 0) add_bits(composition.codes, modifier.when_set);
    composition.count = std::max(composition.count, modifier.count);
  }
  return {};
}

}  // namespace

Refusal compose_names(const Tables& tables, const ParsedSpec& parsed, Composition& composition) {
  const EventRecord& event = *parsed.event;
  const MaskSet masks = mask_records(parsed);
  if (Refusal refusal = check_conflicts(tables, parsed, masks)) return refusal;
  if (Refusal refusal = check_ranges(tables, parsed)) return refusal;
  if (Refusal refusal = check_needs(tables, parsed, masks)) return refusal;

  ModifierRules& modifier_rules = composition.modifier_rules;
  modifier_rules.refuses = static_cast<Bits>(~0U);
  composition.defaults = {~0ULL, ~0ULL};
  for (const std::size_t index : masks) {
    const MaskRecord& mask = tables.mask(event, index);
    add_bits(composition.codes, mask.codes);
    composition.count = std::max(composition.count, mask.count);
    composition.defaults = composition.defaults & tables.set(mask.defaults);
    modifier_rules.refuses &= mask.modifier_rules.refuses;
    modifier_rules.demands |= mask.modifier_rules.demands;
    modifier_rules.fixes |= mask.modifier_rules.fixes;
    modifier_rules.replaces |= mask.modifier_rules.replaces;
    modifier_rules.ignores |= mask.modifier_rules.ignores;
  }
  // The record for no mask has its defaults' bits already.
  if (!parsed.masks.empty()) {
    for (const std::size_t index : MaskSet(composition.defaults)) {  // One default may rule out later ones.
      if (!composition.defaults.has(index)) continue;
      composition.defaults =
          composition.defaults & (tables.set(tables.mask(event, index).defaults) | MaskSet::of(index));
    }
    for (const std::size_t index : composition.defaults)
      add_bits(composition.codes, tables.mask(event, index).codes);
  }
  if (parsed.number) event.number_field.add(composition.codes, *parsed.number);
  return apply_modifiers(tables, parsed, parsed.modifiers.given() & ~parsed.written_modifiers, {},
                         composition);
}

Refusal compose_modifiers(const Tables& tables, const TableRecord& table, const ParsedSpec& parsed,
                          const std::optional<Codes>& own, Composition& composition) {
  if (Refusal refusal = apply_modifiers(tables, parsed, parsed.written_modifiers, own, composition))
    return refusal;
  const auto first_name = [&](Bits modifiers) {
    const auto all = tables.modifiers(*parsed.event);
    const auto index = static_cast<std::size_t>(std::countr_zero(modifiers));
    return index < all.size() ? tables.text(all[index].entry.name) : "";
  };
  if (const Bits stray = parsed.modifiers.given() & composition.modifier_rules.refuses; stray != 0) {
    return {Status::attribute, Reason::stray_modifier, first_name(stray)};
  }
  if (const Bits missing = composition.modifier_rules.demands & ~parsed.modifiers.given(); missing != 0) {
    return {Status::attribute, Reason::needs_modifier, first_name(missing)};
  }
  constexpr std::uint64_t kEdge = 1U << 18;
  constexpr std::uint64_t kThreshold = 0xffU << 24;
  if (table.edge_needs_threshold != 0 && (composition.codes[0] & (kEdge | kThreshold)) == kEdge &&
      !(own && parsed.written_modifiers == 0)) {
    return {Status::attribute, Reason::edge_without_threshold};
  }
  composition.codes = with_filter(*parsed.event, composition.codes);
  for (std::size_t word = composition.count; word < composition.codes.size(); ++word) {
    if (composition.codes[word] != 0) composition.count = static_cast<std::uint8_t>(word + 1);
  }
  return {};
}

Refusal compose(const Tables& tables, const TableRecord& table, const ParsedSpec& parsed,
                Composition& composition) {
  if (Refusal refusal = compose_names(tables, parsed, composition)) return refusal;
  return compose_modifiers(tables, table, parsed, {}, composition);
}

Codes with_filter(const EventRecord& event, Codes codes) {
  if (codes[2] == 0) codes[2] = event.empty_filter;
  return codes;
}

Config to_config(const TableRecord& table, const Codes& codes) {
  const std::uint64_t first = codes[0] & ~table.control;
  switch (table.layout) {
    case Layout::filters:
      return {first, codes[1] | codes[2] << 32};
    case Layout::extended:
      return {first | codes[1] << 32};
    case Layout::netburst:
      return {first << 32 | codes[1]};
    case Layout::plain:
      break;
  }
  return {first, codes[1], codes[2]};
}

Codes to_codes(const TableRecord& table, const Config& config) {
  constexpr std::uint64_t kLowHalf = 0xffffffff;
  switch (table.layout) {
    case Layout::filters:
      return {config[0] | table.enable, config[1] & kLowHalf, config[1] >> 32};
    case Layout::extended:
      return {(config[0] & kLowHalf) | table.enable, config[0] >> 32};
    case Layout::netburst:
      return {config[0] >> 32, config[0] & kLowHalf};
    case Layout::plain:
      break;
  }
  return {config[0] | table.enable, config[1], config[2]};
}

}  // namespace pmukit::libpfm
