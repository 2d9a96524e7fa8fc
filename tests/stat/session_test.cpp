// Whole sessions on a scripted kernel, for what needs counters that behave in a given way.
#include <gmock/gmock.h>

#include "count/run/run.hpp"
#include "scripted/kernel.hpp"
#include "scripted/sysroot.hpp"
#include "support/result.hpp"

namespace pmukit::count {
namespace {

class ScriptedStat : public testing::Test, Observer {
 protected:
  /// Counts on CPU 0 of a Broadwell with 4 general counters. Raw event N happens N times a
  /// nanosecond, cycles twice and instructions three times.
  void count(Query query, const Schedule& schedule = {}) {
    test::MadeUpSysroot root;
    root.make_broadwell_ep();
    root.write_pmu_file("cpu", "type", "4");
    kernel_.nanoseconds_per_read = 1'000'000'000;
    kernel_.rate = [](const test::ScriptedEvent& event) {
      return static_cast<double>(event.attr.config + (event.attr.type == PERF_TYPE_HARDWARE ? 2 : 0));
    };
    query.command = {"true"};
    query.target = Target{.cpus = {0}};
    const Platform platform = test::must(Platform::open({.sysroot = root.path(), .counting = true}));
    launch::Launcher launcher;
    ASSERT_EQ(test::must(run(kernel_, launcher, platform, query, schedule, *this)), 0);
  }

  void note(const Error& note) override { notes_ += note.message() + "\n"; }

  Result<void> report(const Results& results) override {
    for (std::size_t i = 0; i < results.subjects.size(); ++i)
      rows_[results.subjects[i].name] = results.values[i];
    turns_ = results.turns;
    differences_ = results.differences;
    return {};
  }

  test::ScriptedKernel kernel_;
  std::map<std::string, Value> rows_;
  std::vector<RunDifference> differences_;
  std::string notes_;
  std::uint32_t turns_ = 0;
};

const std::string kEightEvents = "r1,r2,r3,r4,r5,r6,r7,r8";

TEST_F(ScriptedStat, PutsKnownEventsInProportion) {
  count({.events = {"cycles,instructions,instructions:u"}});
  EXPECT_EQ(rows_["instructions"].ratio.value_or(Ratio{}).value, 1.5);
  EXPECT_EQ(rows_["instructions"].ratio.value_or(Ratio{}).unit, "insn per cycle");
  EXPECT_FALSE(rows_["instructions:u"].ratio);  // No cycles were counted at its level.
}

TEST_F(ScriptedStat, AMetricIsAsWeakAsItsInputs) {
  kernel_.counters = 4;
  count({.events = {kEightEvents}, .metrics = {"third=r2/r6"}});
  EXPECT_EQ(rows_["third"].status, Status::estimated);
  EXPECT_EQ(rows_["third"].coverage, 0.5);
  EXPECT_DOUBLE_EQ(rows_["third"].value.value_or(0), 1.0 / 3);
}

TEST_F(ScriptedStat, ExactRunsOnceForEachTurnAndComparesTheRuns) {
  kernel_.counters = 5;  // With a fixed one.
  count({.events = {kEightEvents}}, {.exact = true});
  EXPECT_EQ(turns_, 2U);
  ASSERT_EQ(rows_.size(), 8U);
  for (const auto& [label, row] : rows_) EXPECT_EQ(row.status, Status::exact) << label;
  ASSERT_FALSE(differences_.empty());
  EXPECT_EQ(differences_.front().name, "instructions");
}

TEST_F(ScriptedStat, ExactPlansAgainWhereCountersAreTaken) {
  kernel_.counters = 4;
  kernel_.taken = 1;
  count({.events = {kEightEvents}}, {.exact = true});
  EXPECT_GE(turns_, 3U);
  for (const auto& [label, row] : rows_) EXPECT_EQ(row.status, Status::exact) << label;
  EXPECT_THAT(notes_, testing::HasSubstr("fewer counters are free"));
}

TEST_F(ScriptedStat, UnscaledCountsAreStillNotCalledExact) {
  kernel_.counters = 4;
  count({.events = {kEightEvents}, .scale = false});
  EXPECT_EQ(rows_["r3"].count, 3 * rows_["r3"].running);
  EXPECT_EQ(rows_["r3"].status, Status::estimated);
}

}  // namespace
}  // namespace pmukit::count
