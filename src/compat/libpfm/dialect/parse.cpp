#include "compat/libpfm/dialect/parse.hpp"

#include <cstring>

namespace pmukit::libpfm {
namespace {

constexpr bool is_delimiter(char c) { return c == ':' || c == '.'; }

/// The place of the first ':', '.' or '=' at or after `at`; else the end. Names are long, so it reads by
/// words.
inline std::size_t find_stop(std::string_view text, std::size_t at) {
  constexpr std::uint64_t kOnes = 0x0101010101010101;
  for (std::uint64_t word = 0; at + sizeof word <= text.size(); at += sizeof word) {
    std::memcpy(&word, text.data() + at, sizeof word);
    const auto zeros = [](std::uint64_t bytes) { return (bytes - kOnes) & ~bytes; };
    const std::uint64_t stops =
        (zeros(word ^ kOnes * ':') | zeros(word ^ kOnes * '.') | zeros(word ^ kOnes * '=')) & kOnes << 7;
    if (stops != 0) return at + static_cast<std::size_t>(std::countr_zero(stops)) / 8;
  }
  while (at < text.size() && !is_delimiter(text[at]) && text[at] != '=') ++at;
  return at;
}

/// Most of the modifiers that are tried have another length or first letter.
inline bool is_named(const Tables& tables, const Entry& entry, std::string_view name) {
  if (entry.name.count != name.size()) return false;
  const std::string_view own = tables.text(entry.name);
  return !own.empty() && to_lower(name[0]) == own[0] && (name.size() == 1 || same_name(own, name));
}

class AttributeParser {
 public:
  AttributeParser(const Tables& tables, Layer layer, Bits withheld, ParsedSpec& parsed)
      : tables_(tables),
        event_(*parsed.event),
        layer_(layer),
        settings_(settings_of(event_, layer) & ~withheld),
        parsed_(parsed) {}

  /// `depth` counts the aliases that led here.
  Refusal read(std::string_view attributes, int depth) {
    while (!attributes.empty()) {
      if (Refusal refusal = read_one(Attribute::take(attributes), depth)) return refusal;
    }
    return {};
  }

  /// libpfm4 reports a repeated modifier only when it has read the whole spec.
  [[nodiscard]] Refusal finish() const {
    if (repeated_.empty()) return {};
    return {Status::already_set, Reason::repeated, repeated_};
  }

 private:
  Refusal read_one(const Attribute& attribute, int depth) {
    if (attribute.name.size() > 1 && attribute.name[0] == '0' && to_lower(attribute.name[1]) == 'x') {
      return read_number(attribute);
    }
    const bool may_be_mask = !attribute.value && attribute.name.size() >= event_.shortest_mask;
    if (const MaskRecord* mask = may_be_mask ? tables_.find_mask(event_, attribute.name) : nullptr) {
      return read_mask(*mask, depth);
    }
    // The levels are the most common, and perf's layers have no modifiers of their names.
    if (layer_ != Layer::raw && !attribute.value && (attribute.name == "u" || attribute.name == "k")) {
      const Setting level = attribute.name == "u" ? Setting::user : Setting::kernel;
      if ((settings_ & bit(level)) != 0 && parsed_.settings.set(level, 1)) return {};
    }
    const auto modifiers = tables_.modifiers(event_);
    for (std::size_t i = 0; i < modifiers.size(); ++i) {
      const ModifierRecord& modifier = modifiers[i];
      if (!is_named(tables_, modifier.entry, attribute.name) || !has_modifier(modifier, layer_)) continue;
      std::uint64_t value = 0;
      if (Refusal refusal = attribute.read(modifier.is_integer != 0, value)) return refusal;
      const bool is_level = (bit(modifier.setting) & kLevels) != 0;
      if (!(is_level ? parsed_.settings.set(modifier.setting, value) : parsed_.modifiers.set(i, value))) {
        repeated_ = attribute.name;
      }
      if (modifier.setting == Setting::guest && value != 0) parsed_.settings.set(Setting::guest, 1);
      if (depth == 0 && !is_level) parsed_.written_modifiers |= bit(i);
      return {};
    }
    Refusal refusal = read_setting(tables_, settings_, attribute, parsed_.settings);
    if (refusal.reason != Reason::repeated) return refusal;
    repeated_ = attribute.name;
    return {};
  }

  Refusal read_number(const Attribute& attribute) {
    const auto number = parse_c_unsigned(attribute.name);
    if (!number || parsed_.number || !parsed_.masks.empty() || event_.number_field.width == 0) {
      return {Status::attribute, Reason::bad_number_mask, attribute.name};
    }
    if (attribute.value) return {Status::value, Reason::bad_number_mask, attribute.name};
    parsed_.number = number;
    return {};
  }

