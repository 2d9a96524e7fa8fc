// Intel's and OProfile's layouts, and our own TOML.
#include "import/fixture.hpp"

namespace pmukit::import {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::StartsWith;

using Perfmon = ImportTest;
using Oprofile = ImportTest;
using Toml = ImportTest;

std::string with_header(std::string_view rows) {
  return format(R"({{"Header": {{"Version": "1.5"}}, "Events": [{}]}})", rows);
}

TEST_F(Perfmon, AHybridCpuHasATableForEachCoreType) {
  scratch.write("p/mapfile.csv",
                "Family-model,Version,Filename,EventType,Core Type,Native Model ID,Core Role Name\n"
                "GenuineIntel-6-F0,V1,/NEW/events/newlake_tinymont_core.json,hybridcore,0x20,0x3,Atom\n"
                "GenuineIntel-6-F0,V1,/NEW/events/newlake_bigcove_core.json,hybridcore,0x40,0x3,Core\n"
                "GenuineIntel-6-F0,V1,/NEW/metrics/newlake_metrics.json,metrics,,,\n"
                "GenuineIntel-6-F1,V1,/GONE/events/gone_core.json,core,,,\n");
  scratch.write("p/NEW/events/newlake_tinymont_core.json",
                with_header(R"({"EventName": "E", "EventCode": "0xc4", "UMask": "0xfe", "Errata": "null"})"));
  scratch.write(
      "p/NEW/events/newlake_bigcove_core.json",
      with_header(
          R"({"EventName": "E", "EventCode": "0xc4", "UMask": "0x01", "UMaskExt": "0X01", "Equal": "1", "Precise": "1", "MSRIndex": "0x00"})"));
  for (const std::string_view path : {"p", "p/NEW", "p/NEW/events"}) {
    load(path);
    EXPECT_EQ(spelt("E"),
              "newlake cpu_core/event=0xc4,umask=0x101,eq=0x1/ newlake cpu_atom/event=0xc4,umask=0xfe/");
    EXPECT_EQ(attribute("E", "PEBS"), "1");
    ASSERT_EQ(draft.cpu_rules.size(), 1U);
    EXPECT_EQ(draft.cpu_rules[0].pattern, "GenuineIntel-6-F0");
    EXPECT_EQ(draft.sources.at(0).version, "newlake 1.5");
  }
}

TEST_F(Perfmon, TheOldLayoutHasBareArraysAndMatrices) {
  scratch.write("p/mapfile.csv",
                "GenuineIntel-6-3C,V9,/HSW/haswell_matrix_v9.json,offcore\nGenuineIntel-6-3C,V9,/HSW/"
                "haswell_core_v9.json,core\n");
  scratch.write("p/HSW/haswell_core_v9.json", R"([
    {"EventName": "OFFCORE_RESPONSE", "EventCode": "0xB7, 0xBB", "UMask": "0x01", "Counter": "0,1"},
    {"EventName": "OFFCORE_RESPONSE.WRITE.HIT", "EventCode": "0xB7", "UMask": "0x01", "MSRIndex": "0x1a6", "MSRValue": "0x77"}])");
  for (const std::string_view response : {"0x3c", "0x3c0000"}) {
    scratch.write("p/HSW/haswell_matrix_v9.json", format(R"([
      {{"MATRIX_REQUEST": "READ", "MATRIX_RESPONSE": "Null", "MATRIX_VALUE": "0x0001"}},
      {{"MATRIX_REQUEST": "WRITE", "MATRIX_RESPONSE": "Null", "MATRIX_VALUE": "0x0002"}},
      {{"MATRIX_REQUEST": "Null", "MATRIX_RESPONSE": "HIT", "MATRIX_VALUE": "{}"}}])",
                                                         response));
    load("p");
    EXPECT_EQ(spelt("OFFCORE_RESPONSE.READ.HIT"), "haswell cpu/event=0xb7,umask=0x1,offcore_rsp=0x3c0001/");
    EXPECT_EQ(attribute("OFFCORE_RESPONSE.READ.HIT", "Counter"), "0,1");
    EXPECT_EQ(spelt("OFFCORE_RESPONSE.WRITE.HIT"), "haswell cpu/event=0xb7,umask=0x1,offcore_rsp=0x77/");
  }
}

