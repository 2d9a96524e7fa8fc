#include <cmath>
#include <set>

#include "base/text.hpp"
#include "fixture.hpp"
#include "support/rows.hpp"

namespace pmukit::metrics {
namespace {

TEST(Portable, MatchesTheWorkedExamples) {
  for (const test::Row& row : test::read_rows("tests/metrics/portable.tsv")) {
    SCOPED_TRACE(row.place);
    Worked worked(row["cpu"]);
    for (const std::string_view given : split(row["counts"], ';')) {
      const auto [spec, count] = cut(given, ' ');
      worked.give(std::string(spec), exactly(std::stod(std::string(count))));
    }
    const Value value = worked.value(row["metric"], std::stod(row["seconds"]));
    EXPECT_NEAR(value.value.value_or(NAN), std::stod(row["value"]), 1e-9) << value.reason;
    EXPECT_EQ(worked.set.metrics()[0].items.size(), worked.inputs.size());
  }
}

// Linux's imx8mn_ddr_read.all and imx8mn_ddr_write.all: a burst of 4 on a bus of 2 bytes.
TEST(Portable, ASystemsMemoryControllerIsChosenByItsIdentifier) {
  Worked worked(MachineFacts{.pmus = {{.name = "imx8_ddr0",
                                       .family = "imx8_ddr0",
                                       .kind = PmuKind::uncore,
                                       .type = 9,
                                       .identifier = "i.MX8MN",
                                       .fields = {{"event", 0, 0xff}}}}});
  worked.give("imx8_ddr0/event=0x2a/", exactly(100));
  worked.give("imx8_ddr0/event=0x2b/", exactly(25));
  EXPECT_EQ(worked.value("memory_bytes").value, 1000);
}

TEST(Portable, SaysSoWhereACpuCannotCountIt) {
  const Value value = Worked("haswell").value("flops");
  EXPECT_EQ(value.value, std::nullopt);
  EXPECT_EQ(value.status, Status::unsupported);
  EXPECT_THAT(value.reason, HasSubstr("flop_count has no formula for this CPU"));
}

TEST(Catalog, EveryMetricEvaluatesOrNamesWhatIsMissing) {
  std::size_t total = 0, with_value = 0;
  for (const std::string& model : model_names({must(catalog::Catalog::installed())})) {
    Worked worked(model);
    Request request{.core_wide = true, .count_thresholds = true};
    for (const Listing& listing : must(list(worked.platform))) {
      if (!listing.portable)
        request.selections.push_back(listing.pmu.empty() ? listing.name
                                                         : listing.pmu + "/" + listing.name + "/");
    }
    worked.evaluate(request);
    const auto values = worked.set.evaluate(
        [](std::size_t, std::uint32_t item) { return exactly(1e6 + 1009.0 * item * item); }, 1);
    for (std::size_t i = 0; i < values.size(); ++i) {
      ++total;
      with_value += values[i].value ? 1U : 0U;
      if (values[i].value) continue;
      EXPECT_THAT(values[i].reason, testing::AnyOf(HasSubstr("needs "), "division by zero"))
          << model << ' ' << worked.set.metrics()[i].label;
    }
  }
  RecordProperty("metrics", static_cast<int>(total));
  RecordProperty("with_value", static_cast<int>(with_value));
  EXPECT_GE(total, 5800U);  // Linux 6.12 has 6,078, of which some 200 are for SoCs.
  EXPECT_GE(with_value, total * 9 / 10);
}

TEST(Catalog, EveryFormulaAndThresholdParses) {
  const auto installed = must(catalog::Catalog::installed());
  std::size_t total = 0;
  for (const catalog::Table table : installed->tables()) {
    total += table.metrics().size();
    for (const Fault& fault : check(table, [](std::string_view) { return true; }))
      ADD_FAILURE() << fault.place << ' ' << fault.message;
  }
  EXPECT_GE(total, 6000U);
}

TEST(Catalog, AGroupSelectsItsMembersAndAHybridHasOneForEachCoreType) {
  const auto labels = [](const std::string& cpu, const std::string& selection) {
    Worked worked(cpu);
    worked.evaluate({{selection}});
    std::set<std::string> found;
    for (const Metric& metric : worked.set.metrics()) found.insert(metric.label);
    return found;
  };
  EXPECT_THAT(labels("skylake", "TopdownL1"),
              testing::IsSupersetOf(
                  {"tma_backend_bound", "tma_bad_speculation", "tma_frontend_bound", "tma_retiring"}));
  EXPECT_THAT(labels("alderlake", "tma_retiring"),
              testing::ElementsAre("cpu_atom/tma_retiring/", "cpu_core/tma_retiring/"));
  EXPECT_THAT(labels("alderlake", "cpu_atom/tma_retiring/"), testing::ElementsAre("cpu_atom/tma_retiring/"));
  EXPECT_EQ(Worked("amdzen3").refusal("tma_retiring").kind, ErrorKind::other_cpu);
}

// Yasin's level 1 on a core 4 slots wide: 1000 core cycles are 4000 slots.
TEST(Topdown, SplitsTheSlotsAndMarksTheBottleneck) {
  Worked worked("haswell");
  worked.give("CPU_CLK_UNHALTED.THREAD_ANY", exactly(2000));  // Both threads count the core's cycles.
  worked.give("IDQ_UOPS_NOT_DELIVERED.CORE", exactly(400));
  worked.give("UOPS_ISSUED.ANY", exactly(1100));
  worked.give("UOPS_RETIRED.RETIRE_SLOTS", exactly(1000));
  worked.give("INT_MISC.RECOVERY_CYCLES_ANY", exactly(50));
  const std::vector<Value> values = worked.evaluate({.topdown_level = 1, .core_wide = true});
  const std::map<std::string, double> expected = {{"tma_frontend_bound", 10},
                                                  {"tma_bad_speculation", 5},
                                                  {"tma_retiring", 25},
                                                  {"tma_backend_bound", 60}};
  ASSERT_EQ(values.size(), expected.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::string& name = worked.set.metrics()[i].name;
    EXPECT_NEAR(values[i].value.value_or(NAN), expected.at(name), 1e-9) << name << values[i].reason;
    EXPECT_EQ(values[i].bottleneck, name == "tma_backend_bound");
  }
}

TEST(Topdown, EveryDeeperNodeFollowsItsParent) {
  for (const char* cpu : {"skylakex", "sapphirerapids", "amdzen4", "hip08"}) {
    Worked worked(cpu);
    worked.evaluate({.topdown_level = 3});
    const auto tree = worked.set.metrics();
    EXPECT_GT(tree.size(), 10U) << cpu;
    for (std::size_t i = 0; i < tree.size(); ++i) {
      if (tree[i].level == 1) continue;
      const std::size_t parent = tree[i].parent.value_or(i);
      EXPECT_LT(parent, i) << cpu << ' ' << tree[i].name;
      EXPECT_EQ(tree[parent].level, tree[i].level - 1) << cpu << ' ' << tree[i].name;
    }
  }
}

}  // namespace
}  // namespace pmukit::metrics
