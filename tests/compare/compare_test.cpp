#include <unistd.h>

#include <numeric>
#include <random>

#include "base/format.hpp"
#include "guest/harness/guest.hpp"
#include "stat/records.hpp"
#include "support/probe.hpp"
#include "support/result.hpp"
#include "tools/compare/statistics.hpp"
#include "tools/compare/words.hpp"

namespace pmukit::compare {
namespace {

using testing::HasSubstr;

// The textbook intervals for a median at 95%: ranks 2 and 9 of 10, 6 and 15 of 20, 40 and 61 of 100.
TEST(Statistics, AFixedNumberOfRunsGivesTheSignTestsInterval) {
  for (const auto& [size, rank] : {std::pair{10U, 2U}, {20U, 6U}, {100U, 40U}}) {
    std::vector<double> ranks(size);
    std::iota(ranks.begin(), ranks.end(), 1);
    const auto interval = change_between(std::vector<double>(size), ranks, 0.05, Stopping::fixed)
                              .interval.value_or(Change::Interval());
    EXPECT_EQ(interval.low, rank);
    EXPECT_EQ(interval.high, size + 1 - rank);
  }
  EXPECT_FALSE(change_between(std::vector(5, 1.0), std::vector(5, 2.0), 0.05, Stopping::fixed).interval);
}

/// Of 200 trials that stop at their first verdict, how many reach one. A neighbour slows some runs threefold.
int verdicts_in_trials(double slowdown) {
  std::mt19937_64 random(1);
  std::lognormal_distribution<double> noise(0, 0.05);
  const auto time = [&] { return noise(random) * (random() % 5 == 0 ? 3 : 1); };
  int verdicts = 0;
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<double> baseline, values;
    bool found = false;
    while (!found && values.size() < 200) {
      for (int round = 0; round < 10; ++round) {
        baseline.push_back(time());
        values.push_back(time() * slowdown);
      }
      found =
          change_between(baseline, values, kFalseAlarms, Stopping::adaptive).verdict() != Verdict::unclear;
    }
    verdicts += found ? 1 : 0;
  }
  return verdicts;
}

TEST(Statistics, StoppingEarlyRaisesNoFalseAlarms) { EXPECT_LE(verdicts_in_trials(1), 10); }
TEST(Statistics, ASmallSlowdownIsFoundThroughNoise) { EXPECT_GE(verdicts_in_trials(1.05), 180); }

TEST(Words, AreTheShells) {
  for (const std::string command : {R"(a  'b  c'd "e\"f\g" h\ i '' '$x|*')", "\ta\"'\"b "}) {
    std::string ours;
    for (const std::string& word : test::must(split_words(command))) append(ours, "<{}>", word);
    EXPECT_EQ(ours, test::run_shell("printf '<%s>' " + command).out);
  }
  for (const char* command : {"a | b", "a >f", "a $X", "a \"$X\"", "a *.c"})
    EXPECT_THAT(test::refusal(split_words(command)).message(), HasSubstr("--shell")) << command;
  EXPECT_THAT(test::refusal(split_words("a 'b")).message(), HasSubstr("not closed"));
}

class Compare : public testing::Test {
 protected:
  void SetUp() override { PMUKIT_NEEDS(breakpoints); }

  static test::StatOutput compare(const std::string& arguments) {
    return test::run_stat("$PMUKIT compare --format json " + arguments + " >&2");
  }

  const std::string stores_ = "mem:0x20000000:w:u";
};

TEST_F(Compare, GivesEachCommandItsOwnCounts) {
  const auto output =
      compare("-r 12 -e " + stores_ +
              " -M twice=2*faults \"$CHORES stores 200\" \"$CHORES stores 250\" \"$CHORES stores 200\"");
  const auto rows = output.all(stores_);
  ASSERT_EQ(rows.size(), 2U) << output.err;
  EXPECT_EQ(rows[0]["baseline"], 200);
  EXPECT_EQ(rows[0]["value"], 250);
  for (const char* field : {"change", "low", "high"}) EXPECT_EQ(rows[0][field], 25);
  EXPECT_EQ(rows[0]["verdict"], "higher");
  EXPECT_EQ(rows[0]["runs"], 12);
  EXPECT_EQ(rows[1]["verdict"], "unclear");
  EXPECT_EQ(output.all("twice").size(), 2U);
}

TEST_F(Compare, PeakMemoryIsTheCommandsOrHasNoValue) {
  if (PMUKIT_SANITIZED) GTEST_SKIP() << "a sanitized pmukit is larger than the commands";
  const auto large = compare(R"(-r 2 "$CHORES faults 4000" "$CHORES faults 8000")").only("peak_memory");
  EXPECT_NEAR(large["value"].get<double>() - large["baseline"].get<double>(), 4000.0 * getpagesize(), 2e6);
  EXPECT_TRUE(compare("-r 2 true true").only("peak_memory")["value"].is_null());
}

TEST_F(Compare, GatesOnARiseAndNeverPassesForLackOfData) {
  const std::string rise = " -e " + stores_ + " \"$CHORES stores 0\" \"$CHORES stores 1\"";
  EXPECT_EQ(compare("-r 12 --fail-above 5000" + rise).status, 1);
  EXPECT_EQ(compare("-r 12 --fail-above 5000 -e " + stores_ + " \"$CHORES stores 20\" \"$CHORES stores 21\"")
                .status,
            0);
  EXPECT_EQ(compare("-r 2 --fail-above 5000" + rise).status, 125);
  EXPECT_EQ(compare("-r 12 --fail-above 5 -e cs:u true true").status, 125);
}

TEST_F(Compare, RunsEnoughForAnIntervalEvenPastItsBudget) {
  EXPECT_TRUE(compare("--budget 0.001 true true").only("duration_time")["low"].is_number());
}

TEST_F(Compare, StopsAtARunThatWouldSpoilIt) {
  EXPECT_THAT(compare("true false").err, HasSubstr("false: it ended with status 1"));
  EXPECT_EQ(compare("-r 1 --ignore-failure true false").status, 0);
  EXPECT_THAT(compare("--shell true 'sleep 5 &'").err, HasSubstr("left a process running"));
  EXPECT_THAT(compare("true ./typo").err, HasSubstr("not found"));
}

TEST_F(Compare, MarkdownKeepsACommandAsText) {
  const test::Outcome output = test::run_pmukit(
      {"compare", "-r", "1", "--format", "markdown", "--shell", "true", "true '<b>' | true"});
  EXPECT_THAT(output.out, HasSubstr(R"(**true '\<b\>' \| true** beside **true**)"));
  EXPECT_THAT(output.out, HasSubstr("\n| duration\\_time | "));
}

// A loop of N takes 2N instructions.
TEST(CompareInGuest, CountsEveryRunOnAHardwarePmu) {
  const auto run = PMUKIT_BOOT(
      {.programs = {"pmukit", "loop"},
       .commands = {
           "pmukit compare --format json -r 10 -e instructions:u 'loop 1000000' 'loop 1010000' >&2"}});
  const test::Record row = test::StatOutput(run.commands[0]).only("instructions:u");
  EXPECT_NEAR(row["value"].get<double>() - row["baseline"].get<double>(), 20'000, 100);
  EXPECT_EQ(row["verdict"], "higher");
}

}  // namespace
}  // namespace pmukit::compare
