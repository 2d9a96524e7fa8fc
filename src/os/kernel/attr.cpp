#include "os/kernel/attr.hpp"

#include <array>
#include <cerrno>

#include "events/plan/latency.hpp"

namespace pmukit::kernel {
namespace {

/// Something that an older kernel refuses with EINVAL, and that a count or a profile can do without.
struct Feature {
  std::string_view loss;
  bool (*drop)(Attr&);  // False if it wasn't asked for.
};

#define PMUKIT_DROP_BIT(bit) [](Attr& attr) { return attr.bit != 0 && (attr.bit = 0, true); }

// Newest first, so that no more is given up than the kernel's age demands.
constexpr std::array kFeatures = {
    Feature{"lost samples can't be read from the counter before Linux 6.0",
            [](Attr& attr) {
              const auto without = attr.read_format & ~std::uint64_t{PERF_FORMAT_LOST};
              return std::exchange(attr.read_format, without) != without;
            }},
    Feature{"child processes are counted along with threads before Linux 5.13",
            PMUKIT_DROP_BIT(inherit_thread)},
    Feature{"mappings carry no build id before Linux 5.12", PMUKIT_DROP_BIT(build_id)},
    Feature{"changes to kernel code aren't recorded before Linux 5.9", PMUKIT_DROP_BIT(text_poke)},
    Feature{"new cgroups aren't recorded before Linux 5.7", PMUKIT_DROP_BIT(cgroup)},
    Feature{"BPF programs aren't recorded before Linux 5.1", PMUKIT_DROP_BIT(bpf_event)},
    Feature{"new kernel symbols aren't recorded before Linux 5.1", PMUKIT_DROP_BIT(ksymbol)},
};

#undef PMUKIT_DROP_BIT

constexpr bool is_denial(int code) { return code == EACCES || code == EPERM; }

bool narrow_to_user(const Event& event, const Target& target, Attr& attr) {
  if (attr.exclude_kernel != 0 || event.modifiers.levels_given || target.cpu_wide()) return false;
  if (happens_only_in_kernel(event)) return false;
  attr.exclude_kernel = attr.exclude_hv = attr.exclude_callchain_kernel = 1;
  return true;
}

/// Makes the next concession that could cure `code`. False when none is left.
bool fall_back(int code, const Event& event, const Target& target, Attr& attr, Opened& opened) {
  if (is_denial(code)) return narrow_to_user(event, target, attr) && (opened.user_only = true);
  if (code != EINVAL && code != EOPNOTSUPP) return false;
  if (event.modifiers.most_precise && attr.precise_ip > 0) {
    attr.precise_ip = (attr.precise_ip - 1U) & 3U;
    return true;
  }
  if (code == EOPNOTSUPP) {
    // Apple's PMU can't count in guests, and insists on being told not to.
    if (event.pmu->kind != PmuKind::core || attr.exclude_guest != 0 || attr.exclude_host != 0) return false;
    attr.exclude_guest = 1;
    opened.given_up.emplace_back("this PMU can't count inside virtual machines");
    return true;
  }
  for (const Feature& feature : kFeatures) {
    if (!feature.drop(attr)) continue;
    opened.given_up.push_back(feature.loss);
    if (event.modifiers.most_precise) attr.precise_ip = 3;  // It may not have been the obstacle.
    return true;
  }
  return false;
}

}  // namespace

Attr attr_of(const Event& event) {
  Attr attr;
  attr.type = event.type.value_or(PERF_TYPE_MAX);
  attr.config = event.config[0];
  attr.config1 = event.config[1];
  attr.config2 = event.config[2];
  attr.set_third_config(event.config[3]);
  attr.bp_type = event.breakpoint_type;

  const Modifiers& modifiers = event.modifiers;
  attr.exclude_user = modifiers.exclude_user;
  attr.exclude_kernel = modifiers.exclude_kernel;
  attr.exclude_hv = modifiers.exclude_hv;
  attr.exclude_idle = modifiers.exclude_idle;
  attr.exclude_host = modifiers.exclude_host;
  attr.exclude_guest = modifiers.exclude_guest;
  attr.precise_ip = (modifiers.most_precise ? 3U : modifiers.precise) & 3U;
  attr.pinned = modifiers.pinned;
  attr.exclusive = modifiers.exclusive;
  if (plan::is_latency_sum(event)) {
    // What is opened in its place only keeps time.
    attr.type = PERF_TYPE_SOFTWARE;
    attr.config = PERF_COUNT_SW_DUMMY;
    attr.config1 = attr.precise_ip = 0;
  }
  return attr;
}

bool happens_only_in_kernel(const Event& event) {
  if (event.type == PERF_TYPE_TRACEPOINT) return true;
  const std::uint64_t code = event.config[0];
  return event.type == PERF_TYPE_SOFTWARE &&
         (code == PERF_COUNT_SW_CONTEXT_SWITCHES || code == PERF_COUNT_SW_CPU_MIGRATIONS ||
          code == PERF_COUNT_SW_CGROUP_SWITCHES);
}

bool is_clock(const Event& event) {
  return event.type == PERF_TYPE_SOFTWARE && event.pmu->kind == PmuKind::software &&
         (event.config[0] == PERF_COUNT_SW_CPU_CLOCK || event.config[0] == PERF_COUNT_SW_TASK_CLOCK);
}

OrErrno<Opened> open_degrading(Kernel& kernel, const Event& event, Attr& attr, const Target& target,
                               const Handle* leader) {
  Opened opened;
  Attr trial = attr;
  if (leader != nullptr)
    trial.pinned = trial.exclusive = 0;  // They are the whole group's, said by its leader.
  while (true) {
    auto handle = Handle::open(kernel, trial, target, leader);
    if (handle) {
      opened.handle = std::move(*handle);
      attr = trial;
      return opened;
    }
    const int code = handle.error();
    if (fall_back(code, event, target, trial, opened)) continue;
    // A PMU without privilege filters, such as msr, calls user-only invalid: the obstacle is permission.
    const bool unfiltered = opened.user_only && code == EINVAL && event.pmu->kind == PmuKind::software &&
                            event.type >= PERF_TYPE_MAX;
    return tl::unexpected(unfiltered ? EACCES : code);
  }
}

}  // namespace pmukit::kernel
