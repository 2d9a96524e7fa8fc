#include "events/encode/generic.hpp"

#include <linux/perf_event.h>

#include <algorithm>

#include "events/encode/resolve.hpp"
#include "events/encode/symbols.hpp"

namespace pmukit {
namespace {

GenericMapping look_up(catalog::Node descriptor, const Event& event) {
  const catalog::Node map = descriptor["generic"];
  if (!map.is_branch()) return {};
  const std::uint64_t code = event.config[0] & 0xffffffff;  // The rest is a hybrid CPU's PMU type.
  const Symbol* symbol = find_symbol(EventKind::generic, code);
  const catalog::Node entry = event.type == PERF_TYPE_HW_CACHE ? map[cache_event_name(code)]
                              : symbol != nullptr              ? map[symbol->name]
                                                               : catalog::Node();
  const auto config = (entry.is_branch() ? entry["config"] : entry).integer();
  if (!config) return {.support = GenericSupport::absent, .note = entry["note"].text()};
  return {GenericSupport::mapped,
          {*config, entry["config1"].integer().value_or(0)},
          entry["note"].text(),
          entry["refuse"].is_true()};
}

/// The bits of a generic event on one of Arm's core types; none if the core doesn't have the event.
std::optional<Config> arm_code(const Platform& platform, const Event& event) {
  constexpr std::uint64_t kCommonEvents = 0x40;
  const Pmu& pmu = *event.pmu;
  const auto bits_of = [&](const Alias& alias) {
    Event named{.pmu = &pmu};
    return apply_alias(named, alias) ? std::optional(named.config) : std::nullopt;
  };
  if (const Alias* alias = pmu.alias(event.name)) return bits_of(*alias);  // Apple's cores.
  if (!pmu.name.starts_with("armv8") && !pmu.name.starts_with("armv9")) return std::nullopt;
  const Model& model = platform.model_of(pmu);
  const catalog::Node own = model.descriptor_of(pmu);
  const GenericMapping mapping =
      look_up(own ? own : find_document(model.catalogs(), "pmu", "armv8_pmuv3"), event);
  // The driver names the common events that the core reports, but opens any code, which then counts nothing.
  const bool is_reported =
      mapping.config[0] >= kCommonEvents ||
      std::ranges::any_of(pmu.aliases, [&](const Alias& alias) { return bits_of(alias) == mapping.config; });
  return mapping.support == GenericSupport::mapped && is_reported ? std::optional(mapping.config)
                                                                  : std::nullopt;
}

}  // namespace

GenericMapping generic_mapping(const Platform& platform, const Event& event) {
  if (event.kind != EventKind::generic || !platform.model()) return {};
  return look_up(platform.model_of(*event.pmu).descriptor_of(*event.pmu), event);
}

void use_arm_code(const Platform& platform, Event& event) {
  const std::optional<Config> code = platform.model() ? arm_code(platform, event) : std::nullopt;
  if (!code) return;
  event.kind = EventKind::native;
  event.type = event.pmu->type;
  event.config = *code;
}

std::optional<Config> native_config(const Platform& platform, const Event& event) {
  if (event.kind == EventKind::native) return event.config;
  const GenericMapping mapping = generic_mapping(platform, event);
  if (mapping.support != GenericSupport::mapped) return std::nullopt;
  return mapping.config;
}

}  // namespace pmukit
