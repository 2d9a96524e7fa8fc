// `compare` of counts that were taken earlier.
#include <numeric>

#include "stat/records.hpp"
#include "support/probe.hpp"
#include "tools/compare/statistics.hpp"

namespace pmukit::compare {
namespace {

// At 95%, the textbook's ranks are 6 and 15 of 20, and 2 and 9 of 10.
TEST(Statistics, BatchesSpanTheExtremesOfTheirMediansIntervals) {
  std::vector<double> baseline(20), values(10);
  std::iota(baseline.begin(), baseline.end(), 1);
  std::iota(values.begin(), values.end(), 101);
  const Change change = change_between_batches(baseline, values, 0.1);
  EXPECT_EQ(change.difference, 105.5 - 10.5);
  EXPECT_EQ(change.interval.value_or(Change::Interval()).low, 102 - 15);
  EXPECT_EQ(change.interval.value_or(Change::Interval()).high, 109 - 6);
}

test::StatOutput run_saved(const std::string& script) {
  return test::run_stat(
      "save() { \"$PMUKIT\" stat record -e mem:0x20000000:w:u -o \"$@\" 2>/dev/null; }\n"
      "compare() { \"$PMUKIT\" compare --format json \"$@\" >&2; }\n" +
      script);
}

TEST(CompareSaved, TakesEveryRunOfEachFileAndNewMetrics) {
  PMUKIT_NEEDS(breakpoints);
  const test::StatOutput output = run_saved(
      R"(save a -r 10 "$CHORES" stores 200; save b -r 12 "$CHORES" stores 250
         compare -e mem:0x20000000:w:u -M 'more=50 + mem\:0x20000000\:w\:u' --fail-above 22 a b)");
  const test::Record row = output.only("mem:0x20000000:w:u");
  for (const char* field : {"change", "low", "high"}) EXPECT_EQ(row[field], 25);
  EXPECT_EQ(row["runs"], 10);
  EXPECT_EQ(output.only("more")["change"], 20);
  EXPECT_THAT(output.err, testing::HasSubstr("not interleaved"));
  EXPECT_EQ(output.status, 1);
}

TEST(CompareSaved, AGateNeverPassesOnTooFewRunsOrAFailedCommand) {
  PMUKIT_NEEDS(breakpoints);
  EXPECT_EQ(run_saved("save a true; compare --fail-above 5 a a").status, 125);
  EXPECT_THAT(run_saved("save a true; save b false; compare a b").err,
              testing::HasSubstr("b: its command ended with status 1"));
  EXPECT_THAT(run_saved("save a true; compare a true").err, testing::HasSubstr("not one with the other"));
}

TEST(CompareSaved, ReadsPerfsLinesAndMatchesThemByName) {
  const test::StatOutput output = run_saved(
      "printf '400,,cycles,1,100.00,,\\n10,,branches,1,100.00,,\\n' >a\n"
      "printf '7,,instructions,1,100.00,,\\n300,,cycles,1,100.00,,\\n' >b; compare -i a -i b");
  EXPECT_EQ(output.only("cycles")["change"], -25);
  EXPECT_EQ(output.only("cycles")["verdict"], "unclear");
  EXPECT_EQ(output.only("branches")["reason"], "b doesn't have it");
}

}  // namespace
}  // namespace pmukit::compare
