// Whose work `record` samples, and what it says of the work that it can't.
#include "fixture.hpp"

namespace pmukit::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Key;
using testing::Not;

class SampledWork : public Sampling {
 protected:
  /// `record` says so, and so does `report`.
  void expect_gap(const Outcome& recorded, const std::string& words) const {
    EXPECT_THAT(recorded.err, HasSubstr(words));
    EXPECT_THAT(shell("$PMUKIT report").err, HasSubstr(words));
  }
};

TEST_F(SampledWork, ThreadsThatAreBornWhileItAttachesAreEachSampledOnce) {
  const Outcome outcome = must_run(
      "mkfifo go ready; ./sampled say spawn <go >ready & pid=$!; exec 4>go 5<ready; read _ <&5; sleep 0.02; "
      "$PMUKIT record -e page-faults:u -c 1 -m 2M -p $pid -- sh -c 'echo >&4; head -1 <&5'");
  const std::uint64_t faults = 10 * std::stoull(outcome.out);
  EXPECT_THAT(report()["touch_after_gate"],
              testing::AllOf(testing::Ge(faults), testing::Le(faults + faults / 10 + 4)));
}

TEST_F(SampledWork, AProgramThatTheKernelStopsFollowingIsAGap) {
  PMUKIT_NEEDS(unprivileged_counting);
  // The kernel treats a program that its user may not read as it does a setuid one.
  const std::string record = unprivileged() + "bin/pmukit record -e page-faults:u -c 1 ";
  must_run("cp sampled secret && chmod 111 secret");
  expect_gap(must_run(record + "env ./secret faults"), "the work of 'secret' is missing");
  EXPECT_EQ(shell(record + "--strict ./secret faults").status, 125);
  EXPECT_THAT(must_run(record + "--strict env ./sampled faults").err, Not(HasSubstr("missing")));
}

TEST_F(SampledWork, ADaemonIsAGapUnlessItIsWaitedFor) {
  expect_gap(
      must_run("mkfifo go; exec 4<>go; $PMUKIT record -e page-faults:u -c 1 ./sampled daemon <go; echo >&4"),
      "left a process running");
  const Outcome outcome = record_faults("--wait-all --strict ./sampled daemon </dev/null");
  EXPECT_THAT(outcome.err, Not(HasSubstr("missing")));
  EXPECT_THAT(report(), has_faults("touch_as_daemon", 200));
}

TEST_F(SampledWork, ChildrenThatExistAlreadyAreNamedOrTaken) {
  const auto attach = [&](const char* flags) {
    return must_run(format(
        "rm -f go ready; mkfifo go ready; sh -c './sampled say wait faults say; true' <go >ready & pid=$!; "
        "exec 4>go 5<ready; read _ <&5; $PMUKIT record -e page-faults:u -c 1 {} -p $pid -- sh -c 'echo >&4; "
        "read _ <&5'",
        flags));
  };
  expect_gap(attach(""), "--tree");
  EXPECT_THAT(attach("--tree").err, Not(HasSubstr("left out")));
  EXPECT_THAT(report(), has_faults("touch_few", 100));
}

TEST_F(SampledWork, AProcOfAnotherNamespaceIsNeverBelieved) {
  if (shell("unshare -pf true").status != 0) GTEST_SKIP() << "PID namespaces can't be made";
  const Outcome outcome = shell("unshare -pf sh -c '$PMUKIT record -p 1 true; exit $?'");
  EXPECT_EQ(outcome.status, 125);
  EXPECT_THAT(outcome.err, HasSubstr("/proc"));
  must_run("unshare -pf $PMUKIT record -e page-faults:u -c 1 -g ./sampled_bare faults");
  EXPECT_THAT(folded(), has_faults(testing::MatchesRegex("sampled_bare;_start;.*;touch_few"), 100));
}

TEST_F(SampledWork, AGroupThatCannotFollowNewThreadsIsAGapOnlyIfThereAreAny) {
  const std::string record = "$PMUKIT record -e '{page-faults,minor-faults}:Su' -c 1 ./sampled ";
  EXPECT_THAT(must_run(record + "faults").err, Not(HasSubstr("follow")));
  expect_gap(must_run(record + "threads"), "doesn't follow new threads");
}

TEST_F(SampledWork, ADelayLeavesOutTheStart) {
  // The first samples reach the file only after the delay.
  record_faults(
      "-D 1500 sh -c './sampled fork; until $PMUKIT report 2>&1 | grep -q \"[1-9][0-9]* samples\"; do sleep "
      "0.2; done; "
      "./sampled faults'");
  EXPECT_THAT(report(), testing::AllOf(has_faults("touch_few", 100), Not(Contains(Key("touch_in_child")))));
  expect_gap(record_faults("-D 100000 true"), "before the delay");
}

TEST_F(SampledWork, TakesTheProcessesOfOneUser) {
  if (geteuid() != 0) GTEST_SKIP() << "it takes root to run as another user";
  must_run(
      "chmod 755 .; mkfifo go ready; setpriv --reuid 54321 ./sampled say wait faults say <go >ready & "
      "exec 4>go 5<ready; read _ <&5; "
      "$PMUKIT record -e page-faults:u -c 1 -u 54321 -- sh -c './sampled fork; echo >&4; read _ <&5'");
  EXPECT_THAT(report(), testing::AllOf(has_faults("touch_few", 100), Not(Contains(Key("touch_in_child")))));
}

TEST_F(SampledWork, PerThreadFollowsOnlyTheThreadsThatThereAre) {
  record_faults("--per-thread ./sampled faults threads");
  EXPECT_THAT(report(), testing::AllOf(has_faults("touch_few", 100), Not(Contains(Key("touch_in_thread")))));
}

TEST_F(SampledWork, WithoutSynthesisARunningProcessHasNoNames) {
  must_run(std::string(kStartWaiting) +
           "$PMUKIT record -e page-faults:u -c 1 --synth=task -p $pid -- sh -c 'echo >&4; read _ <&5'");
  EXPECT_THAT(report(), testing::ElementsAre(Key("[unknown]")));
  EXPECT_THAT(report("-s comm"), testing::ElementsAre(Key("sampled")));
}

TEST_F(SampledWork, AllUserLeavesOutTheKernelEvenForAClock) {
  must_run("$PMUKIT record -e cpu-clock --all-user dd if=/dev/zero of=/dev/null bs=1 count=300000");
  EXPECT_THAT(report("-s dso"),
              testing::AllOf(Not(testing::IsEmpty()), Not(Contains(Key("[kernel.kallsyms]")))));
}

TEST_F(SampledWork, AFilterKeepsOnlyItsOwnEventsHitsThatPass) {
  PMUKIT_NEEDS(tracepoints);
  must_run(format(
      "$PMUKIT record -e syscalls:sys_enter_madvise --filter 'len_in == {}' -e syscalls:sys_enter_getppid "
      "./sampled faults faults wake-parent",
      100 * getpagesize()));
  EXPECT_EQ(report("-s comm -e syscalls:sys_enter_madvise")["sampled"], 2U);
  EXPECT_EQ(report("-s comm -e syscalls:sys_enter_getppid")["sampled"], 1U);
  EXPECT_THAT(shell("$PMUKIT record -e syscalls:sys_enter_madvise --filter 'colour == 1' true").err,
              HasSubstr("refused the filter"));
}

}  // namespace
}  // namespace pmukit::test
