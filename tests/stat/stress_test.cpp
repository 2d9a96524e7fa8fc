// `pmukit stat` with unusual terms, and in hard conditions.
#include "records.hpp"
#include "scripted/sysroot.hpp"
#include "support/probe.hpp"

namespace pmukit::test {
namespace {

using testing::HasSubstr;

class StatUnderStress : public testing::Test {
 protected:
  void SetUp() override { PMUKIT_NEEDS(counting); }
};

TEST_F(StatUnderStress, AnEventsOwnInheritanceOverridesTheFlag) {
  const std::string events =
      " -e '{faults/inherit,name=all/,faults/no-inherit,name=own/,faults}' sh -c '$CHORES faults 5000; exit'";
  for (const std::string flag : {"", "-i"}) {
    const auto output = run_stat(("stat " + flag).append(events));
    EXPECT_GT(output.value("all"), 5000);
    EXPECT_LT(output.value("own"), 1000);
    EXPECT_EQ(output.value("faults"), output.value(flag.empty() ? "all" : "own"));
  }
}

TEST_F(StatUnderStress, ModifiersThatTheKernelWouldIgnoreGiveNoNumber) {
  const auto output =
      run_stat("stat -e faults,task-clock:u,cpu-clock:k,cs:u,faults:G,faults:R,faults:bS true");
  for (const char* event : {"task-clock:u", "cpu-clock:k", "cs:u", "faults:G", "faults:R"})
    EXPECT_EQ(output.only(event)["status"], "unsupported") << event;
  EXPECT_EQ(output.value("faults:bS"), output.value("faults"));
  EXPECT_GT(run_stat("stat --all-user true").value("task-clock"), 0);
  EXPECT_THAT(run_stat("stat -a -A -e faults/percore/ true").err, HasSubstr("use --per-core"));
  EXPECT_THAT(run_stat("stat -a -e '{faults/cpu=0/,cs}' true").err, HasSubstr("the same cpu= term"));
  EXPECT_THAT(run_stat("stat -a -e cpu-clock:I true").err, HasSubstr("no notice of the modifier I"));
}

TEST_F(StatUnderStress, NeitherHooksNorItsOwnWorkAreCounted) {
  const std::string hook = "'$CHORES faults 5000'";
  for (const std::string& flags : {"--pre " + hook, "--post " + hook, std::string("-I 1 --summary")})
    EXPECT_LT(run_stat("stat -e faults " + flags + " true").records.back()["value"], 1000) << flags;
  EXPECT_LT(run_stat("stat -e faults -r 3 --post " + hook + " true").value("faults"), 1000);
}

TEST_F(StatUnderStress, ASignalDuringAHookKeepsTheRunsSoFar) {
  const auto output = run_stat(
      "stat -e faults -r 5 --pre '! test -e ran || { kill $PPID; exec sleep 100; }' sh -c 'echo run; touch "
      "ran'");
  EXPECT_EQ(output.status, 143);
  EXPECT_EQ(output.out, "run\n");
  EXPECT_GT(output.value("faults"), 0);
}

TEST_F(StatUnderStress, CountsEveryProcessOfAForkStorm) {
  PMUKIT_NEEDS(breakpoints);
  const std::string stores = "mem:0x20000000:w:u";
  const auto output = run_stat("stat -I 1 --summary -e '{" + stores +
                               ",faults}' sh -c 'for i in $(seq 100); do $CHORES stores 7 & done; wait'");
  int sum = 0;
  for (const Record& record : output.all(stores)) sum += record["value"].get<int>();
  EXPECT_EQ(sum, 2 * 700);  // The intervals, and the summary.
}

TEST_F(StatUnderStress, SaysWhenATaskEndedBeforeTheAttach) {
  const auto output = run_stat(R"(mkfifo pid; (sh -c 'echo $$ >pid' & exec sleep 100) & read zombie <pid
until grep -q ') Z' /proc/$zombie/stat; do sleep 0.01; done; stat -e faults -p $zombie; status=$?; kill $!; exit $status)");
  EXPECT_EQ(output.status, 125);
  EXPECT_THAT(output.err,
              testing::ContainsRegex("ended before it could be counted|no permission to observe"));
}

TEST_F(StatUnderStress, EndsQuietlyWhenItsReaderLeaves) {
  const auto output = run_stat("{ stat -e faults:u -I 1 -t $$ --log-fd 1; echo status $? >&2; } | head -1");
  EXPECT_EQ(output.err, "status 141\n");
}

TEST_F(StatUnderStress, SaysWhenAFileCanGrowNoMore) {
  const auto output = run_stat("(ulimit -f 0; stat -e faults -o out true; echo status $?) 2>&1 | cat");
  EXPECT_THAT(output.out, HasSubstr("File too large"));
  EXPECT_THAT(output.out, HasSubstr("status 125"));
}

TEST_F(StatUnderStress, ClosedStreamsStayClosedAndMessagesStayOutOfTheResults) {
  const auto output =
      run_stat("stat -e faults,absent -o out sh -c '! test -e /proc/$$/fd/2' 2>&- && cat out");
  EXPECT_EQ(lines(output.out).size(), 2U) << output.out;
  EXPECT_EQ(run_stat("stat --strict -i -e faults,absent -o out touch ran >&- 2>&-; ls").out, "");
}

TEST_F(StatUnderStress, WithFewDescriptorsItCountsOrSaysWhy) {
  if (PMUKIT_SANITIZED) GTEST_SKIP() << "a sanitized program needs descriptors to start";
  EXPECT_EQ(run_stat("(ulimit -Sn 4; exec $PMUKIT stat -i -e faults sh -c 'ulimit -n')").out, "4\n");
  for (const std::string limit : {"3", "4", "5", "8"}) {
    const auto output = run_stat("(ulimit -n " + limit + "; exec $PMUKIT stat -e faults true)");
    EXPECT_EQ(output.status, 125);
    EXPECT_THAT(output.err, HasSubstr("ulimit -n")) << limit;
  }
}

}  // namespace
}  // namespace pmukit::test
