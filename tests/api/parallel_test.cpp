// Regions on several threads: each one's share, and parallel sections.
#include <unistd.h>

#include <barrier>
#include <cmath>
#include <thread>

#include "api/work.hpp"
#include "pmukit/pmukit.h"

namespace pmukit::test {
namespace {

using ParallelRegions = Watched;

std::vector<std::string> paths_in(const RegionsReport& report) {
  std::vector<std::string> paths;
  for (const RegionReport& region : report.regions) paths.push_back(region.path);
  return paths;
}

/// As a parallel section does, runs `work` on the calling thread, which is number 0, and on others.
template <class Work>
void in_team(int threads, Work work) {
  std::vector<std::jthread> workers;
  for (int number = 1; number < threads; ++number) workers.emplace_back(work, number);
  work(0);
}

TEST_F(ParallelRegions, ShowATenToOneSplit) {
  Regions regions = must(Regions::open(spec));
  std::array<int, 2> ids{};
  in_team(2, [&](int number) {
    ids.at(static_cast<std::size_t>(number)) = gettid();
    const Region region(regions, "work");
    poke(number == 0 ? 100 : 1000);
  });

  const RegionsReport report = regions.report();
  const RegionReport& work = report.regions.at(0);
  ASSERT_EQ(work.per_thread.size(), 2U);
  for (const ThreadReport& own : work.per_thread) {
    EXPECT_THAT(ids, testing::Contains(own.thread));
    EXPECT_EQ(own.report[spec].count, own.thread == ids[0] ? 100U : 1000U);
    EXPECT_EQ(own.calls, 1U);
  }
  const Spread spread = work.spread(spec).value_or(Spread());
  EXPECT_THAT(spread, testing::FieldsAre(100, 550, 1000, 2, ids[0], ids[1]));
  EXPECT_DOUBLE_EQ(spread.imbalance(), 9.0 / 11);
  EXPECT_TRUE(work.spread_of_seconds);
  EXPECT_THAT(report.text(), testing::HasSubstr("[min 100, mean 550, max 1,000, imbalance 81.8%]"));
  EXPECT_THAT(report.text(), testing::HasSubstr(" s, 1,000 " + spec));
}

TEST_F(ParallelRegions, AreOneRowInsideTheLeadersRegionWhoeverComesFirst) {
  Regions regions = must(Regions::open(spec));
  const auto kernel = [&](int times) {
    const Region region(regions, "kernel");
    poke(times);
  };
  {
    const Region early(regions, "workers first");
    std::jthread(kernel, 1).join();
    kernel(2);
  }
  {
    const Region late(regions, "leader first");
    kernel(10);
    std::jthread(kernel, 20).join();
  }
  in_team(2, [&](int) { kernel(100); });

  const RegionsReport report = regions.report();
  ASSERT_THAT(paths_in(report),
              testing::UnorderedElementsAre("workers first", "workers first/kernel", "leader first",
                                            "leader first/kernel", "kernel"));
  EXPECT_EQ(report.find("workers first/kernel")->report[spec].count, 3U);
  EXPECT_EQ(report.find("leader first/kernel")->report[spec].count, 30U);
  EXPECT_EQ(report.find("kernel")->report[spec].count, 200U);
  EXPECT_EQ(report.find("kernel")->threads, 2U);
}

TEST_F(ParallelRegions, DoNotFollowTheLeaderIntoTheSectionsOwnRegions) {
  Regions regions = must(Regions::open(spec));
  const auto dot = [&] {
    const Region region(regions, "dot");
    poke(1);
  };
  std::barrier turn(2);
  regions.enter("solve");
  in_team(2, [&](int number) {
    regions.enter("multiply");
    dot();
    // The leader is still in `multiply` while the worker goes on.
    if (number == 0) turn.arrive_and_wait(), turn.arrive_and_wait();
    if (number == 1) static_cast<void>(Region(regions, "worker only"));
    regions.leave();
    if (number == 1) turn.arrive_and_wait();
    dot();
    if (number == 1) turn.arrive_and_wait();
  });
  regions.leave();

  const RegionsReport report = regions.report();
  ASSERT_THAT(paths_in(report), testing::ElementsAre("solve", "solve/multiply", "solve/multiply/dot",
                                                     "solve/multiply/worker only", "solve/dot"));
  EXPECT_EQ(report.find("solve/dot")->report[spec].count, 2U);
  EXPECT_EQ(report.find("solve/multiply/dot")->threads, 2U);
}

TEST_F(ParallelRegions, LeaveAnUnrelatedThreadOneRowOfItsOwn) {
  Regions regions = must(Regions::open(spec));
  std::barrier turn(2);
  in_team(2, [&](int number) {
    for (const char* name : {"load", "solve"}) {
      if (number == 0) regions.enter(name);
      turn.arrive_and_wait();
      if (number == 1) regions.enter("log"), poke(4), regions.leave();
      turn.arrive_and_wait();
      if (number == 0) regions.leave();
    }
  });
  const RegionsReport report = regions.report();
  ASSERT_THAT(paths_in(report), testing::ElementsAre("load", "log", "solve"));
  EXPECT_EQ(report.find("log")->report[spec].count, 8U);
  EXPECT_EQ(report.find("log")->threads, 1U);
  EXPECT_FALSE(report.find("log")->spread(spec));
}

TEST_F(ParallelRegions, MayOverlapWhenLeftByName) {
  Regions regions = must(Regions::open(spec));
  regions.enter("a");
  poke(1);
  regions.enter("b");
  poke(10);
  EXPECT_FALSE(regions.leave("c"));
  EXPECT_TRUE(regions.leave("a"));
  EXPECT_FALSE(regions.leave("a"));
  poke(100);
  EXPECT_TRUE(regions.leave());
  EXPECT_FALSE(regions.leave());
  EXPECT_EQ(regions.report().find("a")->report[spec].count, 11U);
  EXPECT_EQ(regions.report().find("a/b")->report[spec].count, 110U);
}

TEST(ManyThreads, AreAddedUpPastTheLimit) {
  Regions regions = must(Regions::open("duration_time"));
  for (std::size_t i = 0; i < Regions::kMostThreads + 3; ++i)
    std::jthread([&] { const Region region(regions, "work"); }).join();
  const RegionsReport report = regions.report();
  EXPECT_EQ(report.regions.at(0).threads, Regions::kMostThreads + 3);
  EXPECT_EQ(report.regions.at(0).calls, Regions::kMostThreads + 3);
  EXPECT_EQ(report.regions.at(0).per_thread.size(), Regions::kMostThreads);
  EXPECT_FALSE(report.regions.at(0).spread_of_seconds);
  EXPECT_THAT(report.notes, testing::Contains(testing::HasSubstr("not listed")));
}

TEST_F(ParallelRegions, ReachC) {
  pmukit_regions* regions = pmukit_regions_open(spec.c_str(), nullptr, nullptr);
  in_team(2, [&](int number) {
    pmukit_regions_enter(regions, "work");
    poke(number == 0 ? 30 : 10);
    pmukit_regions_leave(regions);
  });
  pmukit_report* all = pmukit_regions_report(regions, nullptr);
  EXPECT_EQ(pmukit_report_min(all, 0), 10);
  EXPECT_EQ(pmukit_report_mean(all, 0), 20);
  EXPECT_EQ(pmukit_report_max(all, 0), 30);
  EXPECT_EQ(pmukit_report_imbalance(all, 0), 0.5);
  EXPECT_TRUE(std::isnan(pmukit_report_imbalance(all, 1)));
  pmukit_report* each = pmukit_regions_report_per_thread(regions, nullptr);
  ASSERT_EQ(pmukit_report_size(each), 2U);
  for (const std::size_t row : {0U, 1U})
    EXPECT_EQ(pmukit_report_value(each, row), pmukit_report_thread(each, row) == gettid() ? 30 : 10);
  pmukit_report_free(each);
  pmukit_report_free(all);
  pmukit_regions_close(regions);
}

}  // namespace
}  // namespace pmukit::test
