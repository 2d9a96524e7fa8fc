#include "os/diagnose/diagnose.hpp"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <system_error>

#include "base/format.hpp"
#include "events/machine/tasks.hpp"

namespace pmukit::diagnose {
namespace {

constexpr std::string_view kSeeDoctor = "`pmukit doctor` shows what can be counted here";
constexpr std::string_view kBriefRemedy = "see `pmukit doctor`";

/// One refusal, and all that is known around it.
struct Case {
  const Platform& platform;
  const Event& event;
  const Refusal& refusal;
  const Privileges& privileges;

  [[nodiscard]] bool sampling() const { return refusal.attr.sample_period != 0; }
  [[nodiscard]] bool filters_levels() const {
    const kernel::Attr& attr = refusal.attr;
    return attr.exclude_user != 0 || attr.exclude_kernel != 0 || attr.exclude_hv != 0 ||
           attr.exclude_idle != 0 || attr.exclude_host != 0 || attr.exclude_guest != 0;
  }
};

Error verdict(ErrorKind kind, std::string_view cause, std::string_view remedy) {
  return {.kind = kind, .cause = std::string(cause), .remedy = std::string(remedy)};
}

Error no_core_pmu(const Machine& machine) {
  if (machine.cpu().hypervisor) {
    return verdict(ErrorKind::no_pmu, "this virtual machine has no hardware PMU",
                   "turn on PMU passthrough in the hypervisor (QEMU: -cpu host) or use bare metal; software "
                   "events such as task-clock do count, and `stat --simulate` needs no PMU");
  }
  return verdict(
      ErrorKind::no_pmu, "the kernel found no hardware PMU",
      "a virtual machine needs PMU passthrough, and on bare metal `dmesg | grep -iE 'pmu|perf'` says "
      "why; software events such as task-clock do count, and `stat --simulate` needs no PMU");
}

std::string grant_capability(const Privileges& privileges) {
  if (privileges.old_kernel) return "run as root, since there is no CAP_PERFMON before Linux 5.8";
  // It may be a helper that `pmukit` has exec'd, which inherits no capability.
  std::array<char, PATH_MAX> program{};
  const bool known = realpath("/proc/self/exe", program.data()) != nullptr;
  return format("give the program CAP_PERFMON (`sudo setcap cap_perfmon=ep {}`)",
                known ? program.data() : "PROGRAM");
}

/// The two ways past perf_event_paranoid, the narrower first.
std::string lower_paranoia(int level, const Privileges& privileges) {
  const std::string setting = format("`sudo sysctl kernel.perf_event_paranoid={}`", level);
  if (privileges.user_namespace) {
    return format("capabilities in a user namespace don't count, so run {} on the host", setting);
  }
  return format("{}, or allow every user with {}", grant_capability(privileges), setting);
}

std::optional<Error> paranoia(const Case& c) {
  const std::optional<int> level = c.platform.machine().settings().paranoid;
  if (!level || (c.privileges.perfmon && !c.privileges.user_namespace)) return std::nullopt;
  const auto needs = [&](std::string_view what, int allowing) {
    return verdict(ErrorKind::permission,
                   format("no permission to {}: kernel.perf_event_paranoid is {}", what, *level),
                   lower_paranoia(allowing, c.privileges));
  };
  const Event& event = c.event;
  const bool raw_trace =
      event.kind == EventKind::tracepoint && (c.refusal.attr.sample_type & PERF_SAMPLE_RAW) != 0;
  if (raw_trace && *level > -1 && c.refusal.code == EPERM) return needs("read tracepoints' data", -1);
  if (c.refusal.target.cpu_wide() && *level > 0) return needs("count system-wide", 0);
  const bool only_kernel = kernel::happens_only_in_kernel(event);
  // Debian's and Ubuntu's kernels refuse everything above 2.
  if (*level > 2) return needs("use perf events", only_kernel ? 1 : 2);
  if (*level < 2 || c.refusal.attr.exclude_kernel != 0) return std::nullopt;
  if (only_kernel) return needs("count in the kernel, where this event happens", 1);
  const bool unfiltered = event.pmu->kind == PmuKind::software && event.type >= PERF_TYPE_MAX;
  if (event.modifiers.levels_given || unfiltered) return needs("count in the kernel", 1);
  return std::nullopt;  // User mode alone was refused too, so the level is not the obstacle.
}

Error denied(const Case& c) {
  const int thread = c.refusal.target.thread;
  if (c.refusal.code == EPERM && c.privileges.seccomp) {
    return verdict(ErrorKind::permission, "a seccomp filter blocks perf_event_open",
                   "allow it in the container's or service's profile (Docker: --cap-add PERFMON; systemd: "
                   "SystemCallFilter=perf_event_open)");
  }
  if (auto error = paranoia(c)) return *error;
  if (thread > 0 && !c.privileges.perfmon) {
    return verdict(
        ErrorKind::permission,
        format("no permission to observe task {}, which is another user's or not dumpable", thread),
        format("run as its owner, or {}", grant_capability(c.privileges)));
  }
  if (!c.privileges.perfmon) {
    return verdict(ErrorKind::permission, "this event needs a capability", grant_capability(c.privileges));
  }
  return verdict(ErrorKind::permission,
                 "the kernel forbids this event even with CAP_PERFMON, as lockdown and security modules can",
                 "check /sys/kernel/security/lockdown and the audit log");
}

Error unknown_to_driver(const Case& c) {
  const Event& event = c.event;
  if (event.pmu->kind == PmuKind::core && c.platform.machine().core_pmus().empty()) {
    return no_core_pmu(c.platform.machine());
  }
  if (event.kind == EventKind::generic) {
    return verdict(ErrorKind::unsupported,
                   format("the driver of PMU '{}' has no event for this generic name", event.pmu->name),
                   "`pmukit list` shows this CPU's own events");
  }
  if (event.kind == EventKind::software && event.config[0] == PERF_COUNT_SW_CGROUP_SWITCHES) {
    return verdict(ErrorKind::unsupported, "switches of cgroup can't be counted before Linux 5.13",
                   "count context-switches");
  }
  return verdict(ErrorKind::unsupported,
                 format("this kernel's '{}' PMU has no event {:#x}", event.pmu->name, event.config[0]),
                 "`pmukit list` shows its events");
}

Error invalid(const Case& c) {
  const Event& event = c.event;
  const kernel::Attr& attr = c.refusal.attr;
  const auto cannot = [&](std::string_view what, std::string_view remedy) {
    return verdict(ErrorKind::unsupported, format("PMU '{}' can't {}", event.pmu->name, what), remedy);
  };
  if (event.kind == EventKind::breakpoint) {
    return verdict(ErrorKind::unsupported, "the CPU can't watch that address, length and kind of access",
                   "align the address to a length of 1, 2, 4 or 8; x86 has w, rw and x, but not r alone");
  }
  const bool plain_counter = event.pmu->kind == PmuKind::uncore ||
                             (event.pmu->kind == PmuKind::software && event.type >= PERF_TYPE_MAX);
  if (plain_counter && c.sampling()) return cannot("sample", "count it with `pmukit stat`");
  if (plain_counter && c.filters_levels()) return cannot("tell privilege levels apart", "drop the modifiers");
  if (event.pmu->kind == PmuKind::uncore && !c.refusal.target.cpu_wide()) {
    return cannot("count for one task", "count system-wide, with -a");
  }
  if (attr.precise_ip != 0) return cannot("count this event so precisely", "use fewer p modifiers, or P");
  if (attr.freq != 0 && c.refusal.code == EINVAL) {
    return cannot(format("sample this event at {} Hz", attr.sample_freq),
                  "stay under kernel.perf_event_max_sample_rate, or give a period");
  }
  if (c.sampling() && c.refusal.code == EOPNOTSUPP) {
    return cannot("sample in this way: it may lack an overflow interrupt", "sample cpu-clock instead");
  }
  if (event.kind == EventKind::generic) return unknown_to_driver(c);
  return verdict(ErrorKind::unsupported,
                 format("the driver of PMU '{}' rejects config {:#x}{}", event.pmu->name, event.config[0],
                        c.filters_levels() ? " with these modifiers" : ""),
                 "`pmukit explain` shows the event's fields and constraints");
}

Error diagnose_case(const Case& c) {
  const kernel::Target& target = c.refusal.target;
  switch (c.refusal.code) {
    case EACCES:
    case EPERM:
      return denied(c);
    case ENOSYS:
      if (c.privileges.seccomp && c.platform.machine().settings().paranoid) {
        return denied({c.platform, c.event, {.code = EPERM}, c.privileges});
      }
      return verdict(ErrorKind::unsupported, "this kernel or sandbox has no perf_event_open",
                     "use a kernel built with CONFIG_PERF_EVENTS");
    case ENOENT:
    case ENXIO:
      return unknown_to_driver(c);
    case ENODEV:
      if (target.cpu < 0) return unknown_to_driver(c);
      return verdict(ErrorKind::unsupported, format("CPU {} is offline, or lacks this PMU", target.cpu),
                     "choose another CPU");
    case EINVAL:
    case EOPNOTSUPP:
      return invalid(c);
    case E2BIG:
      return verdict(ErrorKind::unsupported, "the event sets a field that this kernel is too old to know",
                     "config3 needs Linux 6.3");
    case ESRCH:
      return verdict(ErrorKind::bad_input, format("there is no task {}", target.thread),
                     "check its id with `ps`");
    case EBADF:
      return verdict(ErrorKind::unsupported, "the kernel can't count in that cgroup",
                     "it needs CONFIG_CGROUP_PERF, and the perf_event controller, which a fresh cgroup2 "
                     "mount gets once any controller is written to its cgroup.subtree_control");
    case EMFILE:
      return verdict(ErrorKind::limit,
                     format("all {} file descriptors are in use", c.privileges.soft_descriptors),
                     "raise the limit with `ulimit -n`, or count fewer events");
    case ENOSPC:
      return verdict(ErrorKind::limit, "every hardware breakpoint register is in use (x86 has 4)",
                     "watch fewer addresses at once");
    case EBUSY:
      return verdict(ErrorKind::conflict, format("another user has PMU '{}' to itself", c.event.pmu->name),
                     "stop the other profiler or tracer");
    default:
      return verdict(ErrorKind::system,
                     format("PMU '{}' could not set the event up ({})", c.event.pmu->name,
                            std::generic_category().message(c.refusal.code)),
                     kSeeDoctor);
  }
}

}  // namespace

Privileges Privileges::current() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  syscall(SYS_capget, &header, sets.data());
  const auto has = [&](unsigned bit) { return (sets[bit / 32].effective >> (bit % 32) & 1U) != 0; };
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  return {.perfmon = has(CAP_PERFMON) || has(CAP_SYS_ADMIN),
          .old_kernel = prctl(PR_CAPBSET_READ, CAP_PERFMON) < 0 && errno == EINVAL,
          .user_namespace = tasks::in_user_namespace(),
          .seccomp = prctl(PR_GET_SECCOMP) > 0,
          .soft_descriptors = descriptors.rlim_cur,
          .hard_descriptors = descriptors.rlim_max};
}

