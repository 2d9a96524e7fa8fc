// Checks of the PMU itself. A counter that opens is not believed until it has counted.
#include <algorithm>
#include <array>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "count/trial.hpp"
#include "events/encode/encode.hpp"
#include "events/machine/arch.hpp"
#include "os/kernel/affinity.hpp"
#include "os/kernel/user_read.hpp"
#include "tools/doctor/examination.hpp"

namespace pmukit::doctor {
namespace {

constexpr std::size_t kMoreThanAnyPmuHas = 40;
constexpr std::string_view kFreeCounters =
    "stop other profilers; `sudo sysctl kernel.nmi_watchdog=0` frees the watchdog's counter";

/// Whether the event moves while this thread works.
Result<void> counts_work(const Examination& here, const Event& event) {
  // Enough reads to outlast a rotation, should someone else's events fill the PMU.
  constexpr int kRounds = 400;
  constexpr int kStepsPerRound = 100'000;
  kernel::CpuVisit visit;
  const CpuList& own = event.pmu->cpus;
  // A core type that this job may not run on can be asked only whether the event opens.
  if (!own.empty() && std::ranges::none_of(own, [&](int cpu) { return visit.go_to(cpu); })) {
    PMUKIT_TRY(diagnose::probe(here.kernel, here.platform, event));
    return {};
  }
  kernel::Attr attr = kernel::attr_of(event);
  attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  const kernel::Opened opened = PMUKIT_TRY(here.open(event, attr));
  std::array<std::uint64_t, 3> words{};
  const auto& [value, enabled, running] = words;
  for (int round = 0; round < kRounds && value == 0; ++round) {
    for (int step = 0; step < kStepsPerRound; ++step) asm volatile("");
    if (opened.handle.read(words) <= 0) break;
  }
  if (value != 0) return {};
  if (running == 0) {
    return fail(ErrorKind::conflict,
                format("{} opens but never gets a counter: others hold the PMU", event.label),
                std::string(kFreeCounters));
  }
  return fail(
      ErrorKind::unsupported, format("{} opens but stays at zero while the CPU works", event.label),
      here.platform.machine().cpu().hypervisor
          ? "the hypervisor shows a PMU that it doesn't drive: turn on PMU passthrough"
          : "firmware may hold the counters: see `dmesg | grep -iE 'pmu|perf'` and the BIOS's settings");
}

Result<void> counts_on_every_core_type(const Examination& here, std::string_view spec) {
  for (const Event& event : PMUKIT_TRY(encode(here.platform, spec, Dialect::perf)))
    PMUKIT_TRY(counts_work(here, event));
  return {};
}

/// The first of `specs` that opens.
Result<Event> first_open(const Examination& here, std::initializer_list<std::string_view> specs) {
  const auto* found = std::find_if(specs.begin(), specs.end() - 1,
                                   [&](std::string_view spec) { return here.probe(spec).has_value(); });
  return here.event(*found);
}

}  // namespace

Result<Finding> check_hardware_events(const Examination& here) {
  const Result<void> cycles = counts_on_every_core_type(here, "cycles");
  const Result<void> instructions = counts_on_every_core_type(here, "instructions");
  if (!cycles && !instructions) return fail(cycles.error());
  if (!cycles || !instructions) {
    const Error& error = cycles ? instructions.error() : cycles.error();
    return Finding{Health::limited,
                   format("{} count, but not {}: {}", cycles ? "cycles" : "instructions",
                          cycles ? "instructions" : "cycles", error.cause),
                   error.remedy};
  }
  std::vector<std::string_view> names;
  for (const Pmu* pmu : here.platform.core_pmus()) names.push_back(pmu->name);
  return Finding{.detail = format("cycles and instructions count on {}", join(names, " and "))};
}

Result<Finding> check_counters(const Examination& here) {
  // No PMU has a fixed counter for branch misses, so they show the general ones alone.
  const Event event = PMUKIT_TRY(first_open(here, {"branch-misses", "instructions", "cycles"}));
  const std::vector<const Event*> copies(kMoreThanAnyPmuHas, &event);
  const count::Fit fit = count::try_group(here.kernel, copies, {}, -1);
  if (fit.events == copies.size()) {
    return Finding{Health::limited, "the driver accepts a group of any size, so their number is unknown",
                   "watch the coverage of each count"};
  }
  const std::string room =
      format("{} has room for {} events like {} at once", event.pmu->name, fit.events, event.label);
  if (!fit.starved) return Finding{.detail = room + "; more take turns"};
  return Finding{Health::limited, room + ", since something else holds the other counters",
                 std::string(kFreeCounters)};
}

Result<Finding> check_watchdog(const Examination& here) {
  if (!here.platform.machine().settings().nmi_watchdog)
    return Finding{.detail = "off, so it holds no counter"};
  return Finding{Health::limited, "the NMI watchdog is on, and may hold a counter for cycles",
                 "if you need that counter, `sudo sysctl kernel.nmi_watchdog=0`"};
}

Result<Finding> check_user_reads(const Examination& here) {
  const Event event = PMUKIT_TRY(first_open(here, {"instructions", "cycles"}));
  const auto by_system_call = [](std::string_view why, std::string_view remedy) {
    return Finding{Health::limited, format("the library reads by system call, since {}", why),
                   std::string(remedy)};
  };
  if (!kernel::suits_user_reads(here.platform.machine(), event))
    return by_system_call("this CPU's counters can't safely be read otherwise", "");
  kernel::Attr attr = kernel::attr_of(event);
  kernel::ask_for_user_reads(event, attr);
  const kernel::Opened opened = PMUKIT_TRY(here.open(event, attr));
  const auto mapping = opened.handle.map(0);
  if (!mapping) return by_system_call("an event's page can't be mapped", "raise `ulimit -l`");

  const kernel::UserPage& page = kernel::user_page(*mapping);
  if (page.index == 0 || page.cap_user_rdpmc == 0) {
    const bool has_switch = event.pmu->field("rdpmc") != nullptr;
    if (!has_switch && kBuildArch == "arm64")
      return by_system_call("this kernel gives no access to the counters", "arm64 needs Linux 5.17");
    return by_system_call(
        "the kernel denies access to the counters",
        has_switch ? "`sudo sysctl kernel.perf_user_access=1`"
                   : format("as root, write 1 to /sys/bus/event_source/devices/{}/rdpmc", event.pmu->name));
  }
  if (page.cap_user_time == 0)
    return by_system_call("the kernel shares no stable clock", "a virtual machine needs an invariant TSC");
  return Finding{.detail = "the library reads counters without a system call"};
}

Result<Finding> check_uncore(const Examination& here) {
  const Machine& machine = here.platform.machine();
  if (machine.pmu_names().empty()) {
    return fail(ErrorKind::bad_input, "/sys/bus/event_source/devices is empty or can't be read",
                "mount sysfs, or name the host's with --sysroot");
  }
  std::set<std::string_view> families;
  const Pmu* first = nullptr;
  for (const std::string& name : machine.pmu_names()) {
    const Pmu* pmu = machine.pmu(name);
    if (pmu == nullptr || pmu->kind != PmuKind::uncore) continue;
    families.insert(pmu->family);
    if (first == nullptr) first = pmu;
  }
  if (first == nullptr) {
    return fail(ErrorKind::no_pmu, "there is no PMU of a memory controller, shared cache or power meter",
                machine.cpu().hypervisor ? "hypervisors rarely pass them through, so count on the host"
                                         : "load their driver, such as intel_uncore, amd_uncore or arm_cmn");
  }
  // Permission is the same for anything counted on a whole CPU, and a clock needs no knowledge of the PMU.
  PMUKIT_TRY(here.probe("cpu-clock", kernel::Target::on_cpu(first->cpus.empty() ? 0 : first->cpus.front())));
  return Finding{.detail = join(families, ", ")};
}

}  // namespace pmukit::doctor
