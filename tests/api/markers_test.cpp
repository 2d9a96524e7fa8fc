// `pmukit stat` on a program that marks regions.
#include <map>

#include "api/work.hpp"
#include "base/format.hpp"
#include "scripted/sysroot.hpp"
#include "stat/records.hpp"

namespace pmukit::test {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::Pair;

constexpr const char* kMarkedWord = "mem:0x10000000/8:w:u";
constexpr const char* kTenToOne = " +solve 7 +fill 100 -fill thread +fill 1000 -fill end -solve 20";

class Markers : public testing::Test {
 protected:
  void SetUp() override { PMUKIT_NEEDS(breakpoints); }

  /// $E chooses the event, and $MARKING is the program.
  static StatOutput run_marked(const std::string& script) {
    return run_stat(std::string("E='-e ") + kMarkedWord + "' MARKING='" + build_path("tests/api/marking") +
                    "'\n" + script);
  }

  /// The total under "", and each region's own row.
  static std::map<std::string, Record> by_region(const StatOutput& output) {
    std::map<std::string, Record> rows;
    for (const Record& record : output.all(kMarkedWord)) {
      if (!record.contains("thread")) rows.emplace(record.value("region", ""), record);
    }
    return rows;
  }

  static std::map<std::string, Record> values(const StatOutput& output) {
    std::map<std::string, Record> rows = by_region(output);
    for (auto& [region, record] : rows) record = Record(record.at("value"));
    return rows;
  }
};

TEST_F(Markers, GiveOneRowForAParallelRegionWithEachThreadAndTheImbalance) {
  const StatOutput output =
      run_marked(std::string("stat $E -M 'twice=2*page\\-faults' $MARKING") + kTenToOne);
  ASSERT_THAT(values(output), ElementsAre(Pair("", 1127), Pair("solve", 107), Pair("solve/fill", 1100)))
      << output.err;
  const Record fill = by_region(output).at("solve/fill");
  EXPECT_EQ(fill.at("calls"), 2);
  EXPECT_EQ(fill.at("threads"), 2);
  EXPECT_EQ(fill.at("status"), "exact");
  EXPECT_EQ(fill.at("mean"), 550);
  EXPECT_DOUBLE_EQ(fill.at("imbalance"), 9.0 / 11);
  std::map<Record, Record> by_thread;
  for (const Record& record : output.all(kMarkedWord)) {
    if (record.contains("thread")) by_thread[record.at("thread")] = record.at("value");
  }
  EXPECT_THAT(by_thread, testing::UnorderedElementsAre(Pair(fill.at("min_thread"), 100),
                                                       Pair(fill.at("max_thread"), 1000)));
  EXPECT_EQ(output.all("twice").size(), output.all(kMarkedWord).size());
}

TEST_F(Markers, AreInTheTableWithTheirThreadsOnRequest) {
  const std::string table = run_marked(std::string("\"$PMUKIT\" stat $E $MARKING") + kTenToOne).err;
  EXPECT_THAT(table, HasSubstr("Region solve/fill: 2 calls on 2 threads"));
  EXPECT_THAT(table, ContainsRegex(R"(1,100 +mem[^ ]* +100 +550 +1,000 +81\.8% \(thread [0-9]+\))"));
  EXPECT_THAT(table, Not(HasSubstr("thread marking-")));
  EXPECT_THAT(run_marked(std::string("\"$PMUKIT\" stat -v $E $MARKING") + kTenToOne).err,
              ContainsRegex("solve/fill, thread marking-[0-9]+: 1 call[^\n]*\n +1,000 "));
  EXPECT_THAT(run_marked("\"$PMUKIT\" stat $E $MARKING '+a\033b' 1 '-a\033b'").err,
              HasSubstr("Region a\\x1bb:"));
}

TEST_F(Markers, AreLeftOutOnRequestAndOfPerfsLayouts) {
  EXPECT_THAT(values(run_marked("stat --no-regions $E $MARKING +a 5 -a")), ElementsAre(Pair("", 5)));
  EXPECT_EQ(lines(run_marked("\"$PMUKIT\" stat -x, $E $MARKING +a 5 -a").err).size(), 1U);
  const StatOutput alone = run_marked("$MARKING +a 5 -a && PMUKIT_REGIONS=$$:0:0 $MARKING +a 5 -a");
  EXPECT_EQ(alone.status, 0);
  EXPECT_EQ(alone.out + alone.err, "");
}

TEST_F(Markers, AddUpOverProcessesAndAverageOverRuns) {
  EXPECT_THAT(values(run_marked("stat $E sh -c \"$MARKING +a 1 -a fork +a 20 -a end; $MARKING +a 300 -a\"")),
              ElementsAre(Pair("", 321), Pair("a", 321)));
  const StatOutput runs = run_marked(
      "echo 10 >n; stat -r 3 $E sh -c 'n=$(cat n); echo $((n + 10)) >n; \"$0\" +a $n -a' $MARKING");
  const Record mean = by_region(runs).at("a");
  EXPECT_EQ(mean.at("value"), 20);
  EXPECT_EQ(mean.at("stddev"), 10);
  EXPECT_EQ(mean.at("calls"), 1);
}

TEST_F(Markers, KeepFinishedCallsOfAKilledProgramAndSayWhatIsMissing) {
  const StatOutput output = run_marked("stat $E $MARKING +a 5 -a -never +a 9 +b 1 kill");
  EXPECT_EQ(output.status, 128 + 9);
  EXPECT_THAT(values(output), ElementsAre(Pair("", 15), Pair("a", 5), Pair("a/b", nullptr)));
  EXPECT_THAT(output.err, HasSubstr("calls that had not ended are left out of a, b"));
  EXPECT_THAT(output.err, HasSubstr("a region 'never' that it had not begun"));
}

TEST_F(Markers, AreSavedAndMergedOverRanks) {
  const StatOutput output = run_marked(R"(
    export OMPI_COMM_WORLD_SIZE=2
    OMPI_COMM_WORLD_RANK=0 "$PMUKIT" stat record -o job $E $MARKING +a 10 -a
    OMPI_COMM_WORLD_RANK=1 "$PMUKIT" stat record -o job $E $MARKING +a 30 -a +b 4 -b
    "$PMUKIT" stat report --format json -i job >&2)");
  ASSERT_THAT(values(output), ElementsAre(Pair("", 44), Pair("a", 40), Pair("b", 4))) << output.err;
  EXPECT_EQ(by_region(output).at("a").at("imbalance"), 0.5);
  EXPECT_EQ(by_region(output).at("a").at("max_rank"), 1);
}

TEST_F(Markers, HaveTheUncoreOnlyOnANodesFirstRank) {
  if (const std::string obstacle = MadeUpSysroot::obstacle(); !obstacle.empty()) GTEST_SKIP() << obstacle;
  MadeUpSysroot root;
  root.make_broadwell_ep();
  for (const std::string rank : {"0", "1"}) {
    const StatOutput output = run_marked(
        format("export OMPI_COMM_WORLD_SIZE=2 OMPI_COMM_WORLD_RANK={0} OMPI_COMM_WORLD_LOCAL_RANK={0}; "
               "stat --sysroot {1} -e page-faults,uncore_imc/cas_count_read/ $MARKING +a -a",
               rank, root.path()));
    EXPECT_EQ(output.all("page-faults").size(), 2U) << output.err;
    EXPECT_EQ(output.all("uncore_imc/cas_count_read/").size(), rank == "0" ? 2U : 0U);
  }
}

}  // namespace
}  // namespace pmukit::test
