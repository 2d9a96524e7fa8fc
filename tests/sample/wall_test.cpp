// `record --wall`, against what the program itself says that each of its steps took. Load lengthens both
// alike.
#include "fixture.hpp"

#ifdef __x86_64__
namespace pmukit::test {
namespace {

class WallClockTime : public Sampling {
 protected:
  void run(const std::string& script) {
    took = counts_in(must_run(script).out);
    stacks = folded("--period");
  }
  double own(const std::string& step) { return static_cast<double>(took.at(step)); }

  /// The step's stacks have its time, and apart from waiting for a CPU, it is in that state.
  void expect_wait(const std::string& step, const std::string& frames, const std::string& state,
                   double slack = 0.1) {
    EXPECT_NEAR(total(stacks, ";_start;.*;main;" + frames) / own(step), 1, slack) << step;
    const double in_state = total(stacks, format(";main;{};.*\\[{}\\]", frames, state));
    const double runnable = total(stacks, format(";main;{};.*\\[waiting for a CPU\\]", frames));
    EXPECT_NEAR((in_state + runnable) / own(step), 1, slack) << step;
    EXPECT_GT(in_state, 0) << step;
  }

  void expect_known_waits() {
    expect_wait("sleep", "long_sleep", "sleeping");
    expect_wait("lock", "beside;take_lock", "waiting for a lock", 0.25);
    expect_wait("pipe", "beside;read_pipe", "waiting for I/O", 0.25);
    EXPECT_NEAR(total(stacks, ";main;spin") / own("spin"), 1, 0.25);
    EXPECT_NEAR(total(stacks, ";hold_lock;pause_for;.*\\[sleeping\\]") / 300e6, 1, 0.25);
  }

  Counts took;
  Counts stacks;
};

TEST_F(WallClockTime, TellsRunningSleepingLocksAndIoApart) {
  run("$PMUKIT record --wall ./stacks_bare spin sleep lock pipe");
  expect_known_waits();
}

TEST_F(WallClockTime, NeedsNeitherRootNorTheFramePointerThatProcOmits) {
  PMUKIT_NEEDS(unprivileged_counting);
  run(unprivileged() + "bin/pmukit record --wall ./stacks spin sleep lock pipe");
  expect_known_waits();
}

TEST_F(WallClockTime, WeighsOneLongSleepAndManyShortOnesByTheirDurations) {
  run("$PMUKIT record --wall ./stacks_bare sleep naps sleep");
  EXPECT_NEAR(total(stacks, ";long_sleep") / own("sleep"), 1, 0.1);
  EXPECT_NEAR(total(stacks, ";short_sleeps") / own("naps"), 1, 0.4);
}

TEST_F(WallClockTime, AThreadsPartsAddUpToItsElapsedTimeHoweverOftenItSwitches) {
  const Outcome outcome =
      must_run("$PMUKIT record --wall sh -c 'echo $$ >pid; exec ./stacks_bare exchange sleep spin'");
  took = counts_in(outcome.out);
  const double steps = own("exchange") + own("sleep") + own("spin");
  const double recorded = total(folded("--period --comms stacks_bare --tid $(cat pid)"));
  // Its start and its exit are the rest.
  EXPECT_GT(recorded, 0.999 * steps);
  EXPECT_LT(recorded, 1.02 * steps + 100e6);
  EXPECT_LT(static_cast<double>(number_before(outcome.err, " samples (")), 10e3 * steps / 1e9);
}

TEST_F(WallClockTime, SeesAWaitThatBeganBeforeItAndOutlastsIt) {
  const Outcome outcome =
      must_run(format("{} $PMUKIT record --wall -p $pid ./stacks_bare sleep", kStartWaiting));
  took = counts_in(outcome.out);
  // Yama may let a user read the stacks only of descendants.
  const bool may_trace =
      geteuid() == 0 || shell("grep -q '[1-3]' /proc/sys/kernel/yama/ptrace_scope").status != 0;
  EXPECT_GT(
      total(folded("--period"), may_trace ? "^sampled;_start;.*;main;.*\\[waiting for I/O\\]" : "^sampled;"),
      own("sleep"));
}

}  // namespace
}  // namespace pmukit::test
#endif
