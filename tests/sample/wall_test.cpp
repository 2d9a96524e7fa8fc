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

TEST_F(WallClockTime, WaitsHaveTheKernelsFramesThatTheUserMaySee) {
  // What the kernel itself says of a sleep: root's whole stack, or else only the innermost function.
  const std::string script =
      "sh -c 'sleep 60 & until grep -q nanosleep /proc/$!/wchan || [ $((i += 1)) = 2000 ]; do :; done; "
      "grep -o \"[a-z_0-9]*nanosleep\" /proc/$!/stack || cat /proc/$!/wchan; kill $!' 2>/dev/null";
  PMUKIT_NEEDS(unprivileged_counting);
  for (const std::string& user : {unprivileged(), std::string()}) {
    const std::string said = must_run(user + script).out;
    if (said.find("nanosleep") == std::string::npos)
      GTEST_SKIP() << "the kernel doesn't name where threads wait";
    std::vector<std::string_view> functions = split(said, '\n');
    std::ranges::reverse(functions);
    run(user + "bin/pmukit record --wall ./stacks_bare sleep");
    EXPECT_NEAR(total(stacks, format(";long_sleep;.*;{};\\[", join(functions, ";(.*;)?"))) / own("sleep"), 1,
                0.1)
        << said;
  }
}

TEST_F(WallClockTime, TimesCountFromItsStartAndASliceHoldsItsOwnPartOfAWait) {
  // The one thread waits throughout, so its first record comes a quarter of a second in.
  must_run(format("{} $PMUKIT record --wall -p $pid sleep 0.6", kStartWaiting));
  EXPECT_EQ(total(folded("--period --time 0.1,0.3")), 200e6);
  const Counts slices = counts_in(
      must_run(
          R"($PMUKIT report --sort time --format json | sed -E 's/.*"time":"?([0-9.]*).*"period":([0-9]*).*/\1 \2/')")
          .out);
  ASSERT_GE(slices.size(), 6U);
  for (auto slice = slices.begin(); std::next(slice) != slices.end(); ++slice)
    EXPECT_EQ(slice->second, 100'000'000U) << slice->first;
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
