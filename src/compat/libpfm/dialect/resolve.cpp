#include "compat/libpfm/dialect/resolve.hpp"

#include <algorithm>
#include <climits>

#include "base/format.hpp"
#include "events/encode/resolve.hpp"

namespace pmukit::libpfm {
namespace {

constexpr std::array kFieldModifiers = {
    FieldModifier{"e", "edge", "count each time that the condition starts to hold", false},
    FieldModifier{"i", "inv", "invert the comparison with the threshold", false},
    FieldModifier{"c", "cmask", "count cycles with at least this many events", true},
    FieldModifier{"t", "any", "count for all threads of the core", false},
    FieldModifier{"t", "thresh", "count cycles with at least this many events", true},
    FieldModifier{"ldlat", "ldlat", "the least latency of a load, in cycles", true},
    FieldModifier{"intx", "in_tx", "count only inside transactions", false},
    FieldModifier{"intxcp", "in_tx_cp", "leave out aborted transactions", false},
};

bool is_modifier_name(const Tables& tables, std::string_view name) {
  for (std::size_t i = 0; i < kSettings; ++i) {
    if (same_name(tables.text(tables.setting(static_cast<Setting>(i)).name), name)) return true;
  }
  return std::any_of(kFieldModifiers.begin(), kFieldModifiers.end(),
                     [&](const FieldModifier& modifier) { return same_name(modifier.name, name); });
}

Refusal refuse_row(Resolution& resolution, Error error) {
  const Status status = error.kind == ErrorKind::usage ? Status::value : Status::unsupported;
  resolution.error = std::move(error);
  return {status, Reason::error};
}

Refusal check_settings(const Tables& tables, const Settings& settings) {
  if ((settings.given() & ~kLevels) == 0) return {};
  const auto out_of_range = [&](Setting setting, std::uint64_t least, std::uint64_t most) -> Refusal {
    if (!settings.has(setting) || (settings[setting] >= least && settings[setting] <= most)) return {};
    return {Status::value, Reason::bad_value, tables.text(tables.setting(setting).name), {}, least, most};
  };
  if (settings.has(Setting::period) && settings.has(Setting::frequency))
    return {Status::value, Reason::period_and_frequency};
  if (Refusal refusal = out_of_range(Setting::period, 1, UINT64_MAX)) return refusal;
  if (Refusal refusal = out_of_range(Setting::frequency, 1, UINT64_MAX)) return refusal;
  if (Refusal refusal = out_of_range(Setting::precise, 0, 3)) return refusal;
  return out_of_range(Setting::cpu, 0, INT_MAX - 1);
}

/// Gives the names in a spec the meaning that the model's tables give them.
class TableOverride {
 public:
  TableOverride(const Tables& tables, const Target& target, Resolution& resolution)
      : tables_(tables),
        target_(target),
        table_(*target.table),
        resolution_(resolution),
        parsed_(resolution.parsed) {}

  /// libpfm4's own codes, if they have been replaced.
  [[nodiscard]] const std::optional<Codes>& own() const { return own_; }

  Refusal apply(Event& event) {
    const MaskSet masks = parsed_.written_masks;
    write_name(event.name, *parsed_.written_event, masks);
    if (parsed_.number) append(event.name, ".{:#x}", *parsed_.number);
    if (parsed_.number || table_.has_rows == 0) return {};
    if (!masks.empty() && !masks.single()) return apply_to_each(*event.pmu);

    if (Refusal refusal = look_up(event); refusal || !event.row) return refusal;
    Codes& codes = resolution_.composition.codes;
    const Codes theirs = codes_of(event, codes);
    if (!differ(theirs, codes)) return {};
    if (theirs[1] != codes[1] || theirs[2] != codes[2])
      resolution_.composition.defaults = {};  // They set other filters.
    // The bits are those of the name as written, so a qualified name must not expand it.
    if (parsed_.written_event == parsed_.event) {
      resolution_.parsed.masks = masks;
      if (masks.empty()) resolution_.composition.defaults = {};
    }
    own_ = std::exchange(codes, theirs);
    return {};
  }

