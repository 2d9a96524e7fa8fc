#include "tools/doctor/doctor.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/encode/encode.hpp"
#include "events/machine/tasks.hpp"
#include "tools/doctor/examination.hpp"

namespace pmukit::doctor {
namespace {

/// About what a top-down tree of three levels opens on each CPU.
constexpr std::uint64_t kEventsOfALargeRequest = 64;

Result<Finding> check_cpu(const Examination& here) {
  const Result<Model>& model = here.platform.model();
  if (!model) return fail(model.error());
  const CpuIdentity& cpu = here.platform.machine().cpu();
  const std::string id = cpu.id.empty() ? "a CPU that gives no id" : cpu.id;
  const std::string who = cpu.brand.empty() ? id : format("{} ({})", cpu.brand, id);
  const auto without_table = [](const std::string& what) {
    return Finding{Health::limited,
                   what +
                       " is not in the catalog, so only generic events, the driver's own and raw codes have "
                       "names, and there are no vendor metrics",
                   "`pmukit catalog update` gets newer tables; --cpu names a relative whose codes you trust"};
  };
  if (const std::string_view known = model_of_id(model->catalogs(), cpu.id);
      model->name().empty() && !known.empty()) {
    return Finding{Health::limited,
                   format("{} is {}, whose core types this kernel can't tell apart, so only generic events, "
                          "the driver's own and raw codes have names, and there are no vendor metrics",
                          who, known),
                   format("run a newer kernel; for work that is kept on the big cores, add --cpu {}", known)};
  }
  if (model->name().empty()) return without_table(who);
  const auto lacks_table = [](const Model& core) { return core.events().empty(); };
  const std::span<const Model> types = here.platform.core_models();
  if (const auto type = std::ranges::find_if(types, lacks_table); type != types.end()) {
    const Pmu& pmu = *here.platform.core_pmus()[static_cast<std::size_t>(type - types.begin())];
    return without_table(format("the core type {} of {}", pmu.identifier, pmu.name));
  }
  if (lacks_table(*model)) return without_table(format("the event table of {} ({})", model->name(), who));
  return Finding{.detail = format("{}: {} events of model {}", who, model->events().size(), model->name())};
}

Result<Finding> check_software_events(const Examination& here) {
  PMUKIT_TRY(here.probe("page-faults"));
  return Finding{.detail = "task-clock, page-faults and the like"};
}

Result<Finding> check_kernel_mode(const Examination& here) {
  PMUKIT_TRY(here.probe("context-switches"));
  return Finding{.detail = "work done in the kernel, and context switches"};
}

Result<kernel::Target> first_cpu(const Examination& here) {
  const CpuList online = PMUKIT_TRY(Result<CpuList>(here.platform.machine().online()));
  return kernel::Target::on_cpu(online.empty() ? 0 : online.front());
}

Result<Finding> check_system_wide(const Examination& here) {
  PMUKIT_TRY(here.probe("cpu-clock", PMUKIT_TRY(first_cpu(here))));
  return Finding{.detail = "every task on a CPU, with -a or -C"};
}

Result<Finding> check_cgroups(const Examination& here) {
  kernel::Target target = PMUKIT_TRY(first_cpu(here));
  const auto root = tasks::open_cgroup(here.platform.machine(), "");
  if (!root) {
    return fail(ErrorKind::unsupported, "no cgroup hierarchy with the perf_event controller is mounted",
                "as root, run `mount -t cgroup2 none /sys/fs/cgroup`");
  }
  target.cgroup = root->get();
  PMUKIT_TRY(here.probe("cpu-clock", target));
  return Finding{.detail = "a container's or a service's tasks, with -G"};
}

Result<Finding> check_tracepoints(const Examination& here) {
  PMUKIT_TRY(here.platform.machine().tracepoints("sched", "sched_switch"));
  PMUKIT_TRY(here.probe("sched:sched_switch"));
  return Finding{.detail = "such as sched:sched_switch"};
}

Result<Finding> check_breakpoints(const Examination& here) {
  const std::uint64_t watched = 0;
  PMUKIT_TRY(here.probe(format("mem:{}/8:w", hex(reinterpret_cast<std::uintptr_t>(&watched)))));
  return Finding{.detail = "accesses to an address, with mem:ADDRESS"};
}

Result<void> try_sampling(const Examination& here, std::string_view spec) {
  constexpr std::uint64_t kPeriod = 1'000'000;
  const Event event = PMUKIT_TRY(here.event(spec));
  kernel::Attr attr = kernel::attr_of(event);
  attr.disabled = 1;
  attr.sample_period = kPeriod;
  attr.sample_type = PERF_SAMPLE_IP;
  if (PMUKIT_TRY(here.open(event, attr)).handle.map(1)) return {};
  return fail(ErrorKind::limit, "no memory can be locked for a sample buffer",
              "stop this user's other profilers, or raise `ulimit -l` or kernel.perf_event_mlock_kb");
}

Result<Finding> check_sampling(const Examination& here) {
  const Result<void> on_cycles = try_sampling(here, "cycles");
  if (on_cycles) return Finding{.detail = "on hardware and software events"};
  PMUKIT_TRY(try_sampling(here, "cpu-clock"));
  return Finding{Health::limited, "on software events such as cpu-clock only: " + on_cycles.error().cause,
                 on_cycles.error().remedy};
}

Result<Finding> check_descriptors(const Examination& here) {
  const std::size_t cpus = PMUKIT_TRY(Result<CpuList>(here.platform.machine().online())).size();
  const std::uint64_t limit = here.privileges.hard_descriptors;
  const std::uint64_t each = limit / std::max<std::size_t>(cpus, 1);
  const std::string room = format("the hard limit of {} allows about {} events on each CPU", limit, each);
  if (each >= kEventsOfALargeRequest) return Finding{.detail = room};
  return Finding{Health::limited, room,
                 format("have it raised to {}: nofile in limits.conf, or systemd's LimitNOFILE",
                        2 * kEventsOfALargeRequest * cpus)};
}

}  // namespace

Result<Event> Examination::event(std::string_view spec) const {
  return std::move(PMUKIT_TRY(encode(platform, spec, Dialect::perf)).front());
}

Result<kernel::Opened> Examination::open(const Event& event, kernel::Attr attr,
                                         const kernel::Target& target) const {
  if (auto error = diagnose::obstacle(platform, event)) return fail(*error);
  auto opened = kernel::open_degrading(kernel, event, attr, target);
  if (!opened) return fail(diagnose::explain(platform, event, {opened.error(), attr, target}, privileges));
  return std::move(*opened);
}

Result<kernel::Opened> Examination::probe(std::string_view spec, const kernel::Target& target) const {
  const Event named = PMUKIT_TRY(event(spec));
  kernel::Attr attr = kernel::attr_of(named);
  attr.disabled = 1;
  return open(named, attr, target);
}

std::string_view to_string(Health health) {
  if (health == Health::ok) return "ok";
  return health == Health::limited ? "limited" : "unavailable";
}

Survey survey(kernel::Kernel& kernel, const Platform& platform, const diagnose::Privileges& privileges) {
  const Examination here{kernel, platform, privileges};
  Survey result;
  const auto examine = [&](std::string_view name, Result<Finding> (*check)(const Examination&)) {
    Result<Finding> found = check(here);
    if (!found) found = Finding{Health::unavailable, found.error().cause, found.error().remedy};
    result.checks.push_back({name, *found});
    return found->health != Health::unavailable;
  };
  examine("cpu", check_cpu);
  result.can_count = examine("software-events", check_software_events);
  if (examine("hardware-events", check_hardware_events)) {
    result.can_count = true;
    examine("counters", check_counters);
    examine("watchdog", check_watchdog);
    examine("user-space-reads", check_user_reads);
  }
  examine("uncore", check_uncore);
  examine("kernel-mode", check_kernel_mode);
  examine("system-wide", check_system_wide);
  examine("cgroups", check_cgroups);
  examine("tracepoints", check_tracepoints);
  examine("breakpoints", check_breakpoints);
  examine("sampling", check_sampling);
  examine("descriptors", check_descriptors);
  return result;
}

}  // namespace pmukit::doctor
