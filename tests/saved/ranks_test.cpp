// Each rank's own file, and the merging of them.
#include "folder.hpp"
#include "scripted/sysroot.hpp"

namespace pmukit::test {
namespace {

class Ranks : public InFolder {
 protected:
  void SetUp() override { PMUKIT_NEEDS(counting); }

  [[nodiscard]] std::vector<Record> rows(const std::string& words) const {
    return StatOutput(shell("pmukit report --format json " + words + " >&2")).records;
  }
};

class RanksUnderOpenMpi : public Ranks {
 protected:
  void SetUp() override {
    PMUKIT_NEEDS(breakpoints);
    if (!has_program("mpirun")) GTEST_SKIP() << "mpirun is not installed";
  }
  /// Ranks 0, 1 and 2 store 100, 400 and 100 times.
  void launch(int ranks, std::string_view words) const {
    prepare(
        format("{}-n {} pmukit {} -e mem:0x20000000:w:u -- sh -c 'exec $CHORES stores $((100 + "
               "OMPI_COMM_WORLD_RANK % 2 * 300))'",
               kMpirun, ranks, words));
  }
  static void expect_spread(const Record& record) {
    EXPECT_EQ(record["ranks"], 3);
    EXPECT_EQ(record["min"], 100);
    EXPECT_EQ(record["mean"], 200);
    EXPECT_EQ(record["max"], 400);
    EXPECT_EQ(record["max_rank"], 1);
    EXPECT_EQ(record["imbalance"], 1);
  }
};

TEST_F(RanksUnderOpenMpi, CountsAreMergedWithTheirImbalance) {
  launch(3, "stat record");
  const Record stores = report("").only("mem:0x20000000:w:u");
  EXPECT_EQ(stores["value"], 600);
  EXPECT_EQ(stores["status"], "exact");
  expect_spread(stores);
  EXPECT_THAT(shell("pmukit stat report").out,
              ContainsRegex("600 +mem[^ ]+ +100 +200 +400 +100.0% \\(rank 1\\)"));

  launch(2, "stat record");
  EXPECT_THAT(report("").err, HasSubstr("pmukit.counts.rank2: it is from another job"));
}

TEST_F(RanksUnderOpenMpi, ProfilesAreMergedWithTheirImbalance) {
  launch(3, "record -c 1");
  EXPECT_EQ(shell("ls").out, "perf.data.rank0\nperf.data.rank1\nperf.data.rank2\n");
  const std::vector<Record> merged = rows("--sort dso");
  ASSERT_EQ(merged.size(), 1U);
  EXPECT_EQ(merged[0]["samples"], 600);
  expect_spread(merged[0]);

  launch(2, "record -c 1");
  EXPECT_THAT(shell("pmukit report").err, HasSubstr("perf.data.rank2: it is from another job"));
}

TEST_F(Ranks, EachLauncherGivesEachItsOwnFile) {
  const Outcome outcome = shell(R"(count() { env "$@" pmukit stat -e faults -o $out true; }
out=mpich count PMI_RANK=1 PMI_SIZE=2
out=slurm count SLURM_PROCID=2 SLURM_STEP_NUM_TASKS=4
out=both count SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=4 OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_SIZE=8
out=batch count SLURM_PROCID=0 SLURM_NTASKS=4
out=alone count PMI_RANK=0 PMI_SIZE=1
out=named-{rank}.txt count PMI_RANK=5 PMI_SIZE=6
LC_ALL=C ls)");
  EXPECT_EQ(outcome.out, "alone\nbatch\nboth.rank3\nmpich.rank1\nnamed-5.txt\nslurm.rank2\n");
}

TEST_F(Ranks, OutputNamesTakeTheHostAndTheProcess) {
  const Outcome outcome = shell(
      R"(sh -c 'echo $(uname -n).$$.0 >name; exec pmukit stat record -e faults -o {host}.{pid}.{rank} true'
test -s $(cat name) && pmukit stat report -i '{host}.{pid}.{rank}')");
  EXPECT_THAT(outcome.out, HasSubstr("Counts for 'true':")) << outcome.err;
}

TEST_F(Ranks, AMissingOneMakesTheSumsPartial) {
  for (const std::string_view ranks : {"0", "2"}) {
    prepare(format("as_rank {} 3 pmukit stat record -e faults true", ranks));
    const StatOutput output = report("--fail-if 'faults > 1e6'");
    EXPECT_EQ(output.only("faults")["partial"], true);
    EXPECT_THAT(output.err, HasSubstr("the first that is missing is 1"));
    EXPECT_EQ(output.status, 125);
  }
  EXPECT_EQ(report("pmukit.counts.rank2").only("faults")["status"], "exact");
}

TEST_F(Ranks, NoneCountsTwice) {
  prepare(
      "for r in 0 1 1; do as_rank $r 2 pmukit stat record -e faults true; as_rank $r 2 pmukit record -e "
      "faults true; done");
  EXPECT_EQ(report("").only("faults")["ranks"], 2);
  EXPECT_THAT(report("pmukit.counts.*").err, HasSubstr("it is from rank 1, as pmukit.counts.rank1 is"));
  EXPECT_THAT(shell("pmukit report perf.data.*").err, HasSubstr("it is from rank 1, as perf.data.rank1 is"));
  EXPECT_THAT(report("pmukit.counts.rank0 ./pmukit.counts.rank0").err, HasSubstr("would count twice"));
}

TEST_F(Ranks, AFileFromBeforeTheJobIsNotReadInItsPlace) {
  prepare(
      "pmukit stat record -e faults true; touch -d yesterday pmukit.counts; as_rank 0 2 pmukit stat record "
      "-e faults true");
  EXPECT_THAT(report("").err, HasSubstr("older than the ranks' files"));
}

TEST_F(Ranks, ARecordingKnowsItsRankAndPerfStillReadsIt) {
  prepare(
      "for r in 2 5; do as_rank $r 6 pmukit record -z -e faults -c 1 -o {rank}.data $CHORES faults ${r}000; "
      "done");
  const std::vector<Record> by_rank = rows("--sort rank -i '{rank}.data'");
  ASSERT_EQ(by_rank.size(), 2U);
  EXPECT_THAT(by_rank[0]["rank"].dump(), HasSubstr("5"));
  EXPECT_THAT(shell("pmukit report -i '{rank}.data'").err, HasSubstr("only 2 of the job's 6 ranks"));
  if (!has_program("perf")) GTEST_SKIP() << "perf is not installed";
  EXPECT_EQ(std::stoi(shell("perf script -i 5.data -F tid | wc -l").out), by_rank[0]["samples"]);
}

TEST_F(Ranks, OnlyTheFirstOfANodeCountsItsUncore) {
  if (const std::string obstacle = MadeUpSysroot::obstacle(); !obstacle.empty()) GTEST_SKIP() << obstacle;
  MadeUpSysroot node;
  node.make_broadwell_ep();
  prepare(
      format("for r in 0 1; do as_rank $r 2 pmukit stat record --sysroot {} -e faults -M memory_bandwidth "
             "true; done",
             node.path()));
  const StatOutput first = report("pmukit.counts.rank0");
  EXPECT_EQ(report("pmukit.counts.rank1").records.size(), 1U);
  const StatOutput merged = report("-M memory_bandwidth");
  EXPECT_EQ(merged.value("UNC_M_CAS_COUNT.RD"), first.value("UNC_M_CAS_COUNT.RD"));
  EXPECT_EQ(merged.value("memory_bandwidth"), first.value("memory_bandwidth"));
  EXPECT_EQ(merged.only("memory_bandwidth")["status"], "exact");
}

using MergedRanks = InFolder;

TEST_F(MergedRanks, TakeEachNodesUncoreOnceAndMergeRegions) {
  copy_in("rank0", "tests/saved/version1.counts");
  prepare(R"(for r in 0 1 2 3; do
sed "1s/node7/node$((r / 2))/; 1s/\"number\":0,\"size\":2,\"local\":0/\"number\":$r,\"size\":4/" rank0 >job.rank$r
done)");
  const StatOutput output = report("job");
  EXPECT_EQ(output.all("UNC_M_CAS_COUNT.RD").at(0)["value"], 2 * (87398376 + 97642199) / 2);
  const std::vector<Record> faults = output.all("page-faults");
  ASSERT_EQ(faults.size(), 3U);
  EXPECT_EQ(faults[0]["value"], 4 * (1362 + 1363) / 2);
  EXPECT_EQ(faults[2]["value"], 4 * 1099);
  EXPECT_EQ(faults[2]["calls"], 4 * 2);
}

TEST_F(MergedRanks, AverageRatiosAndMarkWhatARankLacks) {
  folder_.write("a", "100,,cycles,9,100.00,,\n100,,instructions,9,100.00,,\n7,,branches,9,100.00,,\n");
  folder_.write("b",
                "300,,cycles,9,100.00,,\n900,,instructions,9,50.00,,\n<not counted>,,branches,0,0.00,,\n");
  const StatOutput output = report("-i a -i b -M ipc");
  EXPECT_EQ(output.value("cycles"), 400);
  EXPECT_EQ(output.only("cycles")["status"], "exact");
  EXPECT_EQ(output.only("instructions")["status"], "estimated");
  EXPECT_EQ(output.value("ipc"), (1 + 3) / 2);
  EXPECT_EQ(output.only("branches")["partial"], true);
  EXPECT_EQ(report("a b --fail-if 'ipc < 1.5'").status, 1);
}

using ReportTasks = Ranks;

TEST_F(ReportTasks, AreEachUnderTheirParent) {
  // LeakSanitizer would add a task.
  prepare("pmukit record -e faults -- sh -c 'sh -c \"ASAN_OPTIONS=detect_leaks=0 $CHORES faults 1; :\"; :'");
  const std::vector<Record> tasks = rows("--tasks");
  ASSERT_EQ(tasks.size(), 4U);
  EXPECT_EQ(tasks[3]["comm"], "chores");
  EXPECT_EQ(tasks[3]["depth"], 2);
  EXPECT_EQ(tasks[3]["ppid"], tasks[2]["tid"]);
  EXPECT_EQ(tasks[2]["ppid"], tasks[1]["tid"]);
  if (!has_program("perf")) GTEST_SKIP() << "perf is not installed";
  // Versions of perf differ in their indentation.
  const std::string words = " report --tasks | sed 's/| */|/' | sort";
  EXPECT_EQ(shell("pmukit" + words).out, shell("perf" + words).out);
}

}  // namespace
}  // namespace pmukit::test
