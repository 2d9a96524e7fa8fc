// PAPI's presets: reading its table, and the presets as names.
#include <gmock/gmock.h>

#include <set>

#include "base/file.hpp"
#include "compat/papi/presets.hpp"
#include "events/encode/encode.hpp"
#include "events/encode/generic.hpp"
#include "events/encode/papi.hpp"
#include "events/metrics/metrics.hpp"
#include "libpfm/disputes.hpp"

namespace pmukit::test {
namespace {

using testing::HasSubstr;

std::string formula_or_fault(std::string_view definition) {
  const papi::Preset preset = papi::parse_definition(definition, {});
  const Result<std::string> formula = papi::formula_of(preset, preset.events);
  return formula ? *formula : formula.error().cause;
}

TEST(PapiTable, GivesEachRunOfCpusItsPresets) {
  const papi::PresetsByPmu table = must(papi::parse_table(
      "# comment\r\nCPU,one\r\nCPU,Two\r\n\r\nPRESET,PAPI_A, NOT_DERIVED ,X,NOTE,\"rough, but steady\"\r\n"
      "CPU,two\nPRESET,PAPI_A,DERIVED_ADD,X,Y\n",
      "own.csv"));
  EXPECT_THAT(table.at("one").at("PAPI_A").events, testing::ElementsAre("X"));
  EXPECT_EQ(table.at("one").at("PAPI_A").note, "rough, but steady");
  EXPECT_EQ(table.at("two").at("PAPI_A").origin.text(), "own.csv:7");
  EXPECT_EQ(refusal(papi::parse_table("CPU,one\nPRESTE,PAPI_A", "own.csv")).place, "own.csv:2");
}

TEST(PapiTable, DefinitionsBecomeFormulas) {
  EXPECT_EQ(formula_or_fault("DERIVED_SUB,A,B,C"), "A - B - C");
  EXPECT_EQ(formula_or_fault("DERIVED_POSTFIX,N0|N1|2|*|+|,A,B"), "A + B * 2");
  EXPECT_EQ(formula_or_fault("DERIVED_POSTFIX,N0|N1|+|2|*|,A,B"), "(A + B) * 2");
  EXPECT_EQ(formula_or_fault("DERIVED_POSTFIX,N0|N1|N2|+|-,A,B,C"), "A - (B + C)");
  EXPECT_EQ(formula_or_fault("DERIVED_POSTFIX,N0|N1|4|*|/|,A,B"), "A / (B * 4)");
}

TEST(PapiTable, FaultyDefinitionsAreFound) {
  EXPECT_THAT(formula_or_fault("DERIVED_POSTFIX,N0|N2|+|,A,B"), HasSubstr("no such event"));
  EXPECT_THAT(formula_or_fault("DERIVED_POSTFIX,N0|N1|,A,B"), HasSubstr("lacks an operator"));
  EXPECT_THAT(formula_or_fault("DERIVED_POSTFIX,N0|+|,A"), HasSubstr("can't be read at '+'"));
  EXPECT_THAT(formula_or_fault("DERIVED_POSTFIX,N0|2|*|,A,B"), HasSubstr("leaves out"));
  EXPECT_THAT(formula_or_fault("NOT_DERIVED,A,B"), HasSubstr("no way to combine"));
  EXPECT_THAT(formula_or_fault("DERIVED_ADD"), HasSubstr("no event"));
}

TEST(PapiPresets, CountWhatPapiCountsOnTheOriginalLibpfm) {
  if (std::string_view(PMUKIT_PAPI_TABLE).empty()) GTEST_SKIP() << "PAPI isn't installed";
  const papi::PresetsByPmu table =
      must(papi::parse_table(must(read_text_file(PMUKIT_PAPI_TABLE)), "installed"));
  Disputes disputes;
  std::size_t compared = 0;
  for (const char* pmu :
       {"snb", "hsw", "bdw_ep", "skx", "icx", "knl", "amd64_fam17h_zen2", "amd64_fam19h_zen3"}) {
    const Platform& platform = disputes.platform(pmu);
    for (const auto& [name, preset] : table.at(pmu)) {
      std::vector<std::uint64_t> theirs;
      bool is_disputed = false;
      for (const std::string& event : preset.events) {
        const std::string spec = format("{}::{}", pmu, event);
        const auto answer = original().ask_perf(spec);
        is_disputed = is_disputed || !answer || disputes.is_recorded(spec);
        theirs.push_back(answer ? answer->config : 0);
      }
      if (is_disputed) continue;
      if (std::set(theirs.begin(), theirs.end()).size() < theirs.size()) {
        EXPECT_THAT(refusal(encode(platform, name)).cause, HasSubstr("twice"));
        continue;
      }
      Events events;
      must(metrics::MetricSet::resolve(events, platform, {.selections = {name}}));
      std::vector<std::uint64_t> ours;
      for (const Event& event : events) ours.push_back(native_config(platform, event).value_or(Config())[0]);
      EXPECT_THAT(ours, testing::UnorderedElementsAreArray(theirs)) << pmu << ' ' << name;
      ++compared;
    }
  }
  EXPECT_GT(compared, 250U);
}

TEST(PapiPresets, OneEventIsANameInEveryDialect) {
  const Platform platform = must(Platform::open({.cpu = "skylakex"}));
  for (const char* spec :
       {"PAPI_L3_TCM:u", "papi_l3_tcm,usr", "PAPI_L3_TCM:0:0:1", "cpu/PAPI_L3_TCM/u", "PAPI_L3_TCM:u:c=0"}) {
    const Event event = must(encode(platform, spec)).at(0);
    EXPECT_EQ(event.config[0], 0x412eU) << spec;
    EXPECT_TRUE(event.modifiers.exclude_kernel) << spec;
  }
  EXPECT_FALSE(is_derived_preset(platform, "PAPI_L3_TCM"));
  EXPECT_TRUE(is_derived_preset(platform, "PAPI_DP_OPS"));
  EXPECT_THAT(refusal(encode(platform, "PAPI_DP_OPS")).message(), HasSubstr("512B_PACKED_DOUBLE * 8"));
}

TEST(PapiPresets, ReachCpusThatPapiDoesNotKnow) {
  EXPECT_EQ(must(encode(must(Platform::open({.cpu = "amdzen5"})), "PAPI_L2_DCM")).at(0).config[0], 0x864U);
  EXPECT_EQ(must(encode(must(Platform::open({.cpu = "cortex-a78"})), "PAPI_L1_DCM")).at(0).config[0], 0x3U);
  EXPECT_EQ(must(encode(must(Platform::open({.cpu = "meteorlake"})), "PAPI_TOT_INS")).size(), 2U);
  const Platform riscv = must(Platform::open({.cpu = "u74"}));
  EXPECT_EQ(must(encode(riscv, "PAPI_TOT_CYC")).at(0).name, "cycles");
  EXPECT_EQ(refusal(encode(riscv, "PAPI_L2_DCM")).kind, ErrorKind::other_cpu);
  EXPECT_THAT(refusal(encode(must(Platform::open({.cpu = "goldmont"})), "PAPI_DP_OPS")).cause,
              HasSubstr("has no FP_FLOPS_RETIRED"));
}

}  // namespace
}  // namespace pmukit::test
