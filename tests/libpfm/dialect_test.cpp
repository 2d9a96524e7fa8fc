// libpfm4's dialect as users meet it. The codes are those of Intel's and AMD's manuals.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "events/encode/encode.hpp"
#include "events/encode/libpfm.hpp"
#include "scripted/sysroot.hpp"
#include "support/result.hpp"

namespace pmukit::test {
namespace {

using testing::HasSubstr;

class LibpfmDialect : public testing::Test {
 protected:
  Events read(std::string_view spec) const { return must(encode(platform_, spec, Dialect::libpfm)); }
  [[nodiscard]] std::string refused(std::string_view spec) const {
    return refusal(encode(platform_, spec, Dialect::libpfm)).message();
  }
  [[nodiscard]] std::string respelt(std::string_view spec) const {
    const Result<std::string> text = respell_libpfm(platform_, must(encode(platform_, spec)));
    return text ? *text : text.error().cause;
  }

  Platform platform_ = must(Platform::open({.cpu = "bdw_ep"}));
};

TEST_F(LibpfmDialect, GivesTheCodes) {
  const std::initializer_list<std::tuple<const char*, const char*, Config>> rows = {
      {"hsw::L2_RQSTS:MISS:c=2:i:u", "cpu", {0x2803f24}},
      {"l2_rqsts.miss.c=010", "cpu", {0x8003f24}},
      {"L2_RQSTS:0x3f", "cpu", {0x3f24}},
      {"OFFCORE_RESPONSE_1:DMND_DATA_RD:DMND_RFO", "cpu", {0x1bb, 0x10003}},
      {"MEM_TRANS_RETIRED:LOAD_LATENCY:ldlat=50", "cpu", {0x1cd, 50}},
      {"bdx_unc_imc0::UNC_M_CAS_COUNT:RD", "uncore_imc", {0x304}},
      {"bdx_unc_cbo3::UNC_C_TOR_INSERTS:OPCODE:OPC_DRD", "uncore_cbox", {0x135, std::uint64_t{0x182} << 52}},
      {"bdx_unc_cbo0::UNC_C_TOR_INSERTS:NID_ALL:nf=2", "uncore_cbox", {0x4835, std::uint64_t{2} << 32}},
      {"UNC_C_LLC_LOOKUP:DATA_READ", "uncore_cbox", {0x334, 0x7f << 17}},
      {"bdx_unc_qpi1::UNC_Q_RXL_FLITS_G1:DRS", "uncore_qpi", {0x201802}},
      {"bdx_unc_pcu::UNC_P_FREQ_BAND1_CYCLES:ff=20", "uncore_pcu", {0xc, 20 << 8}},
      {"knc::DATA_READ", "cpu", {0}},
      {"amdzen5::ls_dispatch:ld_dispatch:e:c=1", "cpu", {0x1040129}},
      {"power8::PM_RUN_CYC", "cpu", {0x600f4}},
      {"uncore_imc::cas_count_read", "uncore_imc", {0x304}},
      {"r1a8", "cpu", {0x1a8}},
  };
  for (const auto& [spec, pmu, config] : rows) {
    const Event event = read(spec).at(0);
    EXPECT_EQ(event.pmu->name, pmu) << spec;
    EXPECT_EQ(event.config, config) << spec;
  }
}

TEST_F(LibpfmDialect, LinuxsBitsWinAloneAndInCompany) {
  // libpfm4 has 0x42 for this mask.
  EXPECT_EQ(read("L2_RQSTS:RFO_HIT").at(0).config[0], 0xc224U);
  EXPECT_EQ(read("L2_RQSTS:RFO_HIT:c=1").at(0).config[0], 0x100c224U);
  // It has 0x04 for the first of these masks.
  EXPECT_EQ(read("ivbep_unc_ha0::UNC_H_RING_AD_USED:CCW_VR1_EVEN:CW_VR0_EVEN").at(0).config[0], 0x413eU);
}

TEST_F(LibpfmDialect, ReadsPerfsSettings) {
  const Event event = read("INST_RETIRED:PREC_DIST:k:precise=2:period=1000:pinned:excl:mg:cpu=1").at(0);
  EXPECT_EQ(modifier_letters(event.modifiers), "kGppDe");
  EXPECT_EQ(event.period, 1000U);
  EXPECT_THAT(event.options, testing::ElementsAre(testing::Pair("cpu", "1")));
  EXPECT_EQ(modifier_letters(read("amd64_fam19h_zen3::RETIRED_INSTRUCTIONS:g").at(0).modifiers), "G");
  EXPECT_EQ(read("perf::PERF_COUNT_SW_TASK_CLOCK").at(0).unit, "ns");
  EXPECT_EQ(read("RAPL_ENERGY_DRAM").at(0).unit, "Joules");
}

TEST_F(LibpfmDialect, AnotherCpusEventCannotBeOpened) {
  EXPECT_TRUE(read("bdw_ep::L2_RQSTS:MISS").at(0).type);
  for (const char* spec : {"skl::L2_RQSTS:MISS", "amdzen5::ls_dispatch:ld_dispatch"}) {
    const Event event = read(spec).at(0);
    EXPECT_FALSE(event.type || event.pmu->type) << spec;
  }
}

TEST_F(LibpfmDialect, ChoosesBoxes) {
  MadeUpSysroot machine;
  machine.make_broadwell_ep();
  platform_ = must(Platform::open({.sysroot = machine.path()}));
  EXPECT_EQ(read("UNC_M_CAS_COUNT:RD").size(), MadeUpSysroot::kMemoryBoxes);
  EXPECT_THAT(read("bdx_unc_imc2::UNC_M_CAS_COUNT:RD"),
              testing::ElementsAre(testing::Field(&Event::pmu, testing::Field(&Pmu::name, "uncore_imc_2"))));
  const Result<Events> absent = encode(platform_, "bdx_unc_imc7::UNC_M_CAS_COUNT:RD");
  EXPECT_TRUE(!absent || !absent->at(0).type);
  EXPECT_THAT(must(libpfm_pmus(platform_)),
              testing::IsSupersetOf({"bdw_ep", "bdx_unc_imc3", "rapl", "ix86arch", "perf"}));
  EXPECT_THAT(must(libpfm_pmus(platform_)), testing::Not(testing::Contains("bdx_unc_imc4")));
}

TEST_F(LibpfmDialect, SaysWhatIsWrong) {
  EXPECT_THAT(refused("L2_RQSTS:MIS"), HasSubstr("did you mean 'MISS'"));
  EXPECT_THAT(refused("hsw::L2_RQST:MISS"), HasSubstr("did you mean 'L2_RQSTS'"));
  EXPECT_THAT(refused("hws::L2_RQSTS"), HasSubstr("did you mean 'hsw'"));
  EXPECT_THAT(refused("hsw::L2_LINES_OUT"), HasSubstr("add one of DEMAND_CLEAN"));
  EXPECT_THAT(refused("L2_RQSTS:MISS:REFERENCES"), HasSubstr("MISS can't be combined with REFERENCES"));
  EXPECT_THAT(refused("L2_RQSTS:MISS:c=256"), HasSubstr("it takes 0 to 255"));
  EXPECT_THAT(refused("L2_RQSTS:MISS:e"), HasSubstr("add :c=1"));
  EXPECT_THAT(refused("L2_RQSTS:MISS:pp"), HasSubstr("precise=2"));
  EXPECT_THAT(refused("UNC_C_TOR_INSERTS:NID_ALL"), HasSubstr("add :nf="));
  EXPECT_THAT(refused("UNC_P_POWER_STATE_OCCUPANCY:CORES_C0:CORES_C3"), HasSubstr("can't be combined"));
  EXPECT_EQ(refusal(encode(platform_, "retired", Dialect::libpfm)).kind, ErrorKind::unknown_event);
}

TEST_F(LibpfmDialect, KnowsAMaskFromAModifier) {
  EXPECT_TRUE(is_libpfm_unit_mask(platform_, "L2_LINES_IN", "e"));
  EXPECT_FALSE(is_libpfm_unit_mask(platform_, "L2_RQSTS", "e"));
  EXPECT_EQ(read("L2_LINES_IN:I").at(0).config[0], 0x1f1U);
  EXPECT_EQ(read("L2_LINES_IN:I:i=1:c=1").at(0).config[0], 0x18001f1U);
}

TEST_F(LibpfmDialect, RespellsAsLibpfmItselfWouldRead) {
  EXPECT_EQ(respelt("r2803f24:u"), "bdw_ep::L2_RQSTS:MISS:i:c=2:u");
  EXPECT_EQ(respelt("L2_RQSTS.RFO_HIT"), "bdw_ep::L2_RQSTS:0xc2");
  EXPECT_EQ(respelt("MEM_TRANS_RETIRED.LOAD_LATENCY_GT_32:pp"),
            "bdw_ep::MEM_TRANS_RETIRED:LOAD_LATENCY:ldlat=32:precise=2");
  EXPECT_THAT(respelt("cpu/event=0xb7,umask=1,offcore_rsp=0x10003/"),
              HasSubstr("OFFCORE_RESPONSE_0:DMND_DATA_RD:DMND_RFO"));
  EXPECT_EQ(respelt("uncore_imc/cas_count_read/"), "UNC_M_CAS_COUNT:RD");
  EXPECT_EQ(respelt("cycles:k"), "perf::cycles:k");
  EXPECT_THAT(respelt("cycles:I"), HasSubstr("no modifier like perf's :I"));
  EXPECT_THAT(respelt("duration_time"), HasSubstr("no such kind of event"));
}

}  // namespace
}  // namespace pmukit::test
