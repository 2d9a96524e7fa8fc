// Each rule on a small table, through the command.
#include <gmock/gmock.h>

#include <span>

#include "base/format.hpp"
#include "base/text.hpp"
#include "support/process.hpp"
#include "support/scratch.hpp"

namespace pmukit {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Lint : public testing::Test {
 protected:
  /// "RULE,SEVERITY,CPU,EVENTS" for each finding.
  std::vector<std::string> findings(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {"lint", "--format", "csv"});
    last = test::run_pmukit(arguments);
    EXPECT_LT(last.status, 2) << last.err;
    std::vector<std::string> found;
    for (const std::string_view line : split(last.out, '\n')) {
      const auto cells = split(line, ',');
      if (cells.at(0) != "rule") found.push_back(join(std::span(cells).first(4), ","));
    }
    return found;
  }
  std::vector<std::string> of_toml(std::string_view text) {
    return findings({scratch.write("t.toml", text)});
  }
  std::vector<std::string> of_json(const std::string& cpu, std::string_view text) {
    return findings({scratch.write("t.json", text), "--cpu", cpu});
  }
  std::vector<std::string> of_generic(std::string_view row) {
    return of_toml(format(
        "[pmu.mine]\nextends = 'nehalemep_core'\ngeneric = {{ {} }}\n[cpu.nehalemep]\npmus = ['mine']\n",
        row));
  }

  test::Scratch scratch;
  test::Outcome last;
};

TEST_F(Lint, TheInstalledCatalogHasNoError) {
  EXPECT_THAT(findings({"--quiet"}), IsEmpty());
  EXPECT_EQ(last.status, 0);
  EXPECT_THAT(test::run_pmukit({"lint", "--quiet"}).out,
              testing::ContainsRegex("^0 errors .* in [0-9]{5,} events"));
}

TEST_F(Lint, AnEventThatCantBeEncoded) {
  EXPECT_THAT(of_toml("[event.haswell]\nFINE = 'event=1'\nNO_FIELD = 'event=2,eq=1'\nWIDE = 'event=0x124'\n"
                      "NO_PMU = { terms = 'event=1', pmu = 'uncore_qpi' }\n"),
              ElementsAre("unencodable,error,haswell,NO_FIELD", "unencodable,error,haswell,NO_PMU",
                          "unencodable,error,haswell,WIDE"));
  EXPECT_EQ(last.status, 1);
  EXPECT_THAT(last.out, HasSubstr("t.toml:4"));
  EXPECT_THAT(of_json("haswell", R"([{"EventName": "A/B", "EventCode": "1"}])"),
              ElementsAre("unencodable,error,haswell,A/B"));
}

TEST_F(Lint, AnEventThatNoCounterTakes) {
  EXPECT_THAT(of_toml("[event.knc]\nFINE = { terms = 'event=1', counters = '1' }\nNO_SUCH = { terms = "
                      "'event=2', counters = '2,3' }\n"
                      "NOT_THERE = { terms = 'event=0xcb,umask=0x10', counters = '1' }\n"
                      "[event.power8]\nPM_SEVENTH = 'event=0x700f0'\n"),
              ElementsAre("unplaceable,error,knc,NO_SUCH", "unplaceable,error,knc,NOT_THERE",
                          "unplaceable,error,power8,PM_SEVENTH"));
}

TEST_F(Lint, TwoEventsWithOneEncoding) {
  EXPECT_THAT(of_toml("[event.haswell]\nREADS = 'event=0x24,umask=1'\nWRITES = 'config=0x124'\nOTHER = "
                      "'event=0x24,umask=1,edge'\n"),
              ElementsAre("duplicate-encoding,error,haswell,READS WRITES"));
  EXPECT_THAT(
      of_json("haswell", R"([{"EventName": "A", "EventCode": "1"}, {"EventName": "a", "EventCode": "2"}])"),
      ElementsAre("duplicate-name,error,haswell,a"));
}

TEST_F(Lint, AliasesAreNotNoise) {
  EXPECT_THAT(of_json("haswell", R"([
    {"EventName": "NEW", "EventCode": "1"}, {"EventName": "OLD", "EventCode": "1", "Deprecated": "1"},
    {"EventName": "X.LOADS", "EventCode": "2"}, {"EventName": "X.LOADS_PS", "EventCode": "2"},
    {"EventName": "A", "EventCode": "3", "BriefDescription": "Lines that were evicted."},
    {"EventName": "B", "EventCode": "3", "BriefDescription": "lines that were evicted"},
    {"EventName": "Y.ONE", "EventCode": "4"}, {"EventName": "Z", "EventCode": "4", "BriefDescription": "The same as Y.ONE."}])"),
              IsEmpty());
  EXPECT_THAT(of_toml("[event.haswell]\nA = 'event=1'\nB = 'event=1'\n[aliases]\nmine = [['a', 'b']]\n"),
              IsEmpty());
  EXPECT_EQ(last.status, 0);
}

TEST_F(Lint, ACodeCutTo32Bits) {
  EXPECT_THAT(
      of_json(
          "power8",
          R"([{"EventName": "PM_CUT", "EventCode": "0x200101e8"}, {"EventName": "PM_WHOLE", "EventCode": "0x67200201e6"}])"),
      ElementsAre("truncated-code,error,power8,PM_CUT"));
  EXPECT_THAT(findings({scratch.write("a.toml", "[event.power10]\nPM_A = 'event=0x1c040'\n"), "--against",
                        scratch.write("b.toml", "[event.power10]\nPM_A = 'event=0x3f00000001c040'\n")}),
              ElementsAre("truncated-code,error,power10,PM_A"));
}

