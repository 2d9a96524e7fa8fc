#include <dirent.h>
#include <sys/wait.h>
#include <unistd.h>

#include <latch>
#include <thread>

#include "api/work.hpp"

namespace pmukit::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using LiveCounters = Watched;

int open_descriptors() {
  DIR* folder = opendir("/proc/self/fd");
  int found = 0;
  while (readdir(folder) != nullptr) ++found;
  closedir(folder);
  return found;
}

TEST_F(LiveCounters, AddUpOnlyTheSpansBetweenStartAndStop) {
  Counters counters = must(Counters::open(spec));
  poke(1000);
  counters.start();
  poke(7);
  counters.start();
  counters.stop();
  poke(1000);
  counters.stop();
  counters.start();
  poke(30);
  EXPECT_EQ(counters.report()[spec].count, 37U);
  poke(5);
  counters.stop();
  const Measurement result = counters.report()[spec];
  EXPECT_EQ(result.count, 42U);
  EXPECT_EQ(result.status, Status::exact);
  EXPECT_EQ(result.coverage, 1);
}

TEST_F(LiveCounters, HaveNoValueUntilStarted) {
  Counters counters = must(Counters::open(spec));
  EXPECT_FALSE(counters.report()[spec].value);
  counters.start();
  poke(9);
  counters.reset();
  poke(2);
  counters.stop();
  EXPECT_EQ(counters.report()[spec].count, 2U);
  counters.reset();
  EXPECT_THAT(counters.report().text(), ContainsRegex("<not counted> .*not been started"));
}

TEST_F(LiveCounters, SubtractSnapshots) {
  Counters counters = must(Counters::open("task-clock," + spec));
  const Snapshot before = counters.read();
  poke(1234);
  const Snapshot after = counters.read();
  EXPECT_EQ(counters.difference(before, after, 1).count, 1234U);
  EXPECT_THAT(counters.report(before, after).text(), ContainsRegex("1,234 +mem:"));

  EXPECT_FALSE(counters.difference(before, after, 2).count);
  EXPECT_THAT(counters.report(after, before)[spec].reason, HasSubstr("before the earlier"));
  EXPECT_FALSE(counters.difference(Snapshot(), after).count);
  EXPECT_FALSE(must(Counters::open(spec)).difference(before, after).count);
}

TEST_F(LiveCounters, CountOneThreadOrEveryThreadOldAndNew) {
  std::latch opened(1);
  std::thread older([&] {
    opened.wait();
    poke(100);
  });
  Counters thread = must(Counters::open(spec));
  Counters process = must(Counters::open(spec, {.scope = Scope::process}));
  thread.start();
  process.start();
  opened.count_down();
  poke(1);
  std::thread([&] { poke(20); }).join();
  older.join();
  EXPECT_EQ(process.report()[spec].count, 121U);
  std::thread([&] { EXPECT_EQ(thread.report()[spec].count, 1U); }).join();
}

TEST_F(LiveCounters, EvaluateMetricsBesideEvents) {
  Counters counters =
      must(Counters::open("task-clock,duration_time,user_time", {.metrics = {"twice=2*task\\-clock"}}));
  counters.start();
  usleep(20'000);
  counters.stop();
  const Report report = counters.report();
  ASSERT_EQ(report.measurements.size(), 4U);
  EXPECT_TRUE(report["twice"].is_metric);
  EXPECT_EQ(report["twice"].value, 2 * report["task-clock"].value.value());
  EXPECT_GE(report["duration_time"].count, 20'000'000U);
  EXPECT_EQ(report["user_time"].status, Status::exact);
  EXPECT_FALSE(report["cycles"].value);
}

TEST_F(LiveCounters, CountNothingInAForkedChild) {
  Counters counters = must(Counters::open(spec));
  Regions regions = must(Regions::open(spec));
  regions.enter("outer");
  counters.start();
  const pid_t child = fork();
  if (child == 0) {
    poke(500);
    counters.stop();
    regions.enter("inner");
    const bool blank = !counters.report()[spec].value && regions.report().regions.empty();
    counters = must(Counters::open(spec));
    counters.start();
    poke(3);
    _exit(blank && counters.report()[spec].count == 3U ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  poke(4);
  EXPECT_EQ(counters.report()[spec].count, 4U);
}

TEST_F(LiveCounters, CloseWithTheirOwnerOrTheirThread) {
  const int before = open_descriptors();
  Snapshot kept;
  must(Counters::open("task-clock," + spec)).read(kept);
  EXPECT_EQ(open_descriptors(), before);
  {
    Regions regions = must(Regions::open(spec));
    std::thread([&] { const Region region(regions, "work"); }).join();
    EXPECT_EQ(open_descriptors(), before);
    const Region region(regions, "work");
    EXPECT_EQ(open_descriptors(), before + 1);
  }
  EXPECT_EQ(open_descriptors(), before);
}

TEST(CounterNames, AreRefusedWithACause) {
  const Error misspelt = refusal(Counters::open("task-clock,page-fualts"));
  EXPECT_EQ(misspelt.kind, ErrorKind::unknown_event);
  EXPECT_THAT(misspelt.message(), HasSubstr("page-faults"));
  EXPECT_THAT([] { Counters::open("page-fualts").value(); },
              testing::ThrowsMessage<std::exception>(HasSubstr("page-faults")));
  EXPECT_THAT(refusal(Counters::open(" ")).message(), HasSubstr("nothing to count"));
  EXPECT_EQ(refusal(Counters::open("", {.metrics = {"half=cycles/"}})).kind, ErrorKind::usage);
  EXPECT_THAT(refusal(Counters::open("cycles", {.dialect = "klingon"})).message(), HasSubstr("klingon"));
}

}  // namespace
}  // namespace pmukit::test
