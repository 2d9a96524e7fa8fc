// A code that is known to be wrong is put right, or refused.
#include "base/text.hpp"
#include "events/encode/encode.hpp"
#include "import/fixture.hpp"

namespace pmukit::import {
namespace {

using test::must;
using testing::HasSubstr;

Platform described(const std::string& cpu) { return must(Platform::open({.cpu = cpu})); }

TEST(WrongCodes, AtomCountsWalksAndStalls) {
  const Platform atom = described("bonnell");
  // OProfile's value, then libpfm4's.
  EXPECT_EQ(must(encode(atom, "PAGE_WALKS.WALKS")).front().config[0], 0x4030cU);
  EXPECT_EQ(must(encode(atom, "PAGE_WALKS:WALKS", Dialect::libpfm)).front().config[0] & 0x4ffff, 0x4030cU);
  EXPECT_EQ(must(encode(atom, "UOPS_RETIRED.STALLED_CYCLES")).front().config[0], 0x18010c2U);
  EXPECT_EQ(must(encode(atom, "UOPS_RETIRED.STALLS")).front().config[0], 0x18410c2U);
}

TEST(WrongCodes, CallsInRing3AreCountedInUserModeAlone) {
  const Platform haswell = described("haswell");
  for (const char* spec : {"BR_INST_RETIRED.NEAR_CALL_R3", "BR_INST_RETIRED.NEAR_CALL_R3:uk",
                           "{BR_INST_RETIRED.NEAR_CALL_R3}:k", "BR_INST_RETIRED:NEAR_CALL_R3"}) {
    const Event event = must(encode(haswell, spec)).front();
    EXPECT_EQ(event.config[0], 0x2c4U) << spec;
    EXPECT_EQ(modifier_letters(event.modifiers), "u") << spec;
  }
  EXPECT_THAT(test::refusal(encode(haswell, "BR_INST_RETIRED.NEAR_CALL_R3:k")).cause, HasSubstr("user mode"));
}

TEST(WrongCodes, NoSpellingCountsARefusedEvent) {
  for (const auto& [cpu, name] : {std::pair("haswellx", "UNC_C_LLC_VICTIMS.I_STATE"),
                                  {"haswellx", "UNC_P_UFS_TRANSITIONS_RING_GV"},
                                  {"ivytown", "UNC_Q_MESSAGE.DRS.AnyDataC"},
                                  {"ivytown", "UNC_C_RING_BOUNCES.AK_CORE"},
                                  {"power8", "PM_LSU_STORE_REJECT"},
                                  {"amdzen5", "ic_tag_hit_miss.instruction_cache_miss"},
                                  {"amdzen3", "ic_fw32_miss"},
                                  {"amdzen4", "L1-icache-load-misses"},
                                  {"amdzen5", "ls_tlb_flush.all"}}) {
    const Platform platform = described(cpu);
    const Error error = test::refusal(encode(platform, name));
    EXPECT_EQ(error.kind, ErrorKind::unsupported) << name;
    EXPECT_THAT(error.cause, HasSubstr("would give a wrong count")) << name;
    std::string with_colons = name;
    std::ranges::replace(with_colons, '.', ':');
    for (const Dialect dialect : kDialects) {
      EXPECT_FALSE(encode(platform, name, dialect)) << name << " in " << to_string(dialect);
      EXPECT_FALSE(encode(platform, with_colons, dialect)) << with_colons << " in " << to_string(dialect);
    }
  }
  EXPECT_TRUE(encode(described("amdzen4"), "ls_tlb_flush.all"));
}

// The codes of intel_skt_event_constraints in Linux 6.12.
TEST(WrongCodes, FixedTopdownCountersHaveTheDriversCodes) {
  const Platform platform = described("lunarlake");
  EXPECT_EQ(must(encode(platform, "cpu_atom/TOPDOWN_BAD_SPECULATION.ALL/")).front().config[0], 0x73U);
  EXPECT_EQ(must(encode(platform, "cpu_atom/TOPDOWN_FE_BOUND.ALL/")).front().config[0], 0x19cU);
  EXPECT_EQ(must(encode(platform, "cpu_atom/TOPDOWN_RETIRING.ALL/")).front().config[0], 0x2c2U);
}

// Intel's perfmon tables have these values; Linux 7.3's copies don't.
TEST(WrongCodes, BitsThatLinuxLostAreRestored) {
  EXPECT_EQ(must(encode(described("skylakex"), "UNC_CHA_TOR_INSERTS.IA_HIT_CRD")).front().config[1],
            0x4023300000000U);
  const Platform platform = described("pantherlake");
  if (platform.model()->tables().empty()) GTEST_SKIP() << "the tables are older than Panther Lake";
  EXPECT_EQ(must(encode(platform, "cpu_core/BR_INST_RETIRED.FAR_BRANCH/")).front().config[0], 0x100000000c4U);
}

TEST(FormerNames, KeepTheirCodes) {
  EXPECT_EQ(must(encode(described("amdzen5"), "ls_any_fills_from_sys.all_dram_io")).front().config[0],
            0x4844U);
  EXPECT_EQ(must(encode(described("broadwellx"), "QPI_DATA_BANDWIDTH_TX")).front().scale, 8);
  EXPECT_EQ(must(encode(described("u74"), "DATA_TLB_MISS")).front().config[0], 0x1002U);
}

using Mapfile = ImportTest;

TEST_F(Mapfile, CellsMayBeQuoted) {
  scratch.write("x86/chip/a.json", R"([{"EventName": "A", "EventCode": "1"}])");
  for (const std::string end : {"\n", "\r\n", "\r"}) {
    scratch.write("x86/mapfile.csv", format(R"csv("Family-model","Version","Filename","EventType"{0})csv"
                                            R"csv("Acme-6-(1|2)", "v1,""2""","chip","core",{0})csv",
                                            end));
    load("x86");
    ASSERT_EQ(draft.cpu_rules.size(), 1U);
    EXPECT_EQ(draft.cpu_rules[0].pattern, "Acme-6-(1|2)");
    EXPECT_EQ(draft.cpu_rules[0].model, "chip");
  }
  EXPECT_THAT(refusal("x86/mapfile.csv", "\"Acme,v1,chip,core\n"), HasSubstr("mapfile.csv:1: a quote"));
}

TEST_F(Mapfile, IntelsCellsMayBeQuoted) {
  scratch.write("p/C/events/chip_core.json",
                R"({"Header": {"Version": "1"}, "Events": [{"EventName": "A", "EventCode": "1"}]})");
  scratch.write("p/mapfile.csv", R"("Acme-6-1","V1","/C/events/chip_core.json","core","","","")");
  load("p");
  EXPECT_EQ(spelt("A"), "chip cpu/event=0x1/");
  EXPECT_EQ(draft.cpu_rules.at(0).pattern, "Acme-6-1");
}

}  // namespace
}  // namespace pmukit::import
