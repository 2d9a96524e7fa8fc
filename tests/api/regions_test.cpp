#include <thread>

#include "api/work.hpp"

namespace pmukit::test {
namespace {

using LiveRegions = Watched;

TEST_F(LiveRegions, NestAndMergeAcrossThreads) {
  Regions regions = must(Regions::open(spec));
  const auto job = [&] {
    const Region outer(regions, "job");
    poke(1);
    for (int i = 0; i < 3; ++i) {
      const Region inner(regions, "step");
      poke(10);
    }
  };
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) thread = std::jthread(job);
  threads.clear();
  job();
  poke(1000);
  regions.enter("step");
  poke(2);
  EXPECT_TRUE(regions.leave());
  EXPECT_FALSE(regions.leave());

  const RegionsReport report = regions.report();
  ASSERT_EQ(report.regions.size(), 3U);
  EXPECT_EQ(report.find("job")->report[spec].count, 155U);
  EXPECT_EQ(report.find("job/step")->report[spec].count, 150U);
  EXPECT_EQ(report.find("step")->report[spec].count, 2U);
  EXPECT_GT(report.find("job")->seconds, report.find("job/step")->seconds);
  EXPECT_THAT(report.text(), testing::HasSubstr("\n  step: 15 calls on 5 threads"));
}

TEST_F(LiveRegions, ReportWholeCallsWhileThreadsComeAndGo) {
  Regions regions = must(Regions::open(spec));
  std::atomic<bool> done = false;
  std::thread reporter([&] {
    while (!done) {
      for (const RegionReport& region : regions.report().regions)
        EXPECT_EQ(region.report[spec].count.value_or(0), 2 * region.calls);
      std::this_thread::yield();
    }
  });
  for (int wave = 0; wave < 5; ++wave) {
    std::vector<std::jthread> threads(3);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int i = 0; i < 200; ++i) {
          const Region region(regions, std::to_string(i % 10));
          poke(2);
        }
      });
    }
  }
  done = true;
  reporter.join();
  EXPECT_EQ(regions.report().find("7")->calls, 5U * 3 * 20);
}

TEST_F(LiveRegions, MayBeDestroyedWhileTheirThreadsExit) {
  for (int round = 0; round < 20; ++round) {
    std::optional<Regions> regions = must(Regions::open(spec));
    std::atomic<bool> left = false;
    const std::jthread thread([&] {
      regions->enter("work");
      regions->leave();
      left = true;
    });
    while (!left) std::this_thread::yield();
    EXPECT_EQ(regions->report().find("work")->calls, 1U);
    regions.reset();
  }
}

TEST_F(LiveRegions, GiveNoValueForAnUnfinishedCallAndStopAtTheLimit) {
  Regions regions = must(Regions::open(spec));
  for (std::size_t i = 0; i < Regions::kDeepest + 5; ++i) regions.enter("again\n");
  poke(6);
  EXPECT_FALSE(regions.report().find("again\n")->report[spec].value);
  std::size_t left = 0;
  while (regions.leave()) ++left;
  EXPECT_EQ(left, Regions::kDeepest + 5);

  const RegionsReport report = regions.report();
  EXPECT_EQ(report.regions.size(), Regions::kDeepest);
  EXPECT_EQ(report.regions.back().report[spec].count, 6U);
  EXPECT_THAT(report.text(), testing::StartsWith("again\\x0a: 1 call"));
  EXPECT_THAT(report.notes, testing::Contains(testing::HasSubstr("deeper than 200")));
}

TEST(RegionScope, IsTheThread) {
  EXPECT_EQ(refusal(Regions::open("task-clock", {.scope = Scope::process})).kind, ErrorKind::usage);
}

}  // namespace
}  // namespace pmukit::test
