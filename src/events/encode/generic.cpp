#include "events/encode/generic.hpp"

#include <linux/perf_event.h>

#include "events/encode/symbols.hpp"

namespace pmukit {

GenericMapping generic_mapping(const Platform& platform, const Event& event) {
  if (event.kind != EventKind::generic || !platform.model()) return {};
  const catalog::Node map = platform.model()->descriptor_of(*event.pmu)["generic"];
  if (!map.is_branch()) return {};
  const std::uint64_t code = event.config[0] & 0xffffffff;  // The rest is a hybrid CPU's PMU type.
  const Symbol* symbol = find_symbol(EventKind::generic, code);
  const catalog::Node entry = event.type == PERF_TYPE_HW_CACHE ? map[cache_event_name(code)]
                              : symbol != nullptr              ? map[symbol->name]
                                                               : catalog::Node();
  const auto config = (entry.is_branch() ? entry["config"] : entry).integer();
  if (!config) return {.support = GenericSupport::absent, .note = entry["note"].text()};
  return {GenericSupport::mapped, {*config, entry["config1"].integer().value_or(0)}, entry["note"].text()};
}

std::optional<Config> native_config(const Platform& platform, const Event& event) {
  if (event.kind == EventKind::native) return event.config;
  const GenericMapping mapping = generic_mapping(platform, event);
  if (mapping.support != GenericSupport::mapped) return std::nullopt;
  return mapping.config;
}

}  // namespace pmukit
