#include "profile/stream/event_names.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/encode/symbols.hpp"

namespace pmukit::profile {
namespace {

std::string bare_name(const perf_event_attr& attr, const perfdata::Metadata& metadata) {
  const std::uint64_t generic = attr.config & PERF_HW_EVENT_MASK;  // The upper half names a core type.
  if (attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_SOFTWARE) {
    const EventKind kind = attr.type == PERF_TYPE_HARDWARE ? EventKind::generic : EventKind::software;
    if (const pmukit::Symbol* symbol = pmukit::find_symbol(kind, generic)) return std::string(symbol->name);
  }
  if (attr.type == PERF_TYPE_HW_CACHE && !cache_event_name(generic).empty()) return cache_event_name(generic);
  if (attr.type == PERF_TYPE_RAW) return format("r{:x}", attr.config);
  if (attr.type == PERF_TYPE_BREAKPOINT) return format("mem:{:#x}", attr.bp_addr);
  const auto tracepoint = metadata.tracepoints.find(attr.config);
  if (attr.type == PERF_TYPE_TRACEPOINT && tracepoint != metadata.tracepoints.end()) {
    return format("{}:{}", tracepoint->second.system, tracepoint->second.name);
  }
  return format("{}:{:#x}", attr.type, attr.config);
}

}  // namespace

std::string name_from_attr(const perf_event_attr& attr, const perfdata::Metadata& metadata) {
  std::string modifiers;
  if (attr.exclude_kernel != attr.exclude_user) modifiers += attr.exclude_kernel != 0 ? 'u' : 'k';
  modifiers.append(attr.precise_ip, 'p');
  return bare_name(attr, metadata) + (modifiers.empty() ? "" : ":") + modifiers;
}

EventName::EventName(std::string_view name) : plain(name) {
  if (const std::size_t bracket = name.rfind(" [");
      bracket != std::string_view::npos && name.ends_with(']')) {
    core_pmu = name.substr(bracket + 2, name.size() - bracket - 3);
    plain.resize(bracket);
    return;
  }
  const auto [pmu, rest] = cut(name, '/');
  const bool of_core_type = pmu.starts_with("cpu_") || pmu.starts_with("armv") || pmu.starts_with("apple_");
  if (rest.empty() || !of_core_type) return;
  const auto [terms, modifiers] = cut(rest, '/');
  core_pmu = pmu;
  plain = terms;
  if (!modifiers.empty()) plain.append(modifiers.starts_with(':') ? "" : ":").append(modifiers);
}

bool EventName::answers_to(const EventName& wanted) const {
  if (!wanted.core_pmu.empty() && !same_name(wanted.core_pmu, core_pmu)) return false;
  const std::size_t size = wanted.plain.size();
  return same_name(std::string_view(plain).substr(0, size), wanted.plain) &&
         (size == plain.size() || std::string_view(":,/").find(plain[size]) != std::string_view::npos);
}

}  // namespace pmukit::profile
