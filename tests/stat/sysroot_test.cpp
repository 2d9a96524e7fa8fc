// Uncore, hybrid and top-down counting through the real kernel, on made-up machines whose events are clocks.
#include "scripted/sysroot.hpp"

#include "records.hpp"

namespace pmukit::test {
namespace {

class StatOnMadeUpMachine : public testing::Test {
 protected:
  void SetUp() override {
    if (const std::string obstacle = MadeUpSysroot::obstacle(); !obstacle.empty()) GTEST_SKIP() << obstacle;
  }
  [[nodiscard]] StatOutput count(const std::string& words) const {
    return run_stat("stat --sysroot " + root_.path() + " " + words);
  }
  /// How many clocks a count is the sum of. Each runs for a little longer than `duration_time`.
  static double clocks_in(const StatOutput& output, const Record& record, double scale = 1) {
    return std::floor(record["value"].get<double>() / scale / output.value("duration_time") + 0.01);
  }
  MadeUpSysroot root_;
};

constexpr double kMibPerLine = 64.0 / 1024 / 1024;

TEST_F(StatOnMadeUpMachine, AnUncoreNameIsEveryBoxOnEachSocketWithItsScale) {
  root_.make_broadwell_ep();
  const auto output = count("-a -e duration_time,uncore_imc/cas_count_read/,power/energy-pkg/ sleep 0.5");
  const Record reads = output.only("uncore_imc/cas_count_read/");
  EXPECT_EQ(clocks_in(output, reads, kMibPerLine), 2 * MadeUpSysroot::kMemoryBoxes);
  EXPECT_EQ(reads["unit"], "MiB");
  EXPECT_EQ(clocks_in(output, output.only("power/energy-pkg/"), 1e-9), 2);
}

TEST_F(StatOnMadeUpMachine, ABoxIsOpenedOnlyOnItsCpumask) {
  root_.make_broadwell_ep();
  root_.write_pmu_file("uncore_cbox_0", "cpumask", "1");
  root_.write_pmu_file("uncore_cbox_1", "cpumask", "1");
  const auto output = count("-a -A -e duration_time,UNC_C_CLOCKTICKS sleep 0.2");
  EXPECT_EQ(output.only("UNC_C_CLOCKTICKS")["cpu"], 1);
  EXPECT_EQ(clocks_in(output, output.only("UNC_C_CLOCKTICKS")), 2);
}

TEST_F(StatOnMadeUpMachine, NoMergeShowsEachBox) {
  root_.make_broadwell_ep();
  const auto records = count("-a --no-merge --per-socket -e uncore_imc/cas_count_read/ true").records;
  ASSERT_EQ(records.size(), 8U);
  for (std::size_t i = 0; i < records.size(); ++i) {
    EXPECT_EQ(records[i]["socket"], i / 4);
    EXPECT_EQ(records[i]["pmu"], "uncore_imc_" + std::to_string(i % 4));
  }
}

TEST_F(StatOnMadeUpMachine, AnUncoreEventBesideACommandIsMarkedSystemWide) {
  root_.make_broadwell_ep();
  const auto output = count("-e page-faults,uncore_imc/faults/ taskset -c 0 $CHORES faults 3000");
  EXPECT_EQ(output.only("uncore_imc/faults/")["system_wide"], true);
  EXPECT_GE(output.value("uncore_imc/faults/"), MadeUpSysroot::kMemoryBoxes * 3000);
  EXPECT_FALSE(output.only("page-faults").contains("system_wide"));
}

TEST_F(StatOnMadeUpMachine, MemoryBandwidthIsPerSocket) {
  root_.make_broadwell_ep();
  const auto sockets = count("-a --per-socket -M memory_bandwidth sleep 0.3").all("memory_bandwidth");
  ASSERT_EQ(sockets.size(), 2U);
  // Four boxes each read and write 64 bytes a nanosecond.
  for (const Record& socket : sockets) EXPECT_NEAR(socket["value"], 512'000, 100'000) << socket;
}

TEST_F(StatOnMadeUpMachine, AFormulaForTheWholeMachineHasNoValueForAPart) {
  root_.make_broadwell_ep();
  const std::string words = "-a -M 'mean=UNC_C_CLOCKTICKS/#num_packages' true";
  EXPECT_GT(count(words).value("mean"), 0);
  EXPECT_TRUE(count("--per-socket " + words).all("mean").at(0)["value"].is_null());
}

TEST_F(StatOnMadeUpMachine, CpusAddUpByTheirClusterAndTheirLastCache) {
  root_.make_hybrid();
  ASSERT_EQ(run_shell("cd " + root_.path() + R"(/sys/devices/system/cpu && for n in 0 1; do
mkdir -p cpu$n/cache/index2 cpu$n/cache/index3; echo $((n * 8)) >cpu$n/topology/cluster_id
echo $n >cpu$n/cache/index2/shared_cpu_list; echo 0-1 >cpu$n/cache/index3/shared_cpu_list
done)")
                .status,
            0);
  const auto clusters = count("-a --per-cluster -e cpu-clock true").records;
  ASSERT_EQ(clusters.size(), 2U);
  EXPECT_EQ(clusters[1]["cluster"], 8);
  EXPECT_EQ(clusters[1]["cpus"], 1);
  EXPECT_EQ(count("-a --per-cache -e cpu-clock true").only("cpu-clock")["cpus"], 2);
}

TEST_F(StatOnMadeUpMachine, AHybridNameAddsBothCoreTypes) {
  root_.make_hybrid();
  const auto merged = count("-a -e duration_time,BR_INST_RETIRED.ALL_BRANCHES sleep 0.2");
  EXPECT_EQ(clocks_in(merged, merged.only("BR_INST_RETIRED.ALL_BRANCHES")), 2);
  const auto apart = count("-a -A --no-merge -e BR_INST_RETIRED.ALL_BRANCHES true").records;
  ASSERT_EQ(apart.size(), 2U);
  EXPECT_EQ(apart[0]["pmu"], "cpu_core");
  EXPECT_EQ(apart[1]["pmu"], "cpu_atom");
}

// With every event at 1 a nanosecond there are 4 slots: 1 undelivered, 1 retired, and 4 lost to recovery.
TEST_F(StatOnMadeUpMachine, TopDownIsATreeWithItsBottleneckMarked) {
  root_.make_broadwell_ep();
  const auto output =
      run_stat("$PMUKIT stat --sysroot " + root_.path() + " -a --topdown --td-level 2 sleep 0.2");
  EXPECT_THAT(output.err, testing::ContainsRegex("2[0-9]\\.[0-9]+ % +tma_frontend_bound"));
  EXPECT_THAT(output.err,
              testing::ContainsRegex("tma_bad_speculation[^\n]*\n[^\n]*├─ tma_branch_mispredicts"));
  EXPECT_THAT(output.err, testing::ContainsRegex("└─ tma_machine_clears"));
  EXPECT_THAT(output.err, testing::ContainsRegex("─ tma_[a-z_]+ +<== bottleneck"));
}

}  // namespace
}  // namespace pmukit::test
