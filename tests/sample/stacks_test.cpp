// `record -g`: the stacks are known from the source of the programs.
#include "fixture.hpp"

#if defined(__x86_64__) || defined(__aarch64__)
namespace pmukit::test {
namespace {

class WholeStacks : public Sampling, public testing::WithParamInterface<const char*> {
 protected:
  /// At this rate, a ring outlasts the time for which a loaded machine holds the recorder up.
  Counts stacks_of(const std::string& command) const {
    must_run("$PMUKIT record -e cpu-clock:u -F 1000 -g " + command);
    return folded();
  }
  Counts stacks_under(const std::string& words) const {
    return stacks_of(format("./{} {}", GetParam(), words));
  }
};

TEST_P(WholeStacks, ReachTheRootPastALargeFrame) {
  const Counts stacks = stacks_under("buffer");
  EXPECT_GT(total(stacks, ";spin"), 50);
  EXPECT_EQ(total(stacks, "^stacks[a-z_]*;_start;.*;main;with_buffer;spin"), total(stacks, ";spin"));
}

TEST_P(WholeStacks, AreMendedPastAFrameLargerThanTheCopy) {
  const Counts stacks = stacks_under("huge");
  EXPECT_GT(total(stacks, ";spin"), 50);
  EXPECT_GE(total(stacks, "^stacks[a-z_]*;_start;.*;main;with_huge_buffer;spin"),
            0.99 * total(stacks, ";spin"));
}

TEST_P(WholeStacks, AreMendedWithTheRightCallerAboveDeepRecursion) {
  const Counts stacks = stacks_under("left right");
  const double all = total(stacks, ";spin");
  const double left = total(stacks, ";_start;.*;main;left;descend;.*;spin");
  const double right = total(stacks, ";_start;.*;main;right;descend;.*;spin");
  EXPECT_GE(left + right, 0.99 * all);
  EXPECT_NEAR(left / all, 0.5, 0.2);
  for (const auto& [stack, samples] : stacks) {
    const std::vector<std::string_view> frames = split(stack, ';');
    if (frames.back() != "spin" || frames[1] != "_start") continue;
    EXPECT_EQ(std::ranges::count(frames, "descend"), 401);
  }
}

#ifdef __x86_64__
TEST_P(WholeStacks, PassThroughGeneratedCodeOrSayThatTheyAreCut) {
  Counts stacks = stacks_under("jit");
  EXPECT_GT(total(stacks, ";spin"), 50);
  EXPECT_EQ(total(stacks, ";_start;.*;main;through;[^;]*;spin"), total(stacks, ";spin"));

  must_run(format("cp {} python3", GetParam()));
  stacks = stacks_of("./python3 trampoline");
  EXPECT_EQ(total(stacks, ";_start;.*;main;through;[^;]*;spin"), total(stacks, ";spin"));

  stacks = stacks_under("frameless");
  EXPECT_EQ(total(stacks, "^stacks[a-z_]*;\\[truncated\\];[^;]*;spin"), total(stacks, ";spin"));
}
#endif

INSTANTIATE_TEST_SUITE_P(WithAndWithoutFramePointers, WholeStacks, testing::Values("stacks", "stacks_bare"));

TEST_F(Sampling, UnwindsEverySampleOfABurstInThreadsChildrenHandlersAndLibraries) {
  const Outcome outcome =
      record_faults("-g ./sampled_bare faults threads fork signal load ./libplugin_one.so");
  EXPECT_THAT(outcome.err, testing::HasSubstr("(0 lost"));
  const Counts stacks = folded();
  const auto faults = [&](const char* pattern) { return static_cast<std::uint64_t>(total(stacks, pattern)); };
  EXPECT_THAT(faults(";_start;.*;main;outer;middle;shapes::touch_many<int>$"), about(300));
  EXPECT_THAT(faults(";_start;.*;main;in_child;touch_in_child$"), about(50));
  // An ordinary user's buffer is small, so a burst's copies may be too short for a signal's frame.
  EXPECT_THAT(faults(geteuid() == 0 ? ";_start;.*;main;in_handler;.*;touch_in_handler$"
                                    : "(;main;in_handler|truncated.);.*;touch_in_handler$"),
              about(10));
  EXPECT_THAT(faults(";_start;.*;main;in_library;run;touch_in_one$"), about(30));
  EXPECT_THAT(faults(";touch_in_thread$"), about(140));
  EXPECT_EQ(faults("truncated.*;touch_"), geteuid() == 0 ? 0U : faults("truncated.*;touch_in_handler$"));
  // A chain takes a few words, where a copy of the stack would take thousands.
  EXPECT_LT(std::stoull(must_run("stat -c %s perf.data").out),
            300 * number_before(outcome.err, " samples (") + 20'000);
}

}  // namespace
}  // namespace pmukit::test
#endif