 private:
  void write_name(std::string& name, const EventRecord& event, MaskSet masks) const {
    name = tables_.text(event.entry.name);
    for (const std::size_t mask : masks) {
      name += '.';
      name += tables_.text(tables_.mask(*parsed_.event, mask).entry.name);
    }
  }

  /// Applies the row that wins the event's name, if it is on the event's PMU.
  Refusal look_up(Event& event) {
    for (const catalog::Table& table : target_.platform->model_of(*event.pmu).tables()) {
      for (auto row = table.find_event(event.name); row; row = row->next_namesake()) {
        if (!is_on(*row, *event.pmu)) continue;
        Result<void> applied = apply_row(event, *row);
        return applied ? Refusal() : refuse_row(resolution_, std::move(applied.error()));
      }
    }
    return {};
  }

  [[nodiscard]] bool is_on(catalog::EventRow row, const Pmu& pmu) const {
    if (row.pmu() == tables_.text(table_.family)) return true;
    const std::vector<const Pmu*> pmus = pmus_of_row(*target_.platform, row);
    return std::any_of(pmus.begin(), pmus.end(),
                       [&](const Pmu* other) { return other->family == pmu.family; });
  }

  [[nodiscard]] bool differ(const Codes& a, const Codes& b) const {
    return to_config(table_, with_filter(*parsed_.event, a)) !=
           to_config(table_, with_filter(*parsed_.event, b));
  }

  /// A row that leaves the filters to the user keeps libpfm4's, without which some events count nothing.
  [[nodiscard]] Codes codes_of(const Event& event, const Codes& own) const {
    Codes codes = to_codes(table_, {event.config[0] ^ parsed_.event->config_fixup, event.config[1]});
    if (table_.layout != Layout::plain && codes[1] == 0 && codes[2] == 0) codes = {codes[0], own[1], own[2]};
    return codes;
  }

  /// Whether a row only completes a mask with qualifiers, among which the spec's other masks choose. On
  /// Skylake-SP, the row for IRQ adds both HIT and MISS.
  [[nodiscard]] bool is_qualified_by_others(std::size_t index, const Codes& row) const {
    const std::uint64_t own = tables_.mask(*parsed_.event, index).codes[0];
    if (table_.layout != Layout::filters || (own & ~row[0]) != 0) return false;
    for (const std::size_t other : parsed_.masks) {
      if ((tables_.mask(*parsed_.event, other).codes[0] & row[0] & ~own) != 0) return true;
    }
    return false;
  }

  /// In a combination, each mask that is an event by itself means what it does alone.
  Refusal apply_to_each(const Pmu& pmu) {
    constexpr std::uint64_t kEventSelect = 0xff;
    const EventRecord& event = *parsed_.event;
    Codes all{};
    bool is_disputed = false;
    for (const std::size_t index : parsed_.masks | resolution_.composition.defaults) {
      const MaskRecord& mask = tables_.mask(event, index);
      Codes codes = mask.codes;
      if (parsed_.masks.has(index) && mask.alone == Status::ok && mask.defaults == 0 &&
          mask.modifier_rules.demands == 0) {
        Event alone{.pmu = &pmu};
        write_name(alone.name, event, MaskSet::of(index));
        if (Refusal refusal = look_up(alone)) return refusal;
        if (alone.row && !is_qualified_by_others(index, codes_of(alone, codes)))
          codes = codes_of(alone, codes);
      }
      if (((codes[0] ^ mask.codes[0]) & kEventSelect) != 0) {
        return {Status::combination, Reason::conflict, tables_.text(mask.entry.name), "another mask"};
      }
      is_disputed = is_disputed || differ(codes, mask.codes);
      add_bits(all, codes);
    }
    if (!is_disputed) return {};
    own_ = std::exchange(resolution_.composition.codes, all);
    resolution_.parsed.written_modifiers = parsed_.modifiers.given();
    return {};
  }

