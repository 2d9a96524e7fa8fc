#include <gmock/gmock.h>

#include "base/text.hpp"
#include "support/process.hpp"
#include "support/scratch.hpp"

namespace pmukit::plan {
namespace {

using testing::HasSubstr;

test::Outcome plan_command(std::string_view arguments) {
  std::vector<std::string> words = {"plan"};
  for (const std::string_view word : split(arguments, ' ')) words.emplace_back(word);
  return test::run_pmukit(words);
}

TEST(Command, ShowsCountersAndTheReasonForASplit) {
  const auto run = plan_command("--cpu haswell -e cycles,r148 -e r8a3");
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.out, testing::StartsWith("Group 1 on cpu, turn 1\n  fixed1   cycles\n  gp2      r148\n\n"
                                           "Group 2 on cpu, turn 2\n  gp2      r8a3\n"
                                           "  Apart because r148 and r8a3 both need counter gp2.\n"));
}

TEST(Command, WritesJsonAndCsv) {
  EXPECT_EQ(
      plan_command("--cpu haswell -e r148 -M x=r8a3 --format json").out,
      R"({"pmu":"cpu","cpus":[0,1],"events":[{"spec":"r148","counter":"gp2"}],"reason":"","turn":1,"metrics":[]}
{"pmu":"cpu","cpus":[0,1],"events":[{"spec":"r8a3","counter":"gp2"}],"reason":"r148 and r8a3 both need counter gp2","turn":2,"metrics":[{"name":"x","split":null}]}
)");
  EXPECT_EQ(plan_command("--cpu haswell -e cpu/event=0x48,umask=1/ --format csv").out,
            "group,pmu,cpus,turn,spec,counter,reason\n1,cpu,0-1,,\"cpu/event=0x48,umask=1/\",gp2,\n");
}

TEST(Command, PlansTheTopDownTree) {
  const auto run = plan_command("--cpu sapphirerapids --topdown --td-level 2");
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.out, testing::AllOf(testing::StartsWith("Group 1 on cpu\n  fixed3 "),
                                      HasSubstr("tma_memory_bound"), HasSubstr("One turn")));
}

TEST(Command, ShowsAnUncoresBoxesOnceAndTakesTheWatchdogFromASysroot) {
  const test::Scratch root;
  root.write("proc/sys/kernel/nmi_watchdog", "1\n");
  for (const std::string pmu : {"cpu", "uncore_imc_0", "uncore_imc_1"}) {
    const std::string folder = "sys/bus/event_source/devices/" + pmu;
    root.write(folder + "/type", pmu == "cpu" ? "4" : "1" + pmu.substr(11));
    root.write(folder + "/format/event", "config:0-7");
    if (pmu != "cpu") root.write(folder + "/cpumask", "0,14");
  }
  const std::string machine = "--cpu broadwellx --sysroot " + root.path();
  EXPECT_THAT(plan_command(machine + " -e imc/event=4/").out,
              testing::StartsWith("Group 1 on each of 2 uncore_imc boxes, CPUs 0,14\n  gp0 "));
  EXPECT_THAT(plan_command(machine + " -e cycles").out, HasSubstr("gp0 "));
  EXPECT_THAT(plan_command(machine + " -e cycles --watchdog off").out, HasSubstr("fixed1 "));
}

TEST(Command, StatNeverOpensAnEventThatWouldMiscount) {
  const test::Scratch root;
  const std::string folder = "sys/bus/event_source/devices/uncore_pcu";
  root.write("sys/devices/system/cpu/online", "0");
  root.write(folder + "/type", "1");
  root.write(folder + "/format/event", "config:0-7,21");
  root.write(folder + "/cpumask", "0");
  const auto run = test::run_pmukit({"stat", "--cpu", "jaketown", "--sysroot", root.path(), "-e",
                                     "uncore_pcu/event=0x100/,task-clock", "true"});
  EXPECT_THAT(run.err, HasSubstr("silently clear bit 21"));
}

TEST(Command, ShowsRegisters) {
  const auto run = plan_command("--cpu knc -e L2_READ_MISS:u --registers");
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.out,
              testing::AllOf(HasSubstr("40-bit"), testing::ContainsRegex("EVNTSEL0 +0x28 +0x4110cb")));
  EXPECT_THAT(plan_command("--cpu knc -e L2_READ_MISS:u --registers --format json").out,
              HasSubstr(R"("address":"0x28","value":"0x4110cb")"));
}

TEST(Command, NeverPrintsAGroupThatWouldBeRefused) {
  const auto written = plan_command("--cpu haswell -e {r148,r8a3}");
  EXPECT_EQ(written.status, 1);
  EXPECT_EQ(written.out, "");
  EXPECT_THAT(written.err, HasSubstr("r148 and r8a3 both need counter gp2"));

  const auto alone = plan_command("--cpu power8 -e cycles,r34808e");
  EXPECT_EQ(alone.status, 1);
  EXPECT_THAT(alone.out, testing::AllOf(HasSubstr("cycles"), testing::Not(HasSubstr("r34808e"))));
  EXPECT_THAT(alone.err, HasSubstr("hypervisor"));
}

TEST(Command, RefusesBadUsage) {
  for (const char* arguments :
       {"", "-e cycles --smt maybe", "-e cycles --counters 0", "--td-level 7", "-e cycles --cpu nothing"}) {
    const auto run = plan_command(arguments);
    EXPECT_EQ(run.status, 2) << arguments;
    EXPECT_THAT(run.err, HasSubstr("; ")) << arguments;
  }
}

}  // namespace
}  // namespace pmukit::plan
