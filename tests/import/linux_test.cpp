#include "import/fixture.hpp"

namespace pmukit::import {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::StartsWith;

using Linux = ImportTest;

TEST_F(Linux, KeysBecomeTerms) {
  scratch.write("chip/virtual-memory.json", R"([
    {"EventName": "ALL", "EventCode": "0xB7, 0xBB", "UMask": "0x1", "CounterMask": "10", "Invert": "1", "EdgeDetect": "1",
     "AnyThread": "1", "MSRIndex": "0x1a6,0x1a7", "MSRValue": "0x3FFFC00001", "SampleAfterValue": "100003", "Counter": "0",
     "PEBS": "0", "BriefDescript6ion": "Two\nlines", "ScaleUnit": "6.4e1Bytes"},
    {"EventName": "LATENCY", "EventCode": "0xb", "MSRIndex": "0x3F6"},
    {"EventName": "DECIMAL", "EventCode": 130, "Unit": "CPU-M-CF"},
    {"EventName": "NO_CODE", "Unit": "CBO", "Filter": "filter_opc=0x182,filter_nc=1"},
    {"EventName": "WIDE", "EventCode": "0xFEDCBA9876543210"},
    {"EventName": "PORT", "EventCode": "0x83", "UMask": "0x7002004", "PortMask": "0x2", "FCMask": "0x7", "Unit": "IIO"},
    {"EventName": "INST_RETIRED.ANY", "UMask": "0x1", "Counter": "Fixed counter 0"},
    {"EventName": "CPU_CLK_UNHALTED.REF", "EventCode": "0x3c", "UMask": "0x1"}])");
  load("chip");
  EXPECT_EQ(spelt("ALL"),
            "chip cpu/event=0xb7,umask=0x1,cmask=0xa,inv=0x1,edge=0x1,any=0x1,offcore_rsp=0x3fffc00001/");
  EXPECT_EQ(spelt("LATENCY"), "chip cpu/event=0xb,ldlat=0x0/");
  EXPECT_EQ(spelt("DECIMAL"), "chip cpum_cf/event=0x82/");
  EXPECT_EQ(spelt("NO_CODE"), "chip uncore_cbox/event=0x0,filter_opc=0x182,filter_nc=0x1/");
  EXPECT_EQ(spelt("WIDE"), "chip cpu/event=0xfedcba9876543210/");
  EXPECT_EQ(spelt("PORT"), "chip uncore_iio/event=0x83,umask=0x4,ch_mask=0x2,fc_mask=0x7/");
  EXPECT_EQ(spelt("INST_RETIRED.ANY"), "chip cpu/event=0xc0/");
  EXPECT_EQ(spelt("CPU_CLK_UNHALTED.REF"), "chip cpu/event=0x3c,umask=0x1/");
  const catalog::DraftEvent& all = event("ALL");
  EXPECT_EQ(std::tie(all.description, all.topic, all.period, all.scale, all.unit, all.origin.line),
            std::make_tuple("Two lines", "virtual memory", 100003U, 64.0, "Bytes", 2U));
  EXPECT_EQ(attribute("ALL", "Counter"), "0");
  EXPECT_EQ(attribute("ALL", "PEBS"), "");
}

TEST_F(Linux, ReadsATree) {
  const std::string arch = "linux/tools/perf/pmu-events/arch/";
  scratch.write("linux/Makefile", "VERSION = 7\nPATCHLEVEL = 3\nSUBLEVEL = 1\n");
  scratch.write(arch + "arm64/mapfile.csv", "# A comment\r\n\r\n0x00000000410fd030,v1,acme/rocket,core\r\n");
  scratch.write(arch + "arm64/common.json",
                R"([{"EventName": "CYC", "EventCode": "0x11", "BriefDescription": "Cycles"}])");
  scratch.write(arch + "arm64/acme/rocket/core.json", R"([{"ArchStdEvent": "cyc", "Errata": "7"},
    {"EventName": "BOTH", "EventCode": "1", "MetricName": "both", "MetricExpr": "BOTH / CYC", "ScaleUnit": "100%"}])");
  scratch.write(arch + "arm64/acme/rocket/counter.json", R"([{"Unit": "core", "CountersNumGeneric": 4}])");
  scratch.write(arch + "arm64/acme/rocket/metricgroups.json", R"({"Mem": "About memory"})");
  scratch.write(arch + "arm64/acme/soc/sys/ddr.json",
                R"([{"EventName": "DDR", "ConfigCode": "0x5", "Unit": "imx8_ddr", "Compat": "v2"}])");
  scratch.write(arch + "common/common/tool.json",
                R"([{"EventName": "duration_time", "ConfigCode": "1", "Unit": "tool"}])");
  scratch.write(arch + "test/soc/cpu.json", R"([{"EventName": "TEST"}])");
  for (const std::string& path : {std::string("linux"), arch, arch + "arm64"}) {
    load(path);
    EXPECT_EQ(spelt("CYC"), "rocket cpu/event=0x11/");
    EXPECT_EQ(event("CYC").description, "Cycles");
    EXPECT_EQ(attribute("CYC", "Errata"), "7");
    EXPECT_EQ(spelt("DDR"), " imx8_ddr/config=0x5/");
    EXPECT_EQ(spelt("TEST") + spelt("duration_time"), "");
    EXPECT_EQ(draft.tables.at(0).events.size(), 2U);
    EXPECT_EQ(draft.tables.at(0).metrics.at(0).expression, "BOTH / CYC");
    EXPECT_EQ(draft.sources.at(0).version, "7.3.1");
    const catalog::DraftCpuRule& rule = draft.cpu_rules.at(0);
    EXPECT_EQ(std::tie(rule.arch, rule.pattern, rule.model),
              std::make_tuple("arm64", "0x00000000410fd030", "rocket"));
  }
  load(arch + "arm64/acme/rocket", {.model = "Other"});
  EXPECT_EQ(spelt("CYC"), "other cpu/event=0x11/");
}

