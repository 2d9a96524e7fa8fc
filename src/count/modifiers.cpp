#include "count/modifiers.hpp"

#include "os/kernel/attr.hpp"

namespace pmukit::count {
namespace {

#ifdef __x86_64__
constexpr bool kIsX86 = true;
#else
constexpr bool kIsX86 = false;
#endif

/// By the names that the kernel and perf give to the groups of uprobes.
bool is_user_probe(const Event& event) {
  const std::string_view name = event.name;
  return event.kind == EventKind::tracepoint &&
         (name.starts_with("uprobes:") || name.starts_with("probe_") || name.starts_with("sdt_"));
}

/// Other tracepoints pass the kernel's own registers, and so never match user mode.
bool fires_in_user_mode(const Event& event) {
  return is_user_probe(event) || (event.kind == EventKind::tracepoint && event.name.starts_with("syscalls:"));
}

}  // namespace

std::optional<std::string_view> term_of(const Event& event, std::string_view key) {
  for (const auto& [name, value] : event.options) {
    if (name == key) return value;
  }
  return std::nullopt;
}

std::optional<bool> own_inheritance(const Event& event) {
  if (const auto value = term_of(event, "no-inherit")) return value == "0";
  if (const auto value = term_of(event, "inherit")) return value != "0";
  return std::nullopt;
}

std::optional<Error> check_modifiers(const Event& event, bool on_cpus, Purpose purpose) {
  const auto refusal = [&](const char* cause, const char* remedy = "drop the modifier") {
    return Error{ErrorKind::unsupported, cause, remedy, event.label};
  };
  const Modifiers& modifiers = event.modifiers;
  const bool software = event.pmu->kind == PmuKind::software && event.type < PERF_TYPE_MAX;
  if (modifiers.retire_latency)
    return refusal("the modifier R asks for a retirement latency, which takes sampling and isn't a count",
                   "ask for it as a metric: -M 'latency=EVENT:R'");
  // A clock's samples obey the levels and I, though its count doesn't.
  const bool sampled_clock = kernel::is_clock(event) && purpose == Purpose::sampling;
  if (kernel::is_clock(event) && !sampled_clock && (modifiers.exclude_user || modifiers.exclude_kernel)) {
    return refusal("the kernel's clocks can't tell user mode from kernel mode",
                   "drop the modifier, or count user_time or system_time");
  }
  if (modifiers.exclude_kernel && software && kernel::happens_only_in_kernel(event) &&
      !fires_in_user_mode(event)) {
    return refusal("it happens only in the kernel, so user mode alone would always count 0",
                   "count kernel mode too");
  }
  if (modifiers.exclude_user && is_user_probe(event))
    return refusal("it happens only in user mode, and the kernel would count it all the same");
  const bool core = event.pmu->kind == PmuKind::core;
  if (modifiers.exclude_user && modifiers.exclude_kernel && (software || (core && kIsX86)))
    return refusal("it has no hypervisor mode, so that mode alone would always count 0");
  if (modifiers.exclude_host && software) return refusal("software events can't tell a guest from its host");
  // x86's drivers never look at exclude_idle. Arm's and POWER's obey it or refuse it.
  const bool ignores_idle = (software && !sampled_clock) || (core && kIsX86);
  if (modifiers.exclude_idle && on_cpus && ignores_idle)
    return refusal("the kernel takes no notice of the modifier I when it counts this event");
  return std::nullopt;
}

}  // namespace pmukit::count