TEST_F(Lint, ASecondSourceShowsLostBitsAndOtherDifferences) {
  const std::string ours = scratch.write("broadwellx/qpi.json", R"([
    {"EventName": "LOST", "Unit": "QPI", "EventCode": "0x2", "UMask": "0x18"},
    {"EventName": "SAME", "Unit": "QPI", "EventCode": "0x3"}, {"EventName": "OTHER", "Unit": "QPI", "EventCode": "0x4"}])");
  const std::string theirs = scratch.write("intel.json", R"({"Header": {"Version": "1"}, "Events": [
    {"EventName": "LOST", "Unit": "QPI LL", "EventCode": "0x2", "UMask": "0x18", "ExtSel": "1"},
    {"EventName": "SAME", "Unit": "QPI LL", "EventCode": "0x3", "ExtSel": "0"},
    {"EventName": "OTHER", "Unit": "QPI LL", "EventCode": "0x5"}]})");
  EXPECT_THAT(findings({ours, "--against", theirs}),
              ElementsAre("lost-extension-bit,error,broadwellx,LOST", "disagreement,error,broadwellx,OTHER"));
  EXPECT_THAT(last.out, HasSubstr("it is 0x1802 here, but 0x201802 at"));
  EXPECT_THAT(findings({theirs, "--cpu", "broadwellx", "--against", ours}),
              testing::Contains("lost-extension-bit,warning,broadwellx,LOST"));
}

TEST_F(Lint, GenericEvents) {
  EXPECT_THAT(of_generic("L1-icache-loads = 0x380"), IsEmpty());
  EXPECT_THAT(of_generic("L1-icache-loads = 0x17e"),
              ElementsAre("generic-no-event,error,nehalemep,L1-icache-loads"));
  EXPECT_THAT(of_generic("L1-icache-loads = 0x8080"),
              ElementsAre("generic-no-event,error,nehalemep,L1-icache-loads"));
  EXPECT_THAT(of_generic("L1-icache-loads = 0x480"),
              ElementsAre("generic-wrong-event,error,nehalemep,L1-icache-loads L1I.CYCLES_STALLED"));
  EXPECT_THAT(of_generic("L1-icache-load-misses = 0x180"),
              ElementsAre("generic-wrong-event,error,nehalemep,L1-icache-load-misses L1I.HITS"));
  EXPECT_THAT(of_generic("iTLB-load-misses = 0x280"),
              testing::Contains(testing::StartsWith(
                  "generic-shared-code,error,nehalemep,iTLB-load-misses L1-icache-load-misses")));
}

TEST_F(Lint, Metrics) {
  EXPECT_THAT(of_json("haswell", R"([{"EventName": "A", "EventCode": "1"},
    {"MetricName": "fine", "MetricExpr": "A / cycles + cpu@A\\,cmask\\=1@"}, {"MetricName": "lacks", "MetricExpr": "A / GONE"},
    {"MetricName": "broken", "MetricExpr": "A / ("},
    {"MetricName": "hen", "MetricExpr": "egg + 1"}, {"MetricName": "egg", "MetricExpr": "hen"}])"),
              testing::UnorderedElementsAre("metric-missing-event,error,haswell,lacks GONE",
                                            "metric-syntax,error,haswell,broken",
                                            testing::MatchesRegex("metric-cycle,error,haswell,(hen|egg)")));
}

TEST_F(Lint, AnAdmittedFaultIsAWarning) {
  const std::string path = scratch.write(
      "t.toml",
      "[event.haswell]\nWIDE = 'event=0x124'\n"
      "[known.wide]\nrule = 'unencodable'\nmodels = ['has*']\nevents = ['WIDE']\nreason = 'a test'\n");
  EXPECT_THAT(findings({path}), ElementsAre("unencodable,warning,haswell,WIDE"));
  EXPECT_EQ(last.status, 0);
  EXPECT_EQ(test::run_pmukit({"lint", "--strict", path}).status, 1);
}

TEST_F(Lint, ACompiledCatalogGivesJson) {
  const std::string file = scratch.path("t.catalog");
  test::run_pmukit({"catalog", "import",
                    scratch.write("t.toml", "[event.haswell]\nA = 'event=1'\nB = 'event=1'\n"), "-o", file});
  EXPECT_THAT(
      test::run_pmukit({"lint", file, "--format", "json"}).out,
      testing::StartsWith(
          R"({"rule":"duplicate-encoding","severity":"error","cpu":"haswell","events":["A","B"],"message":")"));
}

TEST_F(Lint, CheckingNothingIsNoSuccess) {
  const std::string haswell = scratch.write("a.toml", "[event.haswell]\nA = 'event=1'\n");
  const std::string power = scratch.write("b.toml", "[event.power8]\nA = 'event=1'\n");
  EXPECT_EQ(test::run_pmukit({"lint", haswell, "--cpu", "power8"}).status, 2);
  EXPECT_EQ(test::run_pmukit({"lint", haswell, "--against", power}).status, 2);
  EXPECT_EQ(test::run_pmukit({"lint", "--cpu", "hasvell"}).status, 2);
  EXPECT_EQ(test::run_pmukit({"lint", scratch.path("gone")}).status, 2);
}

}  // namespace
}  // namespace pmukit