  Refusal read_mask(const MaskRecord& mask, int depth) {
    constexpr int kDeepestAlias = 8;
    if (parsed_.number) return {Status::attribute, Reason::bad_number_mask, tables_.text(mask.entry.name)};
    const auto index = static_cast<std::size_t>(&mask - tables_.masks(event_).data());
    if (depth == 0) parsed_.written_masks.add(index);
    std::string_view equivalent = tables_.text(mask.entry.equivalent);
    if (equivalent.empty()) {
      parsed_.masks.add(index);
      return {};
    }
    if (depth == kDeepestAlias)
      return {Status::attribute, Reason::never_valid, tables_.text(mask.entry.name)};
    return read(equivalent, depth + 1);
  }

  const Tables& tables_;
  const EventRecord& event_;
  Layer layer_;
  Bits settings_;
  ParsedSpec& parsed_;
  std::string_view repeated_;
};

}  // namespace

Spec Spec::parse(std::string_view text) {
  Spec spec{.body = text};
  std::size_t end = find_stop(text, 0);
  if (end + 1 < text.size() && text[end] == ':' && text[end + 1] == ':') {
    spec.pmu = text.substr(0, end);
    spec.body.remove_prefix(end + 2);
    end = find_stop(text, end + 2) - (end + 2);
  }
  while (end < spec.body.size() && !is_delimiter(spec.body[end])) ++end;
  spec.event = {spec.body.data(), end};
  spec.attributes = {spec.body.data() + end, spec.body.size() - end};
  return spec;
}

bool has_separator(std::string_view text) { return text.find_first_of(", \t\n") != std::string_view::npos; }

Attribute Attribute::take(std::string_view& attributes) {
  const std::size_t start = !attributes.empty() && is_delimiter(attributes.front()) ? 1 : 0;
  std::size_t end = find_stop(attributes, start);
  Attribute attribute{{attributes.data() + start, end - start}};
  if (end < attributes.size() && attributes[end] == '=') {
    const std::size_t first = ++end;
    while (end < attributes.size() && !is_delimiter(attributes[end])) ++end;
    attribute.value = attributes.substr(first, end - first);
  }
  attributes.remove_prefix(end);
  return attribute;
}

Refusal Attribute::read(bool is_integer, std::uint64_t& into) const {
  std::optional<std::uint64_t> number;
  if (is_integer) {
    number = parse_c_unsigned(value.value_or(""));
  } else if (!value) {
    number = 1;
  } else if (value->size() == 1) {
    const char letter = to_lower(value->front());
    if (letter == '1' || letter == 'y' || letter == 't') number = 1;
    if (letter == '0' || letter == 'n' || letter == 'f') number = 0;
  }
  if (!number)
    return {
        .status = Status::value, .reason = Reason::bad_value, .subject = name, .most = is_integer ? 0U : 1U};
  into = *number;
  return {};
}

bool is_integer(Setting setting) {
  return setting == Setting::period || setting == Setting::frequency || setting == Setting::precise ||
         setting == Setting::cpu;
}

Bits settings_of(const EventRecord& event, Layer layer) {
  return layer == Layer::raw ? Bits{0} : event.settings[layer == Layer::perf ? 0 : 1];
}

bool has_modifier(const ModifierRecord& modifier, Layer layer) {
  return layer == Layer::raw || (bit(modifier.setting) & kLevels) == 0;
}

Refusal read_setting(const Tables& tables, Bits allowed, const Attribute& attribute, Settings& settings) {
  for (std::size_t i = 0; i < kSettings; ++i) {
    const auto setting = static_cast<Setting>(i);
    if ((allowed & bit(i)) == 0 || !is_named(tables, tables.setting(setting), attribute.name)) continue;
    std::uint64_t value = 0;
    if (Refusal refusal = attribute.read(is_integer(setting), value)) return refusal;
    if (settings.set(setting, value)) return {};
    return {Status::already_set, Reason::repeated, attribute.name};
  }
  return {Status::attribute, Reason::unknown_attribute, attribute.name};
}

Refusal parse_attributes(const Tables& tables, const TableRecord& table, const EventRecord& event,
                         std::string_view attributes, Layer layer, Bits withheld, ParsedSpec& parsed) {
  parsed.written_event = parsed.event = &event;
  std::string_view implied = tables.text(event.entry.equivalent);
  if (!implied.empty()) {
    const EventRecord* target = tables.find_event(table, Attribute::take(implied).name);
    // libpfm4 doesn't follow an alias of an alias, so that one has codes of its own.
    if (target != nullptr && target->entry.equivalent.count == 0) parsed.event = target;
  }
  AttributeParser reader(tables, layer, withheld, parsed);
  if (Refusal refusal = reader.read(parsed.event != &event ? implied : "", 1)) return refusal;
  if (Refusal refusal = reader.read(attributes, 0)) return refusal;
  return reader.finish();
}

}  // namespace pmukit::libpfm
