// `stat record`, and `stat report` of what it saves, on the running kernel.
#include "folder.hpp"
#include "scripted/sysroot.hpp"

namespace pmukit::test {
namespace {

class StatRecord : public InFolder {
 protected:
  void SetUp() override { PMUKIT_NEEDS(counting); }
};

TEST_F(StatRecord, IsReportedAsItWasPrintedInEveryLayout) {
  for (const std::string_view layout : {"", "--format json", "--format csv", "-x,", "-j"}) {
    for (const std::string_view schedule : {"", "-r 3", "-I 20"}) {
      const Outcome outcome =
          shell(format("pmukit stat record {0} {1} --summary --log-fd 3 -e task-clock,faults -M "
                       "'twice=2*faults' sleep 0.03 "
                       "3>live && pmukit stat report {0} --summary | diff live - && cat live",
                       layout, schedule));
      EXPECT_EQ(outcome.status, 0) << layout << schedule << outcome.out << outcome.err;
      EXPECT_THAT(outcome.out, HasSubstr("twice"));
    }
  }
}

TEST_F(StatRecord, EvaluatesANewMetricInEachRun) {
  PMUKIT_NEEDS(breakpoints);
  prepare(
      "echo 0 >n; pmukit stat record -r 2 -e mem:0x20000000:w:u sh -c "
      "'read n <n; echo $((n + 10)) >n; exec $CHORES stores $((n + 10))'");
  const StatOutput output = report(R"(-M 'square=mem\:0x20000000\:w\:u * mem\:0x20000000\:w\:u')");
  EXPECT_EQ(output.value("mem:0x20000000:w:u"), 15);
  EXPECT_EQ(output.value("square"), (100 + 400) / 2);
}

TEST_F(StatRecord, FindsAnEventUnderAnotherNameAndSaysWhichIsMissing) {
  prepare("pmukit stat record -e faults -M 'old=faults' true");
  const StatOutput output = report("-M 'same=page-faults,other=page-faults/context-switches'");
  EXPECT_EQ(output.value("same"), output.value("faults"));
  EXPECT_TRUE(output.all("old").empty());
  EXPECT_TRUE(output.only("other")["value"].is_null());
  EXPECT_THAT(output.only("other")["reason"], HasSubstr("lack context-switches"));
}

TEST_F(StatRecord, GivesTopDownAtTheDeskAsOnTheNode) {
  if (const std::string obstacle = MadeUpSysroot::obstacle(); !obstacle.empty()) GTEST_SKIP() << obstacle;
  MadeUpSysroot node;
  node.make_broadwell_ep();
  const StatOutput live(shell("pmukit stat record --format json --topdown --td-level 2 --sysroot " +
                              node.path() + " $CHORES faults 1000"));
  const StatOutput desk = report("--topdown");
  for (const char* name : {"tma_retiring", "tma_frontend_bound", "tma_backend_bound", "tma_bad_speculation"})
    EXPECT_NEAR(desk.value(name), live.value(name), 1e-6) << name;
  EXPECT_TRUE(desk.all("tma_fetch_latency").empty());
}

TEST_F(StatRecord, GoesDownAPipeWithoutTheCommandsOutput) {
  const Outcome outcome = shell("pmukit stat record -o - -e faults echo hello | pmukit stat report -i - -x,");
  EXPECT_THAT(outcome.out, testing::MatchesRegex("[0-9]+,,faults[^\n]*\n"));
  EXPECT_THAT(outcome.err, HasSubstr("hello\n"));
}

TEST_F(StatRecord, KeepsTheEarlierFileAndChangesNothingIfRefused) {
  const Outcome outcome =
      shell(R"(pmukit stat record -e faults echo first >&2; pmukit stat record -e faults true
pmukit stat record -e no-such-event true; pmukit stat record -e faults ./missing
pmukit stat report -o pmukit.counts; stat -c '%n %a' *
pmukit stat report -i pmukit.counts.old | grep for; pmukit stat report | grep for)");
  EXPECT_EQ(outcome.out,
            "pmukit.counts 600\npmukit.counts.old 600\n Counts for 'echo first':\n Counts for 'true':\n");
}

TEST_F(StatRecord, TellsThatTheCommandFailed) {
  EXPECT_EQ(shell("pmukit stat record -e faults sh -c 'exit 3'").status, 3);
  const StatOutput output = report("");
  EXPECT_EQ(output.status, 0);
  EXPECT_THAT(output.err, HasSubstr("pmukit.counts: its run ended with status 3"));
}

TEST_F(StatRecord, KeepsTheRunsBeforeAKill) {
  // The third run kills pmukit.
  static_cast<void>(shell(
      "pmukit stat record -r 5 -e faults sh -c 'echo >>runs; [ $(wc -l <runs) != 3 ] || kill -9 $PPID'"));
  const StatOutput output = report("");
  EXPECT_EQ(output.only("faults")["runs"], 2);
  EXPECT_THAT(output.err, HasSubstr("it has no end"));
}

TEST_F(StatRecord, GoesOnPrintingIfTheFileCantGrow) {
  // 4 KiB hold the machine and a few runs. The limit doesn't hold for a pipe.
  const StatOutput live(
      shell("(ulimit -f $((8 + $(nproc --all) / 8)); pmukit stat record --format json -r 200 -e faults true "
            "2>&1; echo status $?) | cat >&2"));
  EXPECT_EQ(live.only("faults")["runs"], 200);
  EXPECT_THAT(live.err, ContainsRegex("pmukit.counts: can't write.*status 125"));
  const StatOutput saved = report("");
  EXPECT_LT(saved.only("faults")["runs"], 200);
  EXPECT_THAT(saved.err, HasSubstr("it has no end"));
}

TEST_F(StatRecord, AConditionSetsTheExitStatus) {
  const auto status = [&](const std::string& words) { return shell("pmukit stat " + words).status; };
  EXPECT_EQ(status("--fail-if 'faults > 5000' $CHORES faults 10"), 0);
  EXPECT_EQ(status("record --fail-if 'faults > 5000' $CHORES faults 6000"), 1);
  EXPECT_EQ(status("--fail-if 'faults > 0' sh -c 'exit 3'"), 3);
  // The saved condition, which held, gives way to the new one.
  EXPECT_EQ(status("report --fail-if 'faults > 1e6'"), 0);
  EXPECT_EQ(status("report --fail-if 'faults > 1e6' --fail-if 'faults < 1e6'"), 1);
  EXPECT_EQ(status("report --fail-if 'context-switches > 1e6'"), 125);
  EXPECT_EQ(status("report --fail-on-threshold"), 125);
}

TEST_F(StatRecord, ThresholdsOfAFileSetTheExitStatus) {
  folder_.write("mine.toml", "[metric.many]\nformula = \"faults\"\nthreshold = \"many > 5000\"\n");
  EXPECT_EQ(shell("pmukit stat -M mine.toml --fail-on-threshold $CHORES faults 10").status, 0);
  EXPECT_EQ(shell("pmukit stat record -M mine.toml --fail-on-threshold $CHORES faults 6000").status, 1);
  EXPECT_EQ(report("--fail-on-threshold").status, 1);
}

}  // namespace
}  // namespace pmukit::test