TEST_F(Perfmon, UncoreRowsGetTheDriversCodes) {
  scratch.write("chip_uncore.json", with_header(R"(
    {"EventName": "LINK", "Unit": "QPI LL", "EventCode": "0x2", "UMask": "0x18", "ExtSel": "1", "Filter": "na"},
    {"EventName": "POWER", "Unit": "PCU", "EventCode": "0x80", "UMask": "0x40", "ExtSel": "1"},
    {"EventName": "OLD:request=A:response=B.C", "EventCode": "0xb7", "ProgrammingRestriction": "None"},
    {"EventName": "LOOKUP", "Unit": "CBO", "EventCode": "0x34", "Filter": "CBoFilter0[23:17]"},
    {"EventName": "TOR", "Unit": "CHA", "EventCode": "0x35", "Filter": "Filter1", "FILTER_VALUE": "0x40433"},
    {"EventName": "UNC_CLOCK.SOCKET", "Unit": "NCU", "EventCode": "0x0", "UMask": "0x1", "Counter": "FIXED"},
    {"EventName": "UNC_MC1_WRCAS_COUNT_FREERUN", "Unit": "iMC", "CounterType": "FREERUN"},
    {"EventName": "ODD_FREERUN", "Unit": "iMC", "CounterType": "FREERUN"})"));
  load("chip_uncore.json");
  EXPECT_EQ(spelt("LINK"), "chip uncore_qpi/event=0x102,umask=0x18/");
  EXPECT_EQ(spelt("POWER"), "chip uncore_pcu/event=0x80,config=0x204000/");
  EXPECT_EQ(attribute("OLD.A.B.C", "Unverified"), "");
  EXPECT_EQ(spelt("LOOKUP"), "chip uncore_cbox/event=0x34/");
  EXPECT_EQ(spelt("TOR"), "chip uncore_cha/event=0x35,config1=0x4043300000000/");
  EXPECT_EQ(spelt("UNC_CLOCK.SOCKET"), "chip uncore_clock/event=0xff/");
  EXPECT_EQ(spelt("UNC_MC1_WRCAS_COUNT_FREERUN"), "chip uncore_imc_free_running_1/event=0xff,umask=0x30/");
  EXPECT_EQ(spelt("ODD_FREERUN"), "");
  EXPECT_THAT(draft.notes, Contains(HasSubstr("left out ODD_FREERUN")));
}

TEST_F(Oprofile, IncludesNamedMasksAndExtras) {
  scratch.write("i386/base/events", "event:0x3c counters:cpuid um:zero minimum:6000 name:CYC : Cycles\n");
  scratch.write("i386/base/unit_masks", "name:zero type:mandatory default:0x0\n\t0x0 No mask\n");
  scratch.write(
      "i386/nehalem/events",
      "# A comment\r\ninclude:i386/base\r\n\r\nname:uops event:0x0e um:uops counters:2 minimum:1 :\r\n");
  scratch.write("i386/nehalem/unit_masks",
                "include:i386/base\nname:uops type:exclusive default:stalls\n\t0x1 extra: any All\n"
                "\t0x1 extra:cmask=14,inv,pebs stalls Stalls\n\t0x2 extra: twice A\n\t0x4 extra: twice B\n");
  load("i386/nehalem");
  EXPECT_EQ(spelt("CYC"), "nehalemep cpu/event=0x3c/");
  EXPECT_EQ(spelt("uops.any"), "nehalemep cpu/event=0xe,umask=0x1/");
  EXPECT_EQ(spelt("uops.stalls"), "nehalemep cpu/event=0xe,umask=0x1,cmask=0x14,inv=0x1/");
  EXPECT_EQ(spelt("uops"), spelt("uops.stalls"));
  EXPECT_EQ(attribute("uops.stalls", "PEBS"), "2");
  EXPECT_EQ(attribute("uops", "Counter"), "2");
  EXPECT_EQ(spelt("uops.twice"), "");
  EXPECT_THAT(draft.notes, Contains(HasSubstr("masks named twice")));
}

TEST_F(Oprofile, APowerMaskIsTheTopOfTheCode) {
  scratch.write("ppc64/power8/events", "event:0x200101e8 counters:0 um:late minimum:1 name:PM_LATE : Late\n");
  scratch.write("ppc64/power8/unit_masks", "name:late type:mandatory default:0x67\n\t0x67 Late\n");
  load("ppc64");
  EXPECT_EQ(spelt("PM_LATE"), "power8 cpu/event=0x67200101e8/");
}

TEST_F(Oprofile, ErrorsNameTheLine) {
  scratch.write("a/b/unit_masks", "name:zero type:mandatory default:0x0\n");
  EXPECT_THAT(refusal("a/b/events", "\nevent:0x1 um:none name:A :\n"),
              StartsWith("a/b/events:2: unit_masks has no masks named 'none'"));
  EXPECT_THAT(refusal("a/b/events", "event:xyz um:zero name:A :\n"),
              StartsWith("a/b/events:1: 'xyz' is no hexadecimal"));
  EXPECT_THAT(refusal("a/b/events", "include:a/b\n"), HasSubstr("includes itself"));
  EXPECT_THAT(refusal("a/b/events", "include:a/gone\n"), StartsWith("a/b/events:1: can't include 'a/gone'"));
  EXPECT_THAT(refusal("a/b/events", "include:../../etc\n"), HasSubstr("name a folder of the tree"));
}

TEST_F(Toml, EventsTakeAliasesOfModelsAndComeFirst) {
  scratch.write("in/haswell/a.json", R"([{"EventName": "MINE", "EventCode": "1"}])");
  scratch.write("in/my.toml",
                "[event.haswell]\nMINE = 'event=2'\n[event.zen3.L2.MISS]\nterms = 'event=0x64, "
                "edge'\ncounters = [0, 1]\n");
  load("in");
  EXPECT_EQ(spelt("MINE"), "haswell cpu/event=0x2/ haswell cpu/event=0x1/");
  EXPECT_EQ(spelt("L2.MISS"), "amdzen3 cpu/event=0x64,edge=0x1/");
  EXPECT_EQ(attribute("L2.MISS", "Counter"), "0,1");
}

TEST_F(Toml, ErrorsNameTheLine) {
  EXPECT_THAT(refusal("t.toml", "\n[events.haswell.A]\nterms = 'event=1'\n"),
              StartsWith("t.toml:2: [events] is no kind of table; did you mean"));
  EXPECT_THAT(refusal("t.toml", "[event.haswell.A]\nterm = 'event=1'\n"), StartsWith("t.toml:2:"));
  EXPECT_THAT(refusal("t.toml", "[event.haswell]\nA = 'event=zz'\n"),
              StartsWith("t.toml:2: 'event=zz' is no term"));
  EXPECT_THAT(refusal("t.toml", "[event.haswell]\nA = 'event=1'\na = 'event=2'\n"), StartsWith("t.toml:3:"));
  EXPECT_THAT(refusal("t.toml", "[event.haswell]\nCAF\u00c9 = 'event=1'\n"), StartsWith("t.toml:2:"));
  EXPECT_THAT(refusal("t.toml", "[cpu.x]\npmus = ['none']\n"),
              StartsWith("t.toml:2: there is no [pmu.none]"));
  EXPECT_THAT(refusal("t.toml", "[pmu.x]\nformat = { event = 'config:9-99' }\n"), StartsWith("t.toml:2:"));
  EXPECT_THAT(refusal("t.toml", "[pmu.x]\nextends = 'x'\n"), StartsWith("t.toml:"));
  EXPECT_THAT(refusal("t.toml", "[cpu.x]\narch = 'x86'\nids = '((a{99}){99}){99}'\n"),
              HasSubstr("no pattern for CPU ids"));
  EXPECT_THAT(
      refusal("t.toml", "[correction.x]\nmodels = 'a'\nevidence = 'b'\nevents.A = { now = 'event=1' }\n"),
      StartsWith("t.toml:4: 'A' doesn't state the value that is wrong"));
}

}  // namespace
}  // namespace pmukit::import
