#include "tools/doctor/doctor.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include <cerrno>

#include "guest/harness/guest.hpp"
#include "scripted/kernel.hpp"
#include "support/process.hpp"
#include "support/result.hpp"

namespace pmukit::doctor {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class Doctor : public testing::Test {
 protected:
  Doctor() {
    kernel.counters = 4;
    kernel.nanoseconds_per_read = 1'000'000;
    facts.settings.paranoid = 2;
    facts.pmus = {{.name = "cpu", .family = "cpu", .kind = PmuKind::core, .type = PERF_TYPE_RAW}};
    facts.tracepoints = {{"sched:sched_switch", 300}};
  }

  Survey run() { return survey(kernel, test::must(Platform::make(Machine(facts), {})), privileges); }

  /// "health: detail; remedy"
  std::string verdict(std::string_view name) {
    for (const auto& [check, finding] : run().checks) {
      if (check == name)
        return std::string(to_string(finding.health)) + ": " + finding.detail + "; " + finding.remedy;
    }
    return "not checked";
  }

  test::ScriptedKernel kernel;
  MachineFacts facts;
  diagnose::Privileges privileges{.soft_descriptors = 1024, .hard_descriptors = 4096};
};

TEST_F(Doctor, FindsAWorkingPmuAndLeavesNothingOpen) {
  EXPECT_THAT(verdict("hardware-events"), HasSubstr("ok: cycles and instructions count on cpu"));
  EXPECT_THAT(verdict("counters"), ContainsRegex("^ok: cpu has room for 4 events"));
  EXPECT_THAT(verdict("tracepoints"), ContainsRegex("^ok"));
  EXPECT_EQ(kernel.open_count(), 0U);
}

TEST_F(Doctor, BlamesTheHypervisorForAMissingPmu) {
  facts.pmus.clear();
  facts.cpu.hypervisor = true;
  kernel.refuse = [](const test::ScriptedEvent& event) {
    return event.attr.type == PERF_TYPE_HARDWARE ? ENOENT : 0;
  };
  EXPECT_THAT(verdict("hardware-events"), ContainsRegex("^unavailable: .*virtual machine.*passthrough"));
  EXPECT_THAT(verdict("sampling"), ContainsRegex("^limited: .*cpu-clock"));
  EXPECT_EQ(verdict("counters"), "not checked");
  EXPECT_TRUE(run().can_count);
}

TEST_F(Doctor, NamesTheHighestParanoidLevelThatWouldDo) {
  kernel.refuse = [](const test::ScriptedEvent& event) {
    return event.attr.exclude_kernel == 0 || event.target.cpu_wide() ? EACCES : 0;
  };
  EXPECT_THAT(verdict("hardware-events"), ContainsRegex("^ok"));
  EXPECT_THAT(verdict("kernel-mode"), ContainsRegex("^unavailable: .*CAP_PERFMON.*paranoid=1"));
  EXPECT_THAT(verdict("system-wide"), ContainsRegex("^unavailable: .*CAP_PERFMON.*paranoid=0"));
}

TEST_F(Doctor, NamesUncoreFamiliesIfTheyMayBeCounted) {
  EXPECT_THAT(verdict("uncore"), ContainsRegex("^unavailable: .*load their driver"));
  for (const char* box : {"uncore_imc_0", "uncore_imc_1"})
    facts.pmus.push_back(
        {.name = box, .family = "uncore_imc", .kind = PmuKind::uncore, .type = 20, .cpus = {0}});
  EXPECT_EQ(verdict("uncore"), "ok: uncore_imc; ");
  kernel.refuse = [](const test::ScriptedEvent& event) { return event.target.cpu_wide() ? EACCES : 0; };
  EXPECT_THAT(verdict("uncore"), ContainsRegex("^unavailable: .*paranoid=0"));
}

TEST_F(Doctor, RecognisesSeccomp) {
  privileges.seccomp = true;
  kernel.refuse = [](const test::ScriptedEvent&) { return EPERM; };
  EXPECT_THAT(verdict("software-events"), ContainsRegex("^unavailable: .*seccomp"));
  EXPECT_FALSE(run().can_count);
}

TEST_F(Doctor, DisbelievesCountersThatStayAtZero) {
  kernel.rate = [](const test::ScriptedEvent&) { return 0.0; };
  EXPECT_THAT(verdict("hardware-events"), ContainsRegex("^unavailable: cycles opens but stays at zero"));
}

TEST_F(Doctor, SeesCountersThatOthersHold) {
  facts.settings.nmi_watchdog = true;
  kernel.taken = 1;
  EXPECT_THAT(verdict("counters"), ContainsRegex("^limited: cpu has room for 3 events"));
  EXPECT_THAT(verdict("watchdog"), ContainsRegex("^limited: .*nmi_watchdog=0"));
  kernel.taken = 4;
  EXPECT_THAT(verdict("hardware-events"), ContainsRegex("^unavailable: .*never gets a counter"));
}

TEST_F(Doctor, DoesNotTakeANewerCpuForItsPredecessor) {
  facts.cpu.id = "AuthenticAMD-26-F0-0";
  EXPECT_THAT(verdict("cpu"), ContainsRegex("^limited: .* is not in the catalog.*catalog update"));
}

TEST_F(Doctor, ReportsAnUnknownCpuAndALowDescriptorLimit) {
  facts.cpu.id = "GenuineIntel-99-1-0";
  privileges.hard_descriptors = 32;
  EXPECT_THAT(verdict("cpu"), ContainsRegex("^limited: GenuineIntel-99-1-0 is not in the catalog.*--cpu"));
  EXPECT_THAT(verdict("descriptors"), ContainsRegex("^limited: the hard limit of 32"));
}

TEST(DoctorCommand, ChangesNeitherMountsNorSettings) {
  const std::string state = "cat /proc/self/mounts /proc/sys/kernel/perf_event_paranoid";
  const std::string before = test::run_shell(state).out;
  const test::Outcome outcome = test::run_pmukit({"doctor", "--format", "json"});
  EXPECT_THAT(outcome.out, HasSubstr(R"({"check":"software-events","status":")"));
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(test::run_shell(state).out, before);
}

TEST(DoctorInGuest, EachFixWorks) {
  const std::string as_user = "su nobody -c 'pmukit doctor --format csv'";
  const auto run = PMUKIT_BOOT({
      .programs = {"pmukit"},
      .commands = {as_user, "sysctl -q kernel.perf_event_paranoid=2; " + as_user,
                   "sysctl -q kernel.perf_event_paranoid=0 kernel.perf_user_access=1; " + as_user,
                   "pmukit doctor --format csv"},
  });
  EXPECT_EQ(run.commands[0].status, 1);
  EXPECT_THAT(run.commands[0].out, ContainsRegex("hardware-events,unavailable,[^\n]*paranoid=2"));
  EXPECT_EQ(run.commands[1].status, 0);
  EXPECT_THAT(run.commands[1].out, HasSubstr("hardware-events,ok"));
  EXPECT_THAT(run.commands[1].out, HasSubstr("room for 6 events"));
  EXPECT_THAT(run.commands[1].out, ContainsRegex("user-space-reads,limited,[^\n]*perf_user_access=1"));
  EXPECT_THAT(run.commands[1].out, ContainsRegex("system-wide,unavailable,[^\n]*paranoid=0"));
  for (const char* check : {"user-space-reads", "system-wide", "kernel-mode", "cgroups", "sampling"})
    EXPECT_THAT(run.commands[2].out, HasSubstr(check + std::string(",ok")));
  EXPECT_THAT(run.commands[2].out, ContainsRegex("tracepoints,unavailable,[^\n]*tracefs"));
  EXPECT_THAT(run.commands[3].out, HasSubstr("tracepoints,ok"));
}

TEST(DoctorInGuest, SaysThatThereIsNoPmu) {
  const auto run = PMUKIT_BOOT(
      {.machine = guest::arm64("cortex-a72,pmu=off"), .programs = {"pmukit"}, .commands = {"pmukit doctor"}});
  EXPECT_THAT(run.commands[0].out, ContainsRegex("hardware-events +unavailable .*no hardware PMU"));
  EXPECT_THAT(run.commands[0].out, ContainsRegex("software-events +ok"));
}

}  // namespace
}  // namespace pmukit::doctor