  const Tables& tables_;
  const Target& target_;
  const TableRecord& table_;
  Resolution& resolution_;
  const ParsedSpec& parsed_;
  std::optional<Codes> own_;
};

/// Appends what `name` means on the target's boxes. False if it means nothing there.
Result<bool> append_on(Events& out, const Target& target, std::string_view name) {
  if (target.boxes.empty()) return append_named(out, *target.platform, name);
  const std::size_t start = out.size();
  for (const Pmu* box : target.boxes) PMUKIT_TRY(append_named(out, *target.platform, name, box));
  // perf's built-in names belong to the PMU "perf".
  if (out.size() > start &&
      (out.back().kind != EventKind::native || (target.table != nullptr && !out.back().row))) {
    out.resize(start);
  }
  return out.size() > start;
}

Refusal apply_attribute(std::span<Event> events, const Tables& tables, const Attribute& attribute,
                        Resolution& resolution) {
  for (const FieldModifier& modifier : kFieldModifiers) {
    if (!same_name(modifier.name, attribute.name) || events.front().pmu->field(modifier.field) == nullptr ||
        events.front().kind != EventKind::native) {
      continue;
    }
    std::uint64_t value = 0;
    if (Refusal refusal = attribute.read(modifier.is_integer, value)) return refusal;
    if (!resolution.parsed.modifiers.set(static_cast<std::size_t>(&modifier - kFieldModifiers.data()),
                                         value)) {
      return {Status::already_set, Reason::repeated, attribute.name};
    }
    for (Event& event : events) {
      if (Result<void> set = set_field(event, modifier.field, value); !set)
        return refuse_row(resolution, std::move(set.error()));
    }
    return {};
  }
  return read_setting(tables, settings_on(*events.front().pmu, resolution.layer), attribute,
                      resolution.parsed.settings);
}

}  // namespace

bool is_of_model(const Tables& tables, const PmuRecord& pmu, std::string_view model) {
  if (tables.text(pmu.model) == model) return true;
  const auto members = tables.pmus_of(model);
  return std::ranges::any_of(members, [&](PmuIndex index) { return &tables.pmu(index) == &pmu; });
}

std::span<const Pmu* const> boxes_of(const Tables& tables, const PmuRecord& pmu, const Platform& platform,
                                     bool all_boxes) {
  const std::string_view kernel_name = tables.text(all_boxes ? tables.table(pmu).family : pmu.kernel_name);
  const auto cores = platform.core_pmus();
  const auto core_models = platform.core_models();
  if (pmu.type == PmuType::core && !core_models.empty()) {  // Arm's big.LITTLE.
    for (std::size_t i = 0; i < core_models.size(); ++i) {
      if (is_of_model(tables, pmu, core_models[i].name())) return cores.subspan(i, 1);
    }
    return {};
  }
  if (!is_of_model(tables, pmu, platform.model()->name())) return {};
  return platform.pmus(kernel_name);
}

const PmuRecord* record_of_core(const Tables& tables, const Platform& platform, const Pmu& core) {
  for (const PmuIndex index : tables.pmus_of(platform.model_of(core).name())) {
    const PmuRecord& pmu = tables.pmu(index);
    if (pmu.type != PmuType::core || tables.table(pmu).has_rows == 0 || !is_present(tables, pmu, platform))
      continue;
    if (std::ranges::count(boxes_of(tables, pmu, platform), &core) > 0) return &pmu;
  }
  return nullptr;
}

std::string_view reason_to_refuse(const Platform& platform, std::string_view name) {
  return find_document(platform.model()->catalogs(), "libpfm_refused", platform.model()->name())[name].text();
}

bool is_present(const Tables& tables, const PmuRecord& pmu, const Platform& platform) {
  if (pmu.not_on.count != 0 &&
      matches_glob(format("{}*", tables.text(pmu.not_on)), platform.machine().cpu().id))
    return false;
  if (pmu.type != PmuType::uncore && tables.text(pmu.kernel_name) != "cpu_atom") return true;
  const auto boxes = boxes_of(tables, pmu, platform);
  return !boxes.empty() && (boxes.front()->type || !platform.machine().root());
}

Bits withheld_from_generic(const Tables& tables, std::string_view model) {
  for (const PmuIndex index : tables.pmus_of(model)) {
    const PmuRecord& pmu = tables.pmu(index);
    if (pmu.type == PmuType::core) return kLevels & ~tables.table(pmu).perf_levels;
  }
  return 0;
}

bool is_raw_table(const Tables& tables, const TableRecord& table) {
  return table.events.count == 1 && tables.find_event(table, "r0000") != nullptr;
}

std::optional<std::uint64_t> raw_code(std::string_view name) {
  if (!name.starts_with('r')) return std::nullopt;
  return parse_unsigned(name.substr(name.starts_with("r0x") ? 3 : 1), 16);
}

bool compose_undisputed(const Tables& tables, const TableRecord& table, const EventRecord& event,
                        const Spec& spec, Resolution& resolution) {
  ParsedSpec& parsed = resolution.parsed;
  if (event.alias.count == 0 && !parse_attributes(tables, table, event, spec.attributes, resolution.layer,
                                                  resolution.withheld, parsed)) {
    const MaskSet names =
        parsed.written_masks.empty() ? MaskSet::of(no_mask(event)) : parsed.written_masks | parsed.masks;
    if ((names & event.disputed).empty() && !compose(tables, table, parsed, resolution.composition) &&
        !check_settings(tables, parsed.settings))
      return true;
  }
  parsed = {};
  resolution.composition = {};
  return false;
}

Refusal append_table_event(Events& out, const Tables& tables, const Target& target, const EventRecord& event,
                           const Spec& spec, Resolution& resolution) {
  const TableRecord& table = *target.table;
  ParsedSpec& parsed = resolution.parsed;
  if (event.alias.count != 0 && target.boxes.front()->alias(tables.text(event.alias)) == nullptr) {
    return {Status::not_found, Reason::unknown_event, spec.event};
  }
  if (Refusal refusal = parse_attributes(tables, table, event, spec.attributes, resolution.layer,
                                         resolution.withheld, parsed)) {
    if (refusal.reason != Reason::unknown_attribute || table.has_rows == 0 ||
        is_modifier_name(tables, refusal.subject)) {
      return refusal;
    }
    const ParsedSpec known = std::exchange(parsed, {});
    const Refusal other = append_catalog_event(out, tables, target, spec, resolution);
    if (!other || (other.status != Status::not_found && other.subject != refusal.subject)) return other;
    parsed = known;
    return refusal;
  }
  if (Refusal refusal = compose_names(tables, parsed, resolution.composition)) return refusal;

  const std::size_t start = out.size();
  Event& first = append_blank(out, *target.boxes.front());
  TableOverride table_override(tables, target, resolution);
  if (Refusal refusal = table_override.apply(first)) return refusal;
  if (Refusal refusal =
          compose_modifiers(tables, table, parsed, table_override.own(), resolution.composition))
    return refusal;
  const Config config = to_config(table, resolution.composition.codes);
  first.config[0] = config[0] ^ parsed.event->config_fixup;
  first.config[1] = config[1];
  for (const Pmu* box : target.boxes.subspan(1)) {
    out.push_back(out[start]);
    out.back().pmu = box;
    out.back().type = box->type;
  }
  return check_settings(tables, parsed.settings);
}

Refusal append_catalog_event(Events& out, const Tables& tables, const Target& target, const Spec& spec,
                             Resolution& resolution) {
  constexpr std::size_t kMostAttributes = 64;
  std::string name(spec.event);
  std::vector<Attribute> attributes;
  std::size_t count = 0;
  for (std::string_view rest = spec.attributes; !rest.empty(); ++count) {
    if (count == kMostAttributes) return {Status::not_found, Reason::unknown_event, spec.event};
    const Attribute attribute = Attribute::take(rest);
    bool is_part = !attribute.value && !is_modifier_name(tables, attribute.name);
    if (!is_part && !attribute.value && attributes.empty()) {  // A mask named E or I wins over the modifier.
      const Result<Model>& model = target.platform->model();
      is_part = model && model->find_event(format("{}.{}", name, attribute.name));
    }
    if (is_part) {
      (name += '.') += attribute.name;
    } else {
      attributes.push_back(attribute);
    }
  }
  if (const std::string_view why = target.table != nullptr ? reason_to_refuse(*target.platform, name) : "";
      !why.empty()) {
    resolution.error = Error{ErrorKind::usage, std::string(why), format("perf's dialect has it as {}", name)};
    return {Status::attribute, Reason::error};
  }
  const std::size_t start = out.size();
  Result<bool> found = append_on(out, target, name);
  if (!found) return refuse_row(resolution, std::move(found.error()));
  if (!*found) {
    resolution.error = unknown_name(name).value();
    return {Status::not_found, Reason::error};
  }
  for (const Attribute& attribute : attributes) {
    if (Refusal refusal = apply_attribute(std::span(out).subspan(start), tables, attribute, resolution))
      return refusal;
  }
  return check_settings(tables, resolution.parsed.settings);
}

Refusal append_tracepoint(Events& out, const Tables& tables, const Platform& platform, const Spec& spec,
                          Resolution& resolution) {
  const Refusal unknown{Status::not_found, Reason::unknown_event, spec.event};
  std::string_view attributes = spec.attributes;
  if (attributes.empty() || is_glob(spec.body)) return unknown;
  const Attribute name = Attribute::take(attributes);
  if (name.value) return unknown;
  const auto found = platform.machine().tracepoints(spec.event, name.name);
  if (!found || found->size() != 1) return unknown;
  const Pmu& pmu = platform.builtin(BuiltinPmu::tracepoint);
  Event& event = append_blank(out, pmu);
  event.kind = EventKind::tracepoint;
  event.name = found->front().name;
  event.config[0] = found->front().id;
  return read_settings(tables, settings_on(pmu, resolution.layer), attributes, resolution);
}

Refusal read_settings(const Tables& tables, Bits allowed, std::string_view attributes,
                      Resolution& resolution) {
  while (!attributes.empty()) {
    const Attribute attribute = Attribute::take(attributes);
    if (Refusal refusal = read_setting(tables, allowed, attribute, resolution.parsed.settings))
      return refusal;
  }
  return check_settings(tables, resolution.parsed.settings);
}

std::vector<FieldModifier> field_modifiers(const Pmu& pmu) {
  std::vector<FieldModifier> found;
  std::copy_if(kFieldModifiers.begin(), kFieldModifiers.end(), std::back_inserter(found),
               [&](const FieldModifier& modifier) { return pmu.field(modifier.field) != nullptr; });
  return found;
}

Bits settings_on(const Pmu& pmu, Layer layer) {
  constexpr Bits kModes = kLevels | bit(Setting::guest) | bit(Setting::host);
  constexpr Bits kPlaces = bit(Setting::exclusive) | bit(Setting::cpu) | bit(Setting::pinned);
  constexpr Bits kRates = bit(Setting::period) | bit(Setting::frequency);
  if (pmu.kind == PmuKind::uncore) return layer == Layer::perf_extended ? kPlaces : Bits{0};
  if (layer != Layer::perf_extended) return layer == Layer::raw ? kLevels : kModes;
  return static_cast<Bits>(kModes | kPlaces | kRates |
                           (pmu.kind == PmuKind::core ? bit(Setting::precise) : 0));
}

}  // namespace pmukit::libpfm
