#include "listing.hpp"

#include "events/plan/rules.hpp"

namespace pmukit::dropin {
namespace {

constexpr int kPlaceBits = 21;

std::span<const EventRecord> own_events(const Registry& registry, const ApiPmu& api_pmu) {
  return api_pmu.table != nullptr ? registry.tables().events(*api_pmu.table) : std::span<const EventRecord>();
}

bool exists_here(const Registry& registry, const ApiPmu& api_pmu, const EventRecord& event) {
  return event.alias.count == 0 ||
         registry.binding(api_pmu).pmu->alias(registry.tables().text(event.alias)) != nullptr;
}

std::optional<ApiEvent> extra_at(const Registry& registry, const ApiPmu& api_pmu, std::size_t place) {
  const auto events = registry.extras(api_pmu).events();
  const std::size_t own = own_events(registry, api_pmu).size();
  if (place - own >= events.size()) return std::nullopt;
  return ApiEvent{.api_pmu = &api_pmu, .place = place, .extra = &events[place - own]};
}

template <class Info>
Info info_of(const Tables& tables, const Entry& entry) {
  Info info{.name = tables.text(entry.name).data(),
            .desc = tables.text(entry.description).data(),
            .equiv = entry.equivalent.count != 0 ? tables.text(entry.equivalent).data() : nullptr,
            .size = sizeof(Info),
            .code = entry.code};
  info.is_precise = entry.is_precise & 1U;
  info.is_speculative = entry.is_speculative & 3U;
  info.support_hw_smpl = entry.has_hardware_sampling & 1U;
  return info;
}

template <class Info>
Info info_of(const ExtraName& name) {
  Info info{
      .name = name.name.c_str(), .desc = name.description.c_str(), .size = sizeof(Info), .code = name.code};
  info.is_precise = info.support_hw_smpl = name.is_precise;
  return info;
}

/// An event's attributes, in libpfm4's order: masks, modifiers, settings.
class Attributes {
 public:
  Attributes(const Registry& registry, const ApiEvent& event, Layer layer)
      : tables_(registry.tables()), settings_(settings_of(registry, event, layer)) {
    if (event.extra != nullptr) {
      extra_masks_ = event.extra->masks;
      if (event.api_pmu->type != PmuType::generic)
        fields_ = field_modifiers(*registry.binding(*event.api_pmu).pmu);
      return;
    }
    masks_ = tables_.masks(*event.record);
    if (event.api_pmu->is_active && event.api_pmu->type != PmuType::generic)
      extra_masks_ = registry.extras(*event.api_pmu).masks_of(*event.record);
    for (const ModifierRecord& modifier : tables_.modifiers(*event.record)) {
      if (has_modifier(modifier, layer)) modifiers_.push_back(&modifier);
    }
  }

  [[nodiscard]] std::size_t size() const {
    return masks_.size() + extra_masks_.size() + modifiers_.size() + fields_.size() +
           static_cast<std::size_t>(std::popcount(settings_));
  }

  /// `index` is below `size()`.
  pfm_event_attr_info_t operator[](std::size_t index) const {
    using Info = pfm_event_attr_info_t;
    const auto typed = [](Info info, pfm_attr_t type, pfm_attr_ctrl_t control = PFM_ATTR_CTRL_PMU) {
      info.type = type;
      info.ctrl = control;
      return info;
    };
    const auto type_of = [](bool is_integer) {
      return is_integer ? PFM_ATTR_MOD_INTEGER : PFM_ATTR_MOD_BOOL;
    };
    if (index < masks_.size()) {
      Info info = typed(info_of<Info>(tables_, masks_[index].entry), PFM_ATTR_UMASK);
      info.is_dfl = masks_[index].entry.is_default & 1U;
      return info;
    }
    index -= masks_.size();
    if (index < extra_masks_.size()) return typed(info_of<Info>(extra_masks_[index]), PFM_ATTR_UMASK);
    index -= extra_masks_.size();
    if (index < modifiers_.size())
      return typed(info_of<Info>(tables_, modifiers_[index]->entry),
                   type_of(modifiers_[index]->is_integer != 0));
    index -= modifiers_.size();
    if (index < fields_.size()) {
      return typed({.name = fields_[index].name,
                    .desc = fields_[index].description,
                    .size = sizeof(Info),
                    .code = index},
                   type_of(fields_[index].is_integer));
    }
    unsigned rest = settings_;
    for (index -= fields_.size(); index > 0; --index) rest &= rest - 1;
    const auto setting = static_cast<Setting>(std::countr_zero(rest));
    return typed(info_of<Info>(tables_, tables_.setting(setting)), type_of(is_integer(setting)),
                 PFM_ATTR_CTRL_PERF_EVENT);
  }

