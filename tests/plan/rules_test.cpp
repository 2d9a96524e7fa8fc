// Each of the kernel's rules, on cases worked out from its source.
#include <gmock/gmock.h>

#include "base/format.hpp"
#include "requests.hpp"

namespace pmukit::plan {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

constexpr Options kWatchdog{.watchdog = true};
constexpr Options kNoSmt{.smt = false};

/// "fits", or why the events can't be one group. A rule of run time starts with "starves".
std::string verdict(const std::string& model, const std::string& specs, const Options& options = {}) {
  const Platform platform = cpu(model);
  const auto conflict = must(find_conflict(platform, must(encode(platform, specs)), options));
  return !conflict ? "fits" : (conflict->opens ? "starves: " : "") + conflict->reason;
}

/// Each group as "label@counter,...".
std::vector<std::string> planned(const Platform& platform, const std::string& specs,
                                 const Options& options = {}) {
  const Plan plan = must(make_plan(platform, must(encode(platform, specs)), {}, options));
  std::vector<std::string> groups;
  for (const Group& group : plan.groups) {
    std::vector<std::string> members;
    for (const Member& member : group.members)
      members.push_back(plan.events[member.event].label + "@" + member.counter);
    groups.push_back(join(members, ","));
  }
  return groups;
}

std::vector<std::string> counters_of(const std::string& model, const std::string& spec,
                                     const Options& options = {}) {
  const Platform platform = cpu(model);
  return must(allowed_counters(platform, must(encode(platform, spec)).front(), options));
}

TEST(Groups, HaveOneHardwarePmuThatSoftwareEventsMayJoin) {
  EXPECT_THAT(verdict("haswellx", "cycles,UNC_M_CAS_COUNT.RD"),
              HasSubstr("different PMUs, cpu and uncore_imc"));
  EXPECT_THAT(planned(cpu("haswell"), "{task-clock,cycles}"), ElementsAre("task-clock@,cycles@fixed1"));
}

TEST(Groups, OnAHybridCpuAreOpenedForEachCoreType) {
  const Platform platform = cpu("alderlake");
  const Plan plan = must(make_plan(platform, must(encode(platform, "{cycles,instructions}"))));
  ASSERT_THAT(plan.groups, SizeIs(2));
  EXPECT_EQ(plan.groups[0].pmu->name, "cpu_core");
  EXPECT_EQ(plan.groups[1].pmu->name, "cpu_atom");
  EXPECT_THAT(plan.groups[1].members, SizeIs(2));
  EXPECT_EQ(plan.turns, 1U);
}

TEST(Groups, ArePinnedOrExclusiveOnlyThroughTheirLeader) {
  EXPECT_THAT(verdict("haswell", "cycles,branches:D"), HasSubstr("only a group's leader"));
  EXPECT_THAT(verdict("haswell", "cycles,branches:e"), HasSubstr("only a group's leader"));
  EXPECT_EQ(verdict("haswell", "{cycles,branches}:D"), "fits");
  EXPECT_THAT(planned(cpu("haswell"), "cycles,branches:D,instructions:e"),
              ElementsAre("cycles@fixed1", "branches:D@gp0", "instructions:e@fixed0"));
}

TEST(Groups, LoseTheCountersOfPinnedEvents) {
  EXPECT_THAT(planned(cpu("knc"), "r2a:D,r10cb,r16"), ElementsAre("r2a:D@gp1", "r10cb@gp0", "r16@gp1"));
}

TEST(Groups, ThatPinnedEventsStarveTakeNoTurn) {
  const Platform platform = cpu("knc");
  const Plan plan = must(make_plan(platform, must(encode(platform, "r10cb:D,r10f1,r16"))));
  EXPECT_TRUE(plan.groups[1].impossible);
  EXPECT_THAT(plan.groups[1].reason, HasSubstr("r10f1 needs gp0, beside the pinned events"));
  EXPECT_EQ(plan.turns, 1U);
}

TEST(Groups, AreReadInSixteenKibibytes) {
  // Three words of header, and one for each event.
  const auto many = [](std::size_t count) {
    return join(std::vector<std::string>(count, "page-faults"), ",");
  };
  EXPECT_EQ(verdict("haswell", many(2045)), "fits");
  EXPECT_THAT(verdict("haswell", many(2046)), HasSubstr("16 KiB"));
  EXPECT_THAT(planned(cpu("haswell"), many(2046)), SizeIs(4));
}

TEST(Groups, HoldFourBreakpoints) {
  const std::string four = "mem:0x1000:w,mem:0x2000:w,mem:0x3000:w,mem:0x4000:w";
  EXPECT_EQ(verdict("haswell", four), "fits");
  EXPECT_THAT(verdict("haswell", four + ",mem:0x5000:w"), HasSubstr("4 breakpoint slots"));
}

TEST(Intel, GivesCountersToTheMostConstrainedFirstAndPrefersFixedOnes) {
  EXPECT_THAT(
      planned(cpu("haswell"), "rc4,rc5,r148,r1c0,cycles,instructions,ref-cycles"),
      ElementsAre("rc4@gp0,rc5@gp3,r148@gp2,r1c0@gp1,cycles@fixed1,instructions@fixed0,ref-cycles@fixed2"));
}

TEST(Intel, NamesTheTwoEventsThatNeedOneCounter) {
  EXPECT_EQ(verdict("haswell", "r148,rc4,r8a3"), "r148 and r8a3 both need counter gp2");
  EXPECT_EQ(verdict("knc", "r10cb,r10f1"), "r10cb and r10f1 both need counter gp0");
}

TEST(Intel, HasFixedCountersOnlyForExactCodes) {
  EXPECT_THAT(counters_of("haswell", "r3c"), ElementsAre("gp0", "gp1", "gp2", "gp3", "fixed1"));
  for (const char* term : {"cmask=1", "inv", "edge"}) {
    EXPECT_THAT(counters_of("haswell", format("cpu/event=0x3c,{}/", term)),
                ElementsAre("gp0", "gp1", "gp2", "gp3"));
  }
  EXPECT_THAT(counters_of("haswell", "r300"), ElementsAre("fixed2"));
  EXPECT_THAT(counters_of("icelake", "r400"), ElementsAre("fixed3"));
}

TEST(Intel, HasOtherMasksForPreciseEvents) {
  EXPECT_THAT(counters_of("silvermont", "rc4"), ElementsAre("gp0", "gp1"));
  EXPECT_THAT(counters_of("silvermont", "rc4:p"), ElementsAre("gp0"));
  EXPECT_THAT(verdict("haswell", "cpu/event=0xc4,cmask=1/p"), HasSubstr("can't be precise"));
}

TEST(Intel, HasEightCountersWithSmtOffInTheFirmware) {
  EXPECT_THAT(counters_of("haswell", "rc4", {.counters = 8}), SizeIs(8));
  EXPECT_THAT(counters_of("haswell", "r81d0", {.counters = 8}), SizeIs(4));
}

TEST(Watchdog, TakesFixedCounterOneOnIntelAndAGeneralOneOnAmd) {
  EXPECT_EQ(verdict("skylake", "rc4,rc5,r10e,r2c2,instructions", kWatchdog), "fits");
  EXPECT_EQ(verdict("skylake", "rc4,rc5,r10e,r2c2,cycles"), "fits");
  EXPECT_THAT(verdict("skylake", "rc4,rc5,r10e,r2c2,cycles", kWatchdog),
              AllOf(HasSubstr("starves"), HasSubstr("watchdog")));
  EXPECT_THAT(planned(cpu("amdzen3"), "rc0,rc1,rc2,rc3,rc4,rc5"), SizeIs(1));
  EXPECT_THAT(planned(cpu("amdzen3"), "rc0,rc1,rc2,rc3,rc4,rc5", kWatchdog), SizeIs(2));
}

TEST(SharedRegisters, HoldTwoOffcoreValuesAndEqualValuesShare) {
  const auto offcore = [](std::initializer_list<int> values) {
    std::vector<std::string> specs;
    for (const int value : values) specs.push_back(format("cpu/event=0xb7,umask=1,offcore_rsp={}/", value));
    return join(specs, ",");
  };
  EXPECT_EQ(verdict("haswell", offcore({1, 2, 1, 2})), "fits");
  EXPECT_THAT(verdict("haswell", offcore({1, 2, 4})), HasSubstr("offcore response registers"));
  EXPECT_THAT(verdict("nehalemep", offcore({1, 2})), HasSubstr("offcore response register"));
}

TEST(SharedRegisters, AreTakenInAnOrderThatLeavesOneForEachValue) {
  const std::string repeat =
      "cpu/event=0xb7,umask=1,offcore_rsp=1/,cpu/event=0xbb,umask=1,offcore_rsp=1/,cpu/"
      "event=0xb7,umask=1,offcore_rsp=2/";
  EXPECT_NE(verdict("haswell", repeat), "fits");
  EXPECT_THAT(planned(cpu("haswell"), repeat), SizeIs(1));
  // Only the first register has bit 38.
  const std::string choosy =
      "cpu/event=0xb7,umask=1,offcore_rsp=1/,cpu/event=0xb7,umask=1,offcore_rsp=0x4000000001/";
  EXPECT_NE(verdict("silvermont", choosy), "fits");
  EXPECT_THAT(planned(cpu("silvermont"), choosy), SizeIs(1));
}

TEST(SharedRegisters, HoldOneLatencyAndOneFrontendValue) {
  const std::string latency = "MEM_TRANS_RETIRED.LOAD_LATENCY_GT_";
  EXPECT_EQ(verdict("skylake", latency + "4," + latency + "4"), "fits");
  EXPECT_THAT(verdict("skylake", latency + "4," + latency + "8"), HasSubstr("load latency register"));
  EXPECT_THAT(verdict("skylake", "FRONTEND_RETIRED.DSB_MISS,FRONTEND_RETIRED.L2_MISS"),
              HasSubstr("frontend register"));
}

TEST(Companions, SlotsLeadsTopDownEvents) {
  EXPECT_THAT(verdict("icelake", "topdown-retiring,slots"), HasSubstr("needs `slots` as its group's leader"));
  EXPECT_THAT(verdict("icelake", "task-clock,slots,topdown-retiring"), HasSubstr("leader"));
  EXPECT_THAT(planned(cpu("icelake"), "cycles,topdown-retiring"),
              ElementsAre("slots@fixed3,cycles@fixed1,topdown-retiring@metric0"));
  EXPECT_THAT(planned(cpu("icelake"), "topdown-retiring,slots"),
              ElementsAre("slots@fixed3,topdown-retiring@metric0"));
}

TEST(Companions, LoadLatencySamplesNeedAnEarlierEventOnSapphireRapids) {
  constexpr Options kSampling{.data_source = true};
  EXPECT_EQ(verdict("sapphirerapids", "mem-loads:p"), "fits");
  EXPECT_EQ(verdict("sapphirerapids", "r8203,mem-loads:p", kSampling), "fits");
  EXPECT_THAT(verdict("sapphirerapids", "mem-loads:p,r8203", kSampling), HasSubstr("earlier in its group"));
  EXPECT_THAT(planned(cpu("sapphirerapids"), "mem-loads:p", kSampling),
              ElementsAre("mem-loads-aux@gp0,mem-loads:p@gp1"));
  EXPECT_EQ(verdict("graniterapids", "mem-loads:p", kSampling), "fits");
}

TEST(SmtErratum, HalvesTheGeneralCountersFromSandyBridgeToHaswell) {
  for (const char* model : {"sandybridge", "ivybridge", "haswell"}) {
    EXPECT_EQ(verdict(model, "r81d0,rc4,cycles"), "fits");
    EXPECT_THAT(verdict(model, "r81d0,rc4,rc5"), AllOf(HasSubstr("starves"), HasSubstr("erratum")));
    EXPECT_EQ(verdict(model, "r81d0,rc4,rc5,r10e", kNoSmt), "fits");
  }
  EXPECT_EQ(verdict("broadwell", "r81d0,rc4,rc5,r10e"), "fits");
}

TEST(SmtErratum, ReachesEveryGroupWhenTheSiblingCountsToo) {
  const std::string specs = "r81d0,rc4,rc5,r10e,r2c2,r1c2";
  EXPECT_THAT(planned(cpu("haswell"), specs), SizeIs(2));
  EXPECT_THAT(planned(cpu("haswell"), specs, {.system_wide = true}), SizeIs(3));
}

TEST(Intel, CheckpointsOnlyCounterTwo) {
  EXPECT_THAT(counters_of("haswell", "cpu/event=0x3c,in_tx,in_tx_cp/"), ElementsAre("gp2"));
}

TEST(Amd, GivesEventThreeAPairOfCounters) {
  EXPECT_THAT(planned(cpu("amdzen2"), "r103,r203,r403"), ElementsAre("r103@gp0,r203@gp2,r403@gp4"));
  EXPECT_EQ(verdict("amdzen2", "rc0,r103,rc2,r203"), "fits");
  EXPECT_THAT(verdict("amdzen2", "r103,r203,r403,rc0"), HasSubstr("pair"));
  EXPECT_THAT(planned(cpu("amdzen2"), "r103,r203,r403", kWatchdog), SizeIs(2));
}

TEST(Power, CodesNameTheirCounter) {
  EXPECT_THAT(planned(cpu("power8"), "r1001e,r20002,r30002,r40002,r500fa,r600f4"),
              ElementsAre("r1001e@PMC1,r20002@PMC2,r30002@PMC3,r40002@PMC4,r500fa@PMC5,r600f4@PMC6"));
  EXPECT_EQ(verdict("power8", "r1001e,r10002"), "r1001e and r10002 both need counter PMC1");
  EXPECT_THAT(verdict("power8", "r4080,r4080,r4080,r4080,r4080"), HasSubstr("4 counters"));
  EXPECT_THAT(verdict("power8", "r50002"), HasSubstr("PMC5 counts only 0x500fa"));
}

TEST(Power, TriesAlternativeCodes) {
  EXPECT_EQ(verdict("power8", "r500fa,r500fa,r500fa"), "fits");
  // Run cycles stand for cycles only while a task runs.
  EXPECT_EQ(verdict("power9", "r1e,r1e,r1e,r1e,r1e"), "fits");
  EXPECT_NE(verdict("power9", "r1e,r1e,r1e,r1e,r1e", {.system_wide = true}), "fits");
}

TEST(Power, EventsAgreeOnSharedSettings) {
  EXPECT_EQ(verdict("power8", "r67200101e8,r67200201e6"), "fits");
  EXPECT_THAT(verdict("power8", "r67200101e8,rde200301ea"), HasSubstr("threshold"));
  EXPECT_THAT(verdict("power8", "r67200101e8,r20002"), HasSubstr("threshold"));
  EXPECT_EQ(verdict("power9", "r67200101e8,r20002"), "fits");
  EXPECT_THAT(verdict("power8", "r10101e8,r20201e6"), HasSubstr("sample mode"));
  EXPECT_THAT(verdict("power8", "r41c040,r52c040"), HasSubstr("L1 qualifier"));
  EXPECT_THAT(verdict("power9", "r46080,r16082"), HasSubstr("L2/L3"));
}

TEST(Power, BusEventsGetTheirPmc4Companion) {
  EXPECT_THAT(planned(cpu("power9"), "r16080"), ElementsAre("r46080@PMC4,r16080@PMC1"));
  EXPECT_THAT(verdict("power9", "r200f4,r268b4"), AllOf(HasSubstr("starves"), HasSubstr("PMC4")));
}

TEST(Power, OnlyTheHypervisorSetsACacheSelector) {
  const Platform platform = cpu("power8");
  const Plan plan = must(make_plan(platform, must(encode(platform, "cycles,r34808e"))));
  ASSERT_THAT(plan.groups, SizeIs(2));
  EXPECT_FALSE(plan.groups[0].impossible);
  EXPECT_TRUE(plan.groups[1].impossible);
  EXPECT_THAT(plan.groups[1].reason, HasSubstr("hypervisor"));
}

TEST(Uncore, FiltersMustAgreeWithinABox) {
  const auto inserts = [](int opcode) {
    return format("uncore_cbox/event=0x35,umask=0x3,filter_opc={}/", opcode);
  };
  EXPECT_EQ(verdict("broadwellx", inserts(0x182) + "," + inserts(0x182)), "fits");
  EXPECT_THAT(verdict("broadwellx", inserts(0x182) + "," + inserts(0x180)), HasSubstr("opcode filter"));
}

TEST(Uncore, NeverCountsALookUpWhoseFilterTheDriverLeavesOut) {
  EXPECT_EQ(verdict("ivytown", "UNC_C_LLC_LOOKUP:NID:nf=3"), "fits");
  EXPECT_THAT(verdict("haswellx", "UNC_C_LLC_LOOKUP:NID:nf=3"), HasSubstr("only for some unit masks"));
  EXPECT_THAT(verdict("skylakex", "UNC_C_LLC_LOOKUP:DATA_READ:WRITE"), HasSubstr("only for some unit masks"));
  EXPECT_THAT(verdict("ivytown", "uncore_cbox/event=0x37,umask=0x40/"), HasSubstr("only qualifies"));
}

TEST(Uncore, HasAFixedCounterAndNoPrivilegeLevels) {
  EXPECT_THAT(counters_of("broadwellx", "uncore_imc/event=0xff/"), ElementsAre("fixed"));
  const Platform platform = cpu("broadwellx");
  Events events = must(encode(platform, "UNC_M_CAS_COUNT.RD"));
  events.front().modifiers.exclude_kernel = true;
  EXPECT_THAT(must(find_conflict(platform, events)).value_or(Conflict()).reason,
              HasSubstr("privilege levels"));
}

TEST(Uncore, NeverGetsBitsThatItWouldSilentlyClear) {
  EXPECT_EQ(verdict("broadwellx", "uncore_imc/config=0x304/"), "fits");
  EXPECT_THAT(verdict("broadwellx", "uncore_imc/config=0x100000304/"), HasSubstr("silently clear"));
  EXPECT_THAT(verdict("jaketown", "uncore_pcu/config=0x200003/"), HasSubstr("silently clear"));
}

TEST(Uncore, BoxesOfAFamilyGetTheSameGroups) {
  MachineFacts facts;
  for (const std::uint32_t box : {0U, 1U}) {
    facts.pmus.push_back({.name = format("uncore_imc_{}", box),
                          .family = "uncore_imc",
                          .kind = PmuKind::uncore,
                          .type = 20 + box,
                          .cpus = {0},
                          .fields = {{"event", 0, 0xff}}});
  }
  const Platform platform =
      must(Platform::make(Machine(facts), cpu("knc").model()->catalogs(), "broadwellx"));
  const Plan plan = must(make_plan(
      platform, must(encode(platform, "imc/event=1/,imc/event=2/,imc/event=3/,imc/event=4/,imc/event=5/"))));
  ASSERT_THAT(plan.groups, SizeIs(4));
  EXPECT_NE(plan.groups[0].pmu, plan.groups[1].pmu);
  EXPECT_EQ(labels(events_of(plan, plan.groups[0])), labels(events_of(plan, plan.groups[1])));
  EXPECT_EQ(plan.groups[0].turn, plan.groups[1].turn);
  EXPECT_EQ(plan.turns, 2U);
}

TEST(Arm, HasOneCycleCounterAndChainsLongEvents) {
  EXPECT_EQ(verdict("neoverse-n1", "r8,r8,r8,r8,r8,r8,cycles"), "fits");
  EXPECT_NE(verdict("neoverse-n1", "r8,r8,r8,r8,r8,r8,cycles,cycles"), "fits");
  const std::string three = "cpu/event=8,long/,cpu/event=8,long/,cpu/event=8,long/";
  EXPECT_EQ(verdict("neoverse-n1", three + ",cpu/event=0x11,long/"), "fits");
  EXPECT_THAT(verdict("neoverse-n1", three + ",r8"), HasSubstr("pair"));
  EXPECT_THAT(planned(cpu("neoverse-n2-v2"), three + ",r8"), SizeIs(1));
}

TEST(UnknownPmu, HasEachEventAloneAndTrustsTheUsersBraces) {
  EXPECT_THAT(planned(cpu("u74"), "r1,r2"), ElementsAre("r1@any", "r2@any"));
  EXPECT_THAT(planned(cpu("u74"), "{r1,r2}"), ElementsAre("r1@any,r2@any"));
  EXPECT_THAT(counters_of("u74", "r1"), IsEmpty());
}

TEST(WrittenGroups, AreKeptOrRefusedUnlessWeak) {
  const Platform platform = cpu("haswell");
  EXPECT_THAT(planned(platform, "{rc4,rc5},r10e"), ElementsAre("rc4@gp0,rc5@gp1", "r10e@gp2"));
  const Error error = test::refusal(make_plan(platform, must(encode(platform, "{r148,r8a3}"))));
  EXPECT_EQ(error.kind, ErrorKind::conflict);
  EXPECT_THAT(error.message(), AllOf(HasSubstr("r148 and r8a3"), HasSubstr(":W")));
  EXPECT_THAT(planned(platform, "{r148,r8a3}:W"), SizeIs(2));
}

TEST(WrittenGroups, BlameTheWatchdogOnlyIfItIsAtFault) {
  const Platform platform = cpu("amdzen3");
  const auto remedy = [&](const std::string& group) {
    return test::refusal(make_plan(platform, must(encode(platform, group)), {}, kWatchdog)).remedy;
  };
  EXPECT_THAT(remedy("{r1,r2,r4,r5,r6,r7}"), HasSubstr("nmi_watchdog=0"));
  EXPECT_THAT(remedy("{r1,r2,r4,r5,r6,r7,r8}"), testing::Not(HasSubstr("nmi_watchdog")));
}

}  // namespace
}  // namespace pmukit::plan