std::optional<Error> obstacle(const Platform& platform, const Event& event) {
  if (event.kind == EventKind::tool || event.type) return std::nullopt;
  const Machine& machine = platform.machine();
  Error error = no_core_pmu(machine);
  if (event.pmu->kind != PmuKind::core || !machine.core_pmus().empty()) {
    error.cause = format("this {}machine has no '{}' PMU", machine.cpu().hypervisor ? "virtual " : "",
                         event.pmu->family);
    error.remedy = machine.cpu().hypervisor
                       ? "hypervisors rarely pass it through, so count on the host"
                       : "load its driver; `pmukit list --pmus` shows those that are here";
  }
  error.place = event.label;
  return error;
}

Error explain(const Platform& platform, const Event& event, const Refusal& refusal,
              const Privileges& privileges) {
  Error error = diagnose_case({platform, event, refusal, privileges});
  error.place = event.label;
  return error;
}

Error user_only(const Platform& platform, const Privileges& privileges) {
  return verdict(ErrorKind::permission,
                 format("kernel mode is left out, since kernel.perf_event_paranoid is {}",
                        platform.machine().settings().paranoid.value_or(2)),
                 "to include it, " + lower_paranoia(1, privileges));
}

Error in_brief(Error error) {
  if (error.kind == ErrorKind::no_pmu)
    return verdict(error.kind, error.cause, format("try `stat --simulate`, or {}", kBriefRemedy));
  if (error.kind != ErrorKind::permission) return error;
  // The first clause of each such cause says what is not allowed, and the rest why.
  error.cause.resize(std::min(error.cause.size(), error.cause.find_first_of(",:")));
  error.remedy = kBriefRemedy;
  return error;
}