 private:
  const Tables& tables_;
  std::span<const MaskRecord> masks_;
  std::span<const ExtraName> extra_masks_;
  std::vector<const ModifierRecord*> modifiers_;
  std::vector<FieldModifier> fields_;
  Bits settings_;
};

}  // namespace

int ApiEvent::index() const { return api_pmu->id << kPlaceBits | static_cast<int>(place); }

ApiEvent listed(const Registry& registry, const ApiPmu& api_pmu, const EventRecord& event) {
  return {&api_pmu, static_cast<std::size_t>(&event - own_events(registry, api_pmu).data()), &event};
}

std::optional<ApiEvent> find_extra(const Registry& registry, const ApiPmu& api_pmu, std::string_view name) {
  const auto place = registry.extras(api_pmu).find(name);
  return place ? extra_at(registry, api_pmu, own_events(registry, api_pmu).size() + *place) : std::nullopt;
}

std::optional<ApiEvent> at_index(const Registry& registry, int index) {
  const ApiPmu* api_pmu = index >= 0 ? registry.api_pmu(index >> kPlaceBits) : nullptr;
  if (api_pmu == nullptr) return std::nullopt;
  const auto place = static_cast<std::size_t>(index & ((1 << kPlaceBits) - 1));
  const auto events = own_events(registry, *api_pmu);
  return place < events.size() ? listed(registry, *api_pmu, events[place])
                               : extra_at(registry, *api_pmu, place);
}

std::optional<ApiEvent> first_from(const Registry& registry, const ApiPmu& api_pmu, std::size_t place) {
  const auto events = own_events(registry, api_pmu);
  for (; place < events.size(); ++place) {
    if (exists_here(registry, api_pmu, events[place])) return listed(registry, api_pmu, events[place]);
  }
  return api_pmu.is_active ? extra_at(registry, api_pmu, place) : std::nullopt;
}

pfm_pmu_info_t pmu_info(const Registry& registry, const ApiPmu& api_pmu) {
  const std::optional<ApiEvent> first = first_from(registry, api_pmu, 0);
  pfm_pmu_info_t info{.name = api_pmu.name,
                      .desc = api_pmu.description,
                      .size = sizeof info,
                      .pmu = static_cast<pfm_pmu_t>(api_pmu.id),
                      .type = static_cast<pfm_pmu_type_t>(api_pmu.type),
                      .first_event = first ? first->index() : -1};
  info.is_present = api_pmu.is_active;
  for (const EventRecord& event : own_events(registry, api_pmu))
    info.nevents += exists_here(registry, api_pmu, event) ? 1 : 0;
  if (api_pmu.is_active) info.nevents += static_cast<int>(registry.extras(api_pmu).events().size());
  // PAPI 7.0 refuses a machine with two core PMUs, but takes any number of generic ones.
  if (api_pmu.is_active && api_pmu.type == PmuType::core &&
      registry.binding(api_pmu).pmu != registry.binding(*registry.active().front()).pmu)
    info.type = PFM_PMU_TYPE_OS_GENERIC;
  if (api_pmu.record != nullptr) {
    info.max_encoding = api_pmu.record->most_codes;
    info.num_cntrs = api_pmu.record->counters;
    info.num_fixed_cntrs = api_pmu.record->fixed_counters;
    info.is_dfl = api_pmu.record->is_default & 1U;
    // The architectural PMU has whatever counters this CPU has.
    if (info.num_cntrs != 0 || api_pmu.type != PmuType::core || !api_pmu.is_active ||
        registry.environment().forced)
      return info;
  } else {
    info.max_encoding = std::tuple_size_v<Codes>;
  }
  const Binding& binding = registry.binding(api_pmu);
  const Result<plan::Rules> rules = plan::load_rules(*binding.platform, *binding.pmu);
  info.num_cntrs = static_cast<int>(rules ? rules->general.value_or(1) : 1);
  info.num_fixed_cntrs = rules ? static_cast<int>(rules->fixed.size()) : 0;
  return info;
}

pfm_event_info_t event_info(const Registry& registry, const ApiEvent& event, Layer layer) {
  auto info = event.extra != nullptr ? info_of<pfm_event_info_t>(event.extra->self)
                                     : info_of<pfm_event_info_t>(registry.tables(), event.record->entry);
  info.pmu = static_cast<pfm_pmu_t>(event.api_pmu->id);
  info.dtype = PFM_DTYPE_UINT64;
  info.idx = event.index();
  info.nattrs = static_cast<int>(Attributes(registry, event, layer).size());
  return info;
}

std::optional<pfm_event_attr_info_t> attribute_info(const Registry& registry, const ApiEvent& event,
                                                    Layer layer, std::size_t index) {
  const Attributes attributes(registry, event, layer);
  if (index >= attributes.size()) return std::nullopt;
  pfm_event_attr_info_t info = attributes[index];
  info.idx = static_cast<int>(index);
  return info;
}

Bits settings_of(const Registry& registry, const ApiEvent& event, Layer layer) {
  if (event.record != nullptr) {
    const bool is_raw =
        event.api_pmu->type == PmuType::generic && is_raw_table(registry.tables(), *event.api_pmu->table);
    return settings_of(*event.record, layer) & ~(is_raw ? 0 : registry.withheld(*event.api_pmu));
  }
  const bool is_tracepoint = event.api_pmu->type == PmuType::generic;
  return settings_on(
      is_tracepoint ? registry.host().builtin(BuiltinPmu::tracepoint) : *registry.binding(*event.api_pmu).pmu,
      layer);
}

}  // namespace pmukit::dropin
