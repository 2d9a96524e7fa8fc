// perf's --null, --table and --no-csv-summary.
#include "records.hpp"
#include "support/probe.hpp"

namespace pmukit::test {
namespace {

TEST(StatNull, ShowsOnlyTheTimes) {
  const Outcome table = run_pmukit({"stat", "-n", "true"});
  EXPECT_EQ(table.status, 0);
  EXPECT_THAT(table.err, testing::MatchesRegex("\n Counts for 'true':\n\n( +[0-9.]+ seconds [a-z]+\n){3}\n"));
  EXPECT_EQ(run_pmukit({"stat", "--null", "-x,", "true"}).err, "");
  EXPECT_TRUE(run_stat("stat -n true").only("duration_time").contains("elapsed"));
}

TEST(StatNull, StillCountsWhatIsNamed) {
  PMUKIT_NEEDS(counting);
  EXPECT_GT(run_stat("stat -n -e page-faults true").value("page-faults"), 0);
}

TEST(StatNull, ListsEachRunAsPerfDoes) {
  EXPECT_THAT(
      run_pmukit({"stat", "-n", "-r3", "--table", "true"}).err,
      testing::ContainsRegex("# Table of individual measurements:\n( +[0-9.]+ \\([-+][0-9.]+\\) #+\n){3}"
                             "\n +# Final result:\n +[0-9.]+ seconds elapsed"));
  EXPECT_EQ(run_pmukit({"stat", "--table", "true"}).status, 125);
}

TEST(StatSummary, HasNoMarkIfAsked) {
  const std::string command = "$PMUKIT stat -x, -I 5000 --summary -e duration_time ";
  EXPECT_THAT(run_shell(command + "true").err, testing::ContainsRegex("\n +summary,[0-9]+,ns,"));
  EXPECT_THAT(run_shell(command + "--no-csv-summary true").err, testing::ContainsRegex("\n[0-9]+,ns,"));
}

}  // namespace
}  // namespace pmukit::test
