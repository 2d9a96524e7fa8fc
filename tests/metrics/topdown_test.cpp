#include <cmath>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/platform/described.hpp"
#include "fixture.hpp"
#include "support/rows.hpp"
#include "support/scratch.hpp"

namespace pmukit::metrics {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::IsSupersetOf;
using testing::Pair;

Pmu described_pmu(std::string_view descriptor, std::uint32_t type) {
  Pmu pmu = describe_pmu(must(catalog::Catalog::installed())->documents()["pmu"][descriptor]);
  pmu.type = type;
  return pmu;
}

/// The machine as a hypervisor shows it, without the top-down register.
MachineFacts in_a_guest(std::string id, std::string_view descriptor) {
  Pmu core = described_pmu(descriptor, 4);
  std::erase_if(core.aliases, [](const Alias& alias) {
    return alias.name.starts_with("topdown") || alias.name == "slots";
  });
  return {.cpu = {.id = std::move(id), .hypervisor = true}, .pmus = {core}};
}

Pmu arm_core(std::string name, std::uint32_t type, std::string midr, std::string slots) {
  Pmu pmu = described_pmu("armv8_pmuv3", type);
  pmu.name = pmu.family = std::move(name);
  pmu.identifier = std::move(midr);
  pmu.capabilities = {{"slots", std::move(slots)}};
  return pmu;
}

/// The value of each node, with a star after the bottleneck's label.
std::map<std::string, double> tree_of(Worked& worked, int level = 1) {
  const std::vector<Value> values = worked.evaluate({.topdown_level = level});
  std::map<std::string, double> tree;
  for (std::size_t i = 0; i < values.size(); ++i)
    tree[worked.set.metrics()[i].label + (values[i].bottleneck ? "*" : "")] = values[i].value.value_or(NAN);
  return tree;
}

void give_all(Worked& worked, std::string_view counts) {
  for (const std::string_view given : split(counts, ';')) {
    const auto [spec, count] = cut(given, ' ');
    worked.give(std::string(spec), exactly(std::stod(std::string(count))));
  }
}

auto is(const std::string& label, double value) { return Pair(label, DoubleNear(value, 1e-9)); }

TEST(Published, CountsFromPhysicalMachinesGiveTheValuesPrintedBesideThem) {
  const std::string n2 = "0x00000000410fd490";
  for (const test::Row& row : test::read_rows("tests/metrics/published.tsv")) {
    Worked worked =
        row["cpu"] == "neoverse-n2-v2"
            ? Worked(MachineFacts{.cpu = {.id = n2}, .pmus = {arm_core("armv8_pmuv3_0", 8, n2, "0x5")}})
            : Worked(row["cpu"]);
    give_all(worked, row["counts"]);
    for (const std::string_view printed : split(row["values"], ';')) {
      const auto [name, digits] = cut(printed, ' ');
      const Value value = worked.value(std::string(name), std::stod(row["seconds"]));
      // perf prints one decimal. likwid prints four, from counts that it shows to seven digits.
      const double expected = std::stod(std::string(digits));
      double tolerance = cut(digits, '.').second.size() == 1 ? 0.051 : std::max(expected * 1e-5, 0.00006);
      // That run read the cycles anew for each metric, and only the first reading is here.
      if (row["cpu"] == "neoverse-n2-v2") tolerance = 0.15;
      EXPECT_NEAR(value.value.value_or(NAN), expected, tolerance)
          << row.place << ' ' << name << ' ' << value.reason;
    }
  }
}

TEST(Topdown, EveryRecentCpuHasALevelOneThatEvaluates) {
  for (const std::string_view cpu : split("sandybridge goldmont silvermont elkhartlake icelakex "
                                          "graniterapids sierraforest clearwaterforest meteorlake "
                                          "lunarlake arrowlake pantherlake novalake zen1 zen2 zen3 zen4 zen5 "
                                          "zen6 neoverse-n1 neoverse-v1 neoverse-n3 "
                                          "neoverse-v3 cortex-a55 cortex-a76 cortex-x2 a64fx power9 power10",
                                          ' ')) {
    Worked worked{std::string(cpu)};
    if (worked.platform.model()->tables().empty()) continue;  // The tables are older than it.
    worked.evaluate({.topdown_level = 2});
    std::set<std::string> types;
    for (const Metric& node : worked.set.metrics()) {
      EXPECT_FALSE(node.missing) << cpu << ' ' << node.label << ' ' << node.missing.value_or(Error{}).cause;
      EXPECT_NE(node.meaning, "") << cpu << ' ' << node.label;
      EXPECT_TRUE(encode(worked.platform, join(node.sample_events, ","))) << cpu << ' ' << node.label;
      if (node.level == 1) types.insert(node.pmu);
    }
    EXPECT_EQ(types.size(), worked.platform.core_pmus().size()) << cpu;
  }
}

TEST(Topdown, EveryMethodsNodesEvaluateAtEveryLevel) {
  for (const char* cpu : {"power8", "power9", "power10", "amdzen2", "amdzen3"}) {
    Worked worked(cpu);
    worked.evaluate({.topdown_level = 6});
    for (const Metric& node : worked.set.metrics()) {
      EXPECT_FALSE(node.missing) << cpu << ' ' << node.label;
      EXPECT_THAT(node.method, HasSubstr("cycles")) << cpu;
    }
  }
}

TEST(Topdown, LevelOneHasTheSameNamesFromEveryVendor) {
  for (const char* cpu : {"skylake", "amdzen4", "neoverse-v1", "ampereone", "hip08", "power8", "power10"}) {
    Worked worked(cpu);
    worked.evaluate({{"frontend_bound", "bad_speculation", "backend_bound", "retiring"}});
    EXPECT_EQ(worked.set.metrics().size(), 4U) << cpu;
  }
}

// In IBM's stack, other_cpi is what these terms leave of the run cycles. Here it is 0.
TEST(Topdown, ThePower8StackAddsUp) {
  Worked worked("power8");
  give_all(worked,
           "PM_RUN_CYC 1000; PM_GRP_CMPL 200; PM_CMPLU_STALL 500; PM_CMPLU_STALL_THRD 40; PM_NTCG_ALL_FIN 10;"
           "PM_GCT_NOSLOT_CYC 250; PM_GCT_NOSLOT_BR_MPRED 30; PM_GCT_NOSLOT_BR_MPRED_ICMISS 20;"
           "PM_GCT_NOSLOT_DISP_HELD_MAP 5; PM_GCT_NOSLOT_DISP_HELD_SRQ 10; PM_GCT_NOSLOT_DISP_HELD_ISSQ 15;"
           "PM_GCT_NOSLOT_DISP_HELD_OTHER 20");
  EXPECT_THAT(tree_of(worked), ElementsAre(is("backend_bound*", 60), is("bad_speculation", 5),
                                           is("frontend_bound", 15), is("retiring", 20)));
}

TEST(Topdown, AnUnknownIntelModelHasTheDriversEvents) {
  Worked worked({.cpu = {.id = "GenuineIntel-19-1-0"}, .pmus = {described_pmu("sapphirerapids_core", 4)}});
  give_all(worked,
           "topdown-retiring 200; topdown-bad-spec 50; topdown-fe-bound 150; topdown-be-bound 600; "
           "topdown-mem-bound 450;"
           "topdown-fetch-lat 100; topdown-br-mispredict 40; topdown-heavy-ops 20");
  EXPECT_THAT(tree_of(worked, 2), IsSupersetOf({is("tma_retiring", 20), is("tma_bad_speculation", 5),
                                                is("tma_frontend_bound", 15), is("tma_backend_bound", 60),
                                                is("tma_memory_bound*", 45), is("tma_core_bound", 15)}));
}

TEST(Topdown, AVirtualMachineUsesGeneralCounters) {
  Worked spr(in_a_guest("GenuineIntel-6-8F-8", "sapphirerapids_core"));
  give_all(spr,
           "r01a4 6000; r019c 960; r10ad 60; r02a4 3600; r02c2 1200; r10a4 600; r08a4 240; r01c2 60; "
           "r600019c 100");
  EXPECT_THAT(tree_of(spr, 2), IsSupersetOf({is("tma_retiring", 20), is("tma_bad_speculation", 5),
                                             is("tma_frontend_bound", 15), is("tma_backend_bound", 60),
                                             is("tma_core_bound*", 50), is("tma_fetch_latency", 9)}));
  EXPECT_EQ(spr.events.size(), spr.inputs.size());

  Worked icx(in_a_guest("GenuineIntel-6-6A-6", "icelakex_core"));
  give_all(icx, "r01a4 5000; r019c 800; r100d 50; r02a4 2950; r104010d 10; r02c2 1000");
  EXPECT_THAT(tree_of(icx), ElementsAre(is("tma_backend_bound*", 60), is("tma_bad_speculation", 5),
                                        is("tma_frontend_bound", 15), is("tma_retiring", 20)));
  EXPECT_NEAR(icx.value("backend_bound").value.value_or(NAN), 60, 1e-9);
}

TEST(Topdown, AVirtualMachineWithoutAnyThreadCountsItsOwnThread) {
  MachineFacts facts = in_a_guest("GenuineIntel-6-55-7", "cascadelakex_core");
  std::erase_if(facts.pmus[0].fields, [](const Field& field) { return field.name == "any"; });
  facts.settings.smt = true;
  Worked worked(facts);
  // The other thread is idle for half of the time, so this one has 750 of 1000 cycles: 3000 slots.
  give_all(worked, "r3c 1000; r023c 50; r013c 100; r019c 300; r010e 800; r02c2 750; r010d 25");
  EXPECT_THAT(tree_of(worked), ElementsAre(is("tma_backend_bound*", 60), is("tma_bad_speculation", 5),
                                           is("tma_frontend_bound", 10), is("tma_retiring", 25)));
}

TEST(Topdown, EachOfMixedArmCoresHasItsOwnTree) {
  Worked worked({.cpu = {.id = "0x00000000410fd050"},
                 .pmus = {arm_core("armv8_cortex_a55", 8, "0x00000000410fd050", "0"),
                          arm_core("armv9_cortex_x2", 9, "0x00000000410fd480", "0x8")}});
  give_all(
      worked,
      "armv8_cortex_a55/event=0x11/ 100; armv8_cortex_a55/event=0x23/ 30; armv8_cortex_a55/event=0x24/ 10;"
      "armv9_cortex_x2/event=0x11/ 100; armv9_cortex_x2/event=0x3e/ 80; armv9_cortex_x2/event=0x3d/ 320;"
      "armv9_cortex_x2/event=0x3f/ 400; armv9_cortex_x2/event=0x3a/ 90; armv9_cortex_x2/event=0x3b/ 100");
  EXPECT_THAT(
      tree_of(worked),
      ElementsAre(is("armv8_cortex_a55/backend_stalled_cycles/", 10),
                  is("armv8_cortex_a55/frontend_stalled_cycles/*", 30),
                  is("armv9_cortex_x2/backend_bound/*", 40), is("armv9_cortex_x2/bad_speculation/", 5),
                  is("armv9_cortex_x2/frontend_bound/", 10), is("armv9_cortex_x2/retiring/", 45)));
}

TEST(Topdown, AHybridDesignWithBigCoresAloneHasOneTree) {
  for (const char* name : {"cpu_core", "cpu"}) {
    const test::Scratch root;
    const std::string folder = format("sys/bus/event_source/devices/{}/", name);
    const Pmu core = described_pmu("alderlake_core", 4);
    root.write(folder + "type", "4");
    for (const Field& field : core.fields) root.write(folder + "format/" + field.name, field.layout());
    for (const Alias& alias : core.aliases) root.write(folder + "events/" + alias.name, alias.terms);
    Worked worked;
    worked.platform = must(Platform::open({.cpu = "alderlake", .sysroot = root.path()}));
    worked.evaluate({.selections = {"TopdownL1"}, .topdown_level = 1});
    for (const Metric& node : worked.set.metrics()) EXPECT_FALSE(node.missing) << name << ' ' << node.label;
    EXPECT_EQ(std::ranges::count(worked.set.metrics(), 1, &Metric::level), 4) << name;
  }
}

TEST(Topdown, AnImpossibleShareIsMarkedAndIsNoBottleneck) {
  Worked worked("neoverse-n1");
  give_all(worked, "CPU_CYCLES 100; STALL_FRONTEND 20; STALL_BACKEND 140");
  const std::vector<Value> values = worked.evaluate({.topdown_level = 1});
  for (std::size_t i = 0; i < values.size(); ++i) {
    EXPECT_EQ(values[i].out_of_range, worked.set.metrics()[i].name == "backend_stalled_cycles");
    EXPECT_FALSE(values[i].bottleneck);
  }
}

TEST(Topdown, ANodeSaysWhatToSample) {
  Worked worked("sapphirerapids");
  worked.value("tma_icache_misses");
  const Metric& node = worked.set.metrics()[0];
  EXPECT_THAT(node.sample_events, ElementsAre("FRONTEND_RETIRED.L2_MISS:P", "FRONTEND_RETIRED.L1I_MISS:P"));
  EXPECT_THAT(node.meaning, testing::EndsWith("instruction cache misses."));
}

TEST(Error, IsPropagatedThroughTheFormula) {
  Worked worked;
  worked.give("cs", {.count = 300, .status = Status::estimated, .coverage = 0.5, .error = 0.1});
  worked.give("faults", {.count = 200, .status = Status::estimated, .coverage = 0.5, .error = 0.2});
  worked.give("migrations", exactly(10));
  EXPECT_NEAR(worked.value("a=cs - faults").error, 50, 1e-9);  // 30 and 40, in quadrature.
  EXPECT_NEAR(worked.value("b=(cs + cs) / migrations").error, 6, 1e-9);
  EXPECT_EQ(worked.value("c=2 * migrations").error, 0);
}

// Intel's graniterapids_retire_latency.json has a mean of 6.11 cycles for this event.
TEST(RetireLatency, TheVendorsDefaultGivesAnEstimate) {
  Worked gnr("graniterapids");
  if (!gnr.platform.model()->find_metric("tma_retiring"))
    GTEST_SKIP() << "the tables are older than the defaults";
  const Value value = gnr.value("a=BR_MISP_RETIRED.COND_NTAKEN_COST:R");
  EXPECT_EQ(value.value, 6.11);
  EXPECT_EQ(value.status, Status::estimated);
  EXPECT_TRUE(gnr.events.empty());

  Worked mtl("meteorlake");
  const Value capped = mtl.value("b=min(cpu_core@MEM_INST_RETIRED.STLB_HIT_LOADS@R, 7)");
  EXPECT_EQ(capped.value, 7);
  EXPECT_EQ(capped.status, Status::estimated);
  EXPECT_THAT(mtl.value("c=cpu_core@MEM_INST_RETIRED.STLB_HIT_LOADS@R").reason, HasSubstr("no default"));
}

}  // namespace
}  // namespace pmukit::metrics
