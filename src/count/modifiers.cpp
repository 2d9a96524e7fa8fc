#include "count/modifiers.hpp"

#include "os/kernel/attr.hpp"

namespace pmukit::count {
namespace {

/// x86's drivers never look at exclude_idle. Arm's and POWER's obey it or refuse it.
#ifdef __x86_64__
constexpr bool kCoreIgnoresIdle = true;
#else
constexpr bool kCoreIgnoresIdle = false;
#endif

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

std::optional<Error> check_modifiers(const Event& event, bool on_cpus) {
  const auto refusal = [&](const char* cause, const char* remedy = "drop the modifier") {
    return Error{ErrorKind::unsupported, cause, remedy, event.label};
  };
  const Modifiers& modifiers = event.modifiers;
  const bool software = event.pmu->kind == PmuKind::software && event.type < PERF_TYPE_MAX;
  if (modifiers.retire_latency)
    return refusal("the modifier R asks for a retirement latency, which takes sampling and isn't a count");
  if (kernel::is_clock(event) && (modifiers.exclude_user || modifiers.exclude_kernel)) {
    return refusal("the kernel's clocks can't tell user mode from kernel mode",
                   "drop the modifier, or count user_time or system_time");
  }
  // A tracepoint of a system call or a uprobe does fire in user mode.
  if (modifiers.exclude_kernel && event.type == PERF_TYPE_SOFTWARE && software &&
      kernel::happens_only_in_kernel(event))
    return refusal("it happens only in the kernel, so user mode alone would always count 0",
                   "count kernel mode too");
  if (modifiers.exclude_host && software) return refusal("software events can't tell a guest from its host");
  const bool ignores_idle = software || (kCoreIgnoresIdle && event.pmu->kind == PmuKind::core);
  if (modifiers.exclude_idle && on_cpus && ignores_idle)
    return refusal("the kernel takes no notice of the modifier I when it counts this event");
  return std::nullopt;
}

}  // namespace pmukit::count