TEST_F(Linux, WhatIsNotUnderstoodIsReported) {
  scratch.write("t.json", R"([{"EventName": "A", "EventCode": "1", "Sparkle": "3"},
    {"EventName": "B", "EventCode": "2", "MSRIndex": "0x3e9", "MSRValue": "5"},
    {"BriefDescription": "No name"}, {"EventName": "cycles", "LegacyConfigCode": "0"}])");
  load("t.json", {.model = "haswell"});
  EXPECT_THAT(attribute("A", "Unverified"), HasSubstr("'Sparkle' is unknown"));
  EXPECT_THAT(attribute("A", "Refused"), HasSubstr("'Sparkle' is unknown"));
  EXPECT_EQ(spelt("B"), "haswell cpu/event=0x2,msr_0x3e9=0x5/");
  EXPECT_THAT(attribute("B", "Unverified"), HasSubstr("0x3e9"));
  EXPECT_THAT(draft.notes, testing::ElementsAre(HasSubstr("t.json:1: A"), HasSubstr("t.json:2: B"),
                                                HasSubstr("no EventName"), HasSubstr("generic event")));
}

TEST_F(Linux, ErrorsNameTheLine) {
  EXPECT_THAT(refusal("t.json", "[\n{\"EventName\": \"A\",\n}]"), StartsWith("t.json:3: malformed JSON"));
  EXPECT_THAT(refusal("t.json", "[\n\n{\"EventName\": \"A\", \"UMask\": \"0xzz\"}]"),
              StartsWith("t.json:3: UMask is '0xzz'"));
  EXPECT_THAT(refusal("t.json", R"([{"EventName": "A", "EventCode": "0x10000000000000000"}])"),
              HasSubstr("64 bits"));
  EXPECT_THAT(refusal("t.json", R"([{"EventName": "A", "EventCode": -1}])"), HasSubstr("no number"));
  EXPECT_THAT(refusal("t.json", R"([{"EventName": "A", "Counter": [0]}])"), HasSubstr("holds a list"));
  EXPECT_THAT(refusal("t.json", R"([{"ArchStdEvent": "A"}])"),
              StartsWith("t.json:1: there is no standard event"));
  EXPECT_THAT(refusal("t.json", "[1]"), StartsWith("t.json:1: expected an event"));
  EXPECT_THAT(refusal("t.json", "{\"a\":" + std::string(100000, '[')), HasSubstr("nests more than"));
  EXPECT_THAT(refusal("t.json", "[]"), HasSubstr("no event"));
  EXPECT_THAT(refusal("x86/mapfile.csv", "a,b\n"), StartsWith("x86/mapfile.csv:1: the row has 2 columns"));
}

TEST_F(Linux, ACorrectionAppliesOnlyToItsWrongValue) {
  scratch.write("power8/other.json", R"([{"EventName": "PM_L1MISS_LAT_EXC_256", "EventCode": "0x200101e8"},
    {"EventName": "PM_L1MISS_LAT_EXC_32", "EventCode": "0x55200201e6"}])");
  load("power8");
  EXPECT_EQ(spelt("PM_L1MISS_LAT_EXC_256"), "power8 cpu/event=0x67200101e8/");
  EXPECT_THAT(attribute("PM_L1MISS_LAT_EXC_256", "Corrected"), StartsWith("linux has event=0x200101e8"));
  EXPECT_EQ(spelt("PM_L1MISS_LAT_EXC_32"), "power8 cpu/event=0x55200201e6/");
  EXPECT_EQ(attribute("PM_L1MISS_LAT_EXC_32", "Corrected"), "");
  EXPECT_THAT(draft.notes, Contains(HasSubstr("skipped for 1 events of power8")));
  load("power8", {.correct = false});
  EXPECT_EQ(spelt("PM_L1MISS_LAT_EXC_256"), "power8 cpu/event=0x200101e8/");
}

}  // namespace
}  // namespace pmukit::import
