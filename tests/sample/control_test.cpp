// `record --control` and `-D -1`: sampling that another program, or the command itself, turns on and off.
#include "fixture.hpp"

namespace pmukit::test {
namespace {

class ControlledSampling : public Sampling {
 protected:
  /// Records a script, in which `send WORD` returns once that has been acknowledged.
  Outcome record_script(const std::string& flags, const std::string& script) const {
    folder.write("script", "send() { echo $1 >&7; head -c 5 <&8 >>answers; }\n" + script);
    return shell(
        format("rm -f ctl ack; mkfifo ctl ack; exec 7<>ctl 8<>ack; "
               "$PMUKIT record -e page-faults:u -c 1 {} sh script",
               flags));
  }
  static auto lacks(const char* function) { return testing::Not(testing::Contains(testing::Key(function))); }

  const std::string phased = build_path("tests/sample/workload/phased");
};

TEST_F(ControlledSampling, TakesOnlyWhatComesBetweenEnableAndDisable) {
  for (const char* channel : {"fifo:ctl,ack", "fd:7,8"}) {
    const Outcome outcome = record_script(format("-D -1 --strict --control {}", channel),
                                          "rm -f answers; ./sampled fork; send enable; ./sampled faults; "
                                          "send disable; ./sampled fork; send ping; ./sampled fork; "
                                          "send enable; send enable; ./sampled faults");
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(report(), testing::AllOf(has_faults("touch_few", 200), lacks("touch_in_child"))) << channel;
    EXPECT_EQ(must_run("tr '\\0\\n' 0N <answers").out, "ackN0ackN0ackN0ackN0ackN0");
  }
}

TEST_F(ControlledSampling, StartsEnabledWithoutADelay) {
  record_script("--control fd:7,8", "./sampled faults; send disable; ./sampled fork");
  EXPECT_THAT(report(), testing::AllOf(has_faults("touch_few", 100), lacks("touch_in_child")));
}

TEST_F(ControlledSampling, TheCommandsExecDoesNotUndoAnEarlyDisable) {
  must_run(
      "mkfifo ctl ack; exec 7<>ctl 8<>ack; echo disable >&7; "
      "$PMUKIT record -e page-faults:u -c 1 --control fd:7,8 sh -c "
      "'head -c 5 <&8; ./sampled fork; echo enable >&7; head -c 5 <&8; ./sampled faults'");
  EXPECT_THAT(report(), testing::AllOf(has_faults("touch_few", 100), lacks("touch_in_child")));
}

TEST_F(ControlledSampling, StopEndsTheRecordingAndTheCommand) {
  const Outcome outcome = record_script("--control fd:7,8", "./sampled faults; send stop; exec sleep 500");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(report(), has_faults("touch_few", 100));
}

TEST_F(ControlledSampling, ARecordingThatWasNeverEnabledSaysSo) {
  EXPECT_EQ(shell("$PMUKIT record -e page-faults:u -D -1 --strict true").status, 125);
  EXPECT_THAT(shell("$PMUKIT report").err, testing::HasSubstr("never enabled"));
  EXPECT_THAT(shell("$PMUKIT record -D -1 -p $$").err, testing::HasSubstr("add --control"));
}

TEST_F(ControlledSampling, ACommandMarksItsOwnPhases) {
  record_faults("-D -1 " + phased);
  EXPECT_THAT(report(), testing::AllOf(has_faults("touch_inside", 200), lacks("touch_outside")));
  record_faults(phased);
  EXPECT_THAT(report(), testing::AllOf(has_faults("touch_inside", 200), has_faults("touch_outside", 90)));
}

TEST_F(ControlledSampling, WallClockTimeIsThatOfThePhases) {
  const Counts took = counts_in(must_run("$PMUKIT record --wall -D -1 " + phased).out);
  const double recorded = total(folded("--period"));
  EXPECT_GE(recorded, static_cast<double>(took.at("inner")));
  EXPECT_LE(recorded, static_cast<double>(took.at("outer")));
}

}  // namespace
}  // namespace pmukit::test
