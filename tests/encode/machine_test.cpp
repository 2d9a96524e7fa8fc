// Lists, groups, and what depends on the machine: boxes, core types, aliases and tracepoints.
#include <gmock/gmock.h>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/encode/encode.hpp"
#include "models.hpp"
#include "support/scratch.hpp"

namespace pmukit::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Pmu made_pmu(const std::string& name, PmuKind kind, std::uint32_t type, std::vector<Alias> aliases = {}) {
  return {.name = name,
          .family = std::string(pmu_family(name)),
          .kind = kind,
          .type = type,
          .fields = {{"event", 0, 0xff}, {"umask", 0, 0xff00}, {"chip", 1, 0xf}},
          .aliases = std::move(aliases)};
}

Platform platform_of(MachineFacts facts) {
  return must(Platform::make(Machine(std::move(facts)), {must(catalog::Catalog::installed())}));
}

/// "item pmu type config" for each event.
std::vector<std::string> outline(const Platform& platform, std::string_view spec) {
  std::vector<std::string> found;
  for (const Event& event : must(encode(platform, spec)))
    found.push_back(
        format("{} {} {} {:#x}", event.item, event.pmu->name, event.type.value_or(99), event.config[0]));
  return found;
}

TEST(List, CommasCutOnlyBetweenEvents) {
  EXPECT_THAT(split_specs("a, cpu/x=1,name='/,'/u ,{b,c}:k,mem:0x10/8:w,d,cmask=2,usr,e"),
              ElementsAre("a", "cpu/x=1,name='/,'/u", "{b,c}:k", "mem:0x10/8:w", "d,cmask=2,usr", "e"));
  EXPECT_THAT(split_specs("d,usr", Dialect::perf), ElementsAre("d", "usr"));
}

TEST(List, AGroupsModifiersAddToItsMembers) {
  const Events events =
      must(encode(described("haswell"), "{cs:k,faults}:u,cycles,lead{L2_RQSTS.MISS,os,cpu/r1,name=x/}"));
  ASSERT_EQ(events.size(), 5U);
  EXPECT_EQ(modifier_letters(events[0].modifiers), "uk");
  EXPECT_EQ(events[1].label, "faults:u");
  EXPECT_EQ(events[4].label, "x");
  std::vector<int> groups;
  for (const Event& event : events) groups.push_back(event.group ? static_cast<int>(*event.group) : -1);
  EXPECT_THAT(groups, ElementsAre(0, 0, -1, 1, 1));
  EXPECT_EQ(events[4].item, 4U);
}

TEST(List, AHugeListIsRefused) {
  EXPECT_EQ(refusal(encode(described("haswell"), std::string(kLongestSpec + 1, 'x'))).kind, ErrorKind::limit);
}

TEST(OnAMachine, ANameExpandsToEveryBox) {
  const Alias read{"cas_count_read", "event=0x04,umask=0x03", 6.103515625e-5, "MiB"};
  const Platform platform = platform_of({.cpu = {.id = "GenuineIntel-6-4F-1"},
                                         .pmus = {made_pmu("uncore_imc_10", PmuKind::uncore, 22, {read}),
                                                  made_pmu("uncore_imc_1", PmuKind::uncore, 21, {read})}});
  for (const char* spec : {"UNC_M_CAS_COUNT.RD", "cas_count_read", "imc/cas_count_read/", "uncore_im*/r304/"})
    EXPECT_THAT(outline(platform, spec), ElementsAre("0 uncore_imc_1 21 0x304", "0 uncore_imc_10 22 0x304"))
        << spec;
  EXPECT_THAT(outline(platform, "uncore_imc_1/event=4/"), ElementsAre("0 uncore_imc_1 21 0x4"));
  EXPECT_EQ(must(encode(platform, "cas_count_read")).front().unit, "MiB");
}

TEST(OnAMachine, AHybridCpuGetsOneEventForEachCoreType) {
  const Platform platform = platform_of(
      {.cpu = {.id = "GenuineIntel-6-97-2"},
       .pmus = {made_pmu("cpu_atom", PmuKind::core, 10), made_pmu("cpu_core", PmuKind::core, 4)}});
  EXPECT_THAT(outline(platform, "instructions"),
              ElementsAre("0 cpu_core 0 0x400000001", "0 cpu_atom 0 0xa00000001"));
  EXPECT_THAT(outline(platform, "cpu_atom/LLC-loads/"), ElementsAre("0 cpu_atom 3 0xa00000002"));
  EXPECT_THAT(outline(platform, "ITLB_MISSES.WALK_COMPLETED"),
              ElementsAre("0 cpu_core 4 0xe11", "0 cpu_atom 10 0xe85"));
  EXPECT_THAT(outline(platform, "L2_RQSTS.MISS"), ElementsAre("0 cpu_core 4 0x3f24"));
}

TEST(OnAMachine, AHybridDesignWithOnlyBigCoresHasAPlainPmu) {
  const Scratch root;
  root.write("sys/bus/event_source/devices/cpu/type", "4\n");
  root.write("sys/bus/event_source/devices/cpu/format/event", "config:0-7\n");
  root.write("sys/bus/event_source/devices/cpu/format/umask", "config:8-15\n");
  const Platform platform = must(Platform::open({.cpu = "alderlake", .sysroot = root.path()}));
  EXPECT_THAT(outline(platform, "cpu/L2_RQSTS.MISS/"), ElementsAre("0 cpu 4 0x3f24"));
}

TEST(OnAMachine, AnAliasMayLeaveAValueToTheUser) {
  const Platform platform =
      platform_of({.pmus = {made_pmu("nest", PmuKind::uncore, 9, {{"busy", "event=1,chip=?"}}),
                            made_pmu("other", PmuKind::uncore, 8, {{"busy", "event=2"}})}});
  EXPECT_THAT(refusal(encode(platform, "nest/busy/")).message(), HasSubstr("nest/busy,chip=VALUE/"));
  EXPECT_EQ(must(encode(platform, "nest/busy,chip=3/")).front().config, (Config{1, 3}));
  EXPECT_EQ(refusal(encode(platform, "busy")).kind, ErrorKind::ambiguous);
}

TEST(OnAMachine, EachTracepointOfAGlobIsAnItem) {
  const Platform platform =
      platform_of({.tracepoints = {{"sched:sched_switch", 7}, {"sched:sched_wakeup", 8}, {"irq:entry", 9}}});
  EXPECT_THAT(outline(platform, "sched:sched_*,irq:entry:k"),
              ElementsAre("0 tracepoint 2 0x7", "1 tracepoint 2 0x8", "2 tracepoint 2 0x9"));
  EXPECT_EQ(must(encode(platform, "sched:*up:u")).front().label, "sched:sched_wakeup:u");
  EXPECT_THAT(refusal(encode(platform, "sched:sched_swich")).message(), HasSubstr("'sched:sched_switch'"));
}

TEST(OnAMachine, AFieldThatTheDriverLacksIsNeverDropped) {
  const Platform platform =
      platform_of({.cpu = {.id = "GenuineIntel-6-3C-3"}, .pmus = {made_pmu("cpu", PmuKind::core, 4)}});
  EXPECT_THAT(refusal(encode(platform, "UOPS_ISSUED.STALL_CYCLES")).message(), HasSubstr("has no field"));
}

}  // namespace
}  // namespace pmukit::test
