#include "encoding.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "events/encode/resolve.hpp"

namespace pmukit::dropin {
namespace {

constexpr Refusal kUnknown{Status::not_found, Reason::unknown_event};

/// ":name=value". A qualified name has a dozen of these, most of them one letter and one digit.
void append_value(std::string& text, std::string_view name, std::uint64_t value) {
  text += ':';
  for (const char letter : name) text += letter;
  text += '=';
  if (value < 10) {
    text += static_cast<char>('0' + value);
  } else {
    text += std::to_string(value);
  }
}

}  // namespace

Refusal Encoding::read(std::string_view text, bool whole) {
  spec_ = Spec::parse(text);
  const Refusal refusal = search_all(whole);
  if (!refusal && !events_.empty()) config_ = event().config;
  return (refusal || !whole) && has_separator(text) ? Refusal{Status::invalid, Reason::separator} : refusal;
}

Refusal Encoding::search_all(bool whole) {
  if (spec_.pmu) {
    const ApiPmu* api_pmu = registry_.api_pmu(*spec_.pmu);
    if (api_pmu == nullptr || !(api_pmu->is_active || registry_.environment().encode_inactive))
      return kUnknown;
    return search({&api_pmu, 1}, whole);
  }
  Refusal refusal = search(registry_.active(), whole);
  if (refusal.status != Status::not_found) return refusal;
  std::vector<const ApiPmu*> others;
  for (const ApiPmu& api_pmu : registry_.others()) others.push_back(&api_pmu);
  return search(others, whole);
}

/// libpfm4's own names come first, so that none changes its meaning.
Refusal Encoding::search(std::span<const ApiPmu* const> api_pmus, bool whole) {
  for (const ApiPmu* api_pmu : api_pmus) {
    if (api_pmu->table == nullptr) continue;
    if (api_pmu->type == PmuType::generic && is_raw_table(tables_, *api_pmu->table)) {
      if (const auto code = raw_code(spec_.event)) return read_raw(*api_pmu, *code);
    } else if (const EventRecord* event = tables_.find_event(*api_pmu->table, spec_.event)) {
      return read_own(*api_pmu, *event, whole);
    }
  }
  Refusal first = kUnknown;
  for (const ApiPmu* api_pmu : api_pmus) {
    // On a hybrid CPU, the mask may be the other core type's.
    const Refusal refusal = read_extra(*api_pmu, whole);
    if (!refusal) return refusal;
    if (first.status == Status::not_found) first = refusal;
  }
  return first;
}

Refusal Encoding::read_own(const ApiPmu& api_pmu, const EventRecord& event, bool whole) {
  resolution_.withheld = registry_.withheld(api_pmu);
  if (registry_.is_as_installed() && compose_undisputed(tables_, *api_pmu.table, event, spec_, resolution_)) {
    api_event_ = listed(registry_, api_pmu, *resolution_.parsed.event);
    config_ = to_config(*api_pmu.table, resolution_.composition.codes);
    config_[0] ^= resolution_.parsed.event->config_fixup;
    return {};
  }
  const Binding& binding = registry_.binding(api_pmu);
  Refusal refusal = append_table_event(events_, tables_, {binding.platform, api_pmu.table, {&binding.pmu, 1}},
                                       event, spec_, resolution_);
  api_event_ = listed(registry_, api_pmu, is_composed() ? *resolution_.parsed.event : event);
  if (whole || refusal.status == Status::not_found || !refusal) return refusal;
  ParsedSpec parsed;
  return parse_attributes(tables_, *api_pmu.table, event, spec_.attributes, resolution_.layer, 0, parsed);
}

Refusal Encoding::read_extra(const ApiPmu& api_pmu, bool whole) {
  const std::optional<ApiEvent> found = find_extra(registry_, api_pmu, spec_.event);
  if (!found) return kUnknown;
  api_event_ = *found;
  if (!whole && spec_.attributes.empty()) return {};
  events_.clear();
  resolution_.parsed = {};
  const Binding& binding = registry_.binding(api_pmu);
  const Refusal refusal =
      api_pmu.type == PmuType::generic
          ? append_tracepoint(events_, tables_, registry_.host(), spec_, resolution_)
          : append_catalog_event(events_, tables_, {binding.platform, api_pmu.table, {&binding.pmu, 1}},
                                 spec_, resolution_);
  if (refusal.status != Status::not_found) return refusal;
  // The event is known, so it is a mask that is wrong or missing.
  const std::string_view looked_for = resolution_.error ? resolution_.error->place : spec_.body;
  const bool has_mask = looked_for.find_first_of(".:") != std::string_view::npos;
  return {has_mask ? Status::attribute : Status::unit_mask,
          has_mask ? Reason::unknown_attribute : Reason::needs_mask, spec_.attributes};
}

Refusal Encoding::read_raw(const ApiPmu& api_pmu, std::uint64_t code) {
  api_event_ = listed(registry_, api_pmu, tables_.events(*api_pmu.table).front());
  Event& event = append_blank(events_, *registry_.binding(api_pmu).pmu);
  event.name = format("r{:x}", code);
  event.config[0] = code;
  return read_settings(tables_, settings_of(registry_, api_event_, resolution_.layer), spec_.attributes,
                       resolution_);
}

std::string Encoding::explanation(const Refusal& refusal) const {
  return explain_unknown(registry_.host(), explain(tables_, spec_, refusal, resolution_).value()).message();
}

int Encoding::cpu() const {
  return settings().has(Setting::cpu) ? static_cast<int>(settings()[Setting::cpu]) : -1;
}

Bits Encoding::levels() const {
  if ((settings().given() & kLevels) == 0) return usual_levels_;
  Bits levels = 0;
  for (const Setting level : {Setting::user, Setting::kernel, Setting::hypervisor}) {
    if (settings()[level] != 0) levels |= bit(level);
  }
  return levels;
}

Bits Encoding::excludable_levels() const {
  const ApiPmu& api_pmu = *api_event_.api_pmu;
  if (api_pmu.table == nullptr) return api_pmu.type == PmuType::core ? kLevels : Bits{0};
  const bool is_raw = api_pmu.type == PmuType::generic && is_raw_table(tables_, *api_pmu.table);
  return is_raw ? kLevels : static_cast<Bits>(api_pmu.table->perf_levels & ~registry_.withheld(api_pmu));
}

/// Every x86 core PMU has the architectural control bits. Other registers are given as perf has them.
const TableRecord* Encoding::register_layout() const {
  if (api_event_.api_pmu->table != nullptr) return api_event_.api_pmu->table;
  const PmuRecord* architectural = tables_.find_pmu("ix86arch");
  const bool is_x86 = event().pmu->kind == PmuKind::core && event().pmu->field("cmask") != nullptr;
  return is_x86 && architectural != nullptr ? &tables_.table(*architectural) : nullptr;
}

std::span<const std::uint64_t> Encoding::codes(Codes& storage) const {
  const TableRecord* table = register_layout();
  std::size_t count = resolution_.composition.count;
  if (is_composed()) {
    storage = resolution_.composition.codes;
  } else {
    storage = to_codes(table != nullptr ? *table : TableRecord(), event().config);
    count = storage[2] != 0 ? 3 : storage[1] != 0 ? 2 : 1;
  }
  for (std::size_t level = 0; table != nullptr && level < table->levels.size(); ++level) {
    if ((levels() & bit(level)) != 0) storage[0] |= table->levels.at(level);
  }
  return std::span(storage).first(std::min(count, storage.size()));
}

Status Encoding::fill(perf_event_attr& attr) const {
  const std::uint32_t own_type = is_composed() ? resolution_.parsed.event->perf_type : kOwnType;
  const std::optional<std::uint32_t> type =
      !events_.empty() && event().kind == EventKind::tracepoint ? event().type
      : own_type != kOwnType                                    ? own_type
                                                                : registry_.binding(*api_event_.api_pmu).type;
  if (!type) return Status::unsupported;
  const Settings& given = settings();
  if ((given.has(Setting::period) && attr.freq) || (given.has(Setting::frequency) && attr.sample_period != 0))
    return Status::value;
  attr.type = *type;
  attr.config = config_[0];
  attr.config1 = config_[1];
  attr.config2 = config_[2];

  const Bits excludable = excludable_levels();
  const Bits excluded = excludable & ~levels();
  attr.exclude_user = (excluded & bit(Setting::user)) != 0;
  attr.exclude_kernel = (excluded & bit(Setting::kernel)) != 0;
  attr.exclude_hv = (excluded & bit(Setting::hypervisor)) != 0;
  const bool has_side = given.has(Setting::guest) || given.has(Setting::host);
  attr.exclude_guest = excludable != 0 && given[Setting::guest] == 0;
  attr.exclude_host = excludable != 0 && has_side && given[Setting::host] == 0;

  if (given.has(Setting::period)) attr.sample_period = given[Setting::period];
  if (given.has(Setting::frequency)) {
    attr.sample_freq = given[Setting::frequency];
    attr.freq = 1;
  }
  for (const Setting precision : {Setting::hardware_sampling, Setting::precise}) {
    if (given.has(precision)) attr.precise_ip = given[precision] & 3U;
  }
  if (given[Setting::exclusive] != 0) attr.exclusive = 1;
  attr.pinned = given[Setting::pinned] != 0;
  return Status::ok;
}

void Encoding::append_composed(std::string& text) const {
  const ParsedSpec& parsed = resolution_.parsed;
  const Composition& composition = resolution_.composition;
  // An alias of an alias is named one step on.
  const std::string_view equivalent = tables_.text(parsed.event->entry.equivalent);
  const bool names_event =
      !equivalent.empty() && tables_.find_event(*api_event_.api_pmu->table, equivalent) != nullptr;
  text += names_event ? equivalent : tables_.text(parsed.event->entry.name);
  for (const std::size_t mask : parsed.masks | composition.defaults) {
    (text += ':') += tables_.text(tables_.mask(*parsed.event, mask).entry.name);
  }
  if (parsed.number) append(text, ":{:#x}", *parsed.number & UINT32_MAX);  // libpfm4 shows no more of it.
  const auto modifiers = tables_.modifiers(*parsed.event);
  // The Pentium 4's modifiers are listed as u, k, cmpl, e, thr, but shown as k, u, e, cmpl, thr.
  constexpr std::array<std::size_t, 5> kNetburstOrder = {1, 0, 3, 2, 4};
  const bool is_netburst =
      api_event_.api_pmu->table->layout == Layout::netburst && modifiers.size() == kNetburstOrder.size();
  for (std::size_t shown = 0; shown < modifiers.size(); ++shown) {
    const std::size_t i = is_netburst ? kNetburstOrder.at(shown) : shown;
    const ModifierRecord& modifier = modifiers[i];
    const bool is_refused = (composition.modifier_rules.refuses & bit(i)) != 0;
    if (!has_modifier(modifier, resolution_.layer) ||
        (is_refused && api_event_.api_pmu->type == PmuType::uncore))
      continue;
    const Bits level = bit(modifier.setting) & kLevels;
    const std::uint64_t value = level != 0 ? std::uint64_t{(levels() & level) != 0}
                                : is_refused || (composition.modifier_rules.ignores & bit(i)) != 0
                                    ? parsed.modifiers[i]
                                    : modifier.field.get(composition.codes);
    append_value(text, tables_.text(modifier.entry.name), value);
  }
}

std::string Encoding::qualified(const perf_event_attr* attr) const {
  std::string text;
  text.reserve(256);
  (text += api_event_.api_pmu->name) += "::";
  if (is_composed()) {
    append_composed(text);
  } else {
    const std::size_t dot = event().name.find('.');
    text += event().name;
    if (dot != std::string::npos) text[text.size() - event().name.size() + dot] = ':';
    for (const FieldModifier& modifier : api_event_.api_pmu->type == PmuType::generic
                                             ? std::vector<FieldModifier>()
                                             : field_modifiers(*event().pmu)) {
      const Field& field = *event().pmu->field(modifier.field);
      if (field.word == 0) append_value(text, modifier.name, field.get(event().config));
    }
  }
  const Bits shown =
      is_composed() || api_event_.record == nullptr || api_event_.api_pmu->type == PmuType::generic
          ? settings_of(registry_, api_event_, resolution_.layer)
          : settings_on(*event().pmu, resolution_.layer);
  const auto show = [&](Setting setting, std::uint64_t value) {
    if ((shown & bit(setting)) != 0) append_value(text, tables_.text(tables_.setting(setting).name), value);
  };
  for (const Setting level : {Setting::user, Setting::kernel, Setting::hypervisor}) {
    show(level, (levels() & bit(level)) != 0 || (attr != nullptr && (excludable_levels() & bit(level)) == 0)
                    ? 1
                    : 0);
  }
  if (attr == nullptr) return text;
  if (attr->sample_period != 0) show(attr->freq ? Setting::frequency : Setting::period, attr->sample_period);
  show(Setting::precise, attr->precise_ip);
  show(Setting::exclusive, attr->exclusive);
  show(Setting::guest, attr->exclude_guest ? 0 : 1);
  show(Setting::host, attr->exclude_host ? 0 : 1);
  show(Setting::hardware_sampling, attr->precise_ip);
  return text;
}

}  // namespace pmukit::dropin