bool is_about_machine(const Error& note) {
  return note.kind == ErrorKind::no_pmu ||
         (note.kind == ErrorKind::permission && note.remedy == kBriefRemedy);
}

Error too_many_descriptors(std::uint64_t needed, std::uint64_t hard_limit) {
  return verdict(ErrorKind::limit,
                 format("this needs {} file descriptors, and the limit is {}", needed, hard_limit),
                 format("raise it with `ulimit -n {}`, or count fewer events, CPUs or threads", needed));
}

Result<kernel::Opened> open(kernel::Kernel& kernel, const Platform& platform, const Event& event,
                            kernel::Attr& attr, const kernel::Target& target, const kernel::Handle* leader) {
  if (auto error = obstacle(platform, event)) return fail(*error);
  auto opened = kernel::open_degrading(kernel, event, attr, target, leader);
  if (!opened) return fail(explain(platform, event, {opened.error(), attr, target}));
  return std::move(*opened);
}

Result<kernel::Opened> probe(kernel::Kernel& kernel, const Platform& platform, const Event& event,
                             std::optional<kernel::Target> target) {
  if (event.kind == EventKind::tool) return kernel::Opened{};
  if (!target && event.pmu->kind == PmuKind::uncore) {
    target = kernel::Target::on_cpu(event.pmu->cpus.empty() ? 0 : event.pmu->cpus.front());
  }
  kernel::Attr attr = kernel::attr_of(event);
  attr.disabled = 1;
  return open(kernel, platform, event, attr, target.value_or(kernel::Target{}));
}

}  // namespace pmukit::diagnose
