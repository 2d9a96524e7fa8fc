// The public engine, on the running kernel.
#include "pmukit/session.hpp"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "api/work.hpp"
#include "pmukit/counters.hpp"
#include "support/probe.hpp"
#include "support/result.hpp"

namespace pmukit::test {
namespace {

class Engine : public Watched {
 protected:
  static double faults_of_reading(const std::string& megabytes) {
    const Query query{.events = {"page-faults:u"},
                      .command = {"awk", "BEGIN { while (length(s) < " + megabytes + " * 2^20) s = s s 1 }"}};
    return must(pmukit::run(query)).values[0].value.value_or(0);
  }
};

TEST_F(Engine, CountsACommandAndLeavesSignalsAlone) {
  sigset_t before, after;
  sigemptyset(&before);
  sigemptyset(&after);
  sigprocmask(SIG_BLOCK, nullptr, &before);
  int intervals = 0;
  const Results results =
      must(pmukit::run({.events = {"task-clock"},
                        .metrics = {"twice=2*task-clock"},
                        .command = {"sh", "-c", "sleep 0.05; exit 3"}},
                       {.interval = std::chrono::milliseconds(10)}, {}, [&](const Results&) {
                         ++intervals;
                         sigprocmask(SIG_BLOCK, nullptr, &after);
                       }));
  EXPECT_EQ(results.exit_status, 3);
  EXPECT_GE(intervals, 1);
  EXPECT_EQ(sigismember(&after, SIGINT), sigismember(&before, SIGINT));
  EXPECT_EQ(results.find("twice")->value, 2 * results.find("TASK-CLOCK")->value.value_or(0));
  EXPECT_EQ(results.find("cycles"), nullptr);
  EXPECT_GT(faults_of_reading("8"), faults_of_reading("0"));
}

TEST_F(Engine, KeepsEveryRun) {
  const Results results = must(pmukit::run({.events = {"page-faults"}, .command = {"true"}}, {.repeats = 3}));
  ASSERT_EQ(results.runs.size(), 3U);
  const Value& faults = results.values[0];
  ASSERT_EQ(faults.runs.size(), 3U);
  EXPECT_DOUBLE_EQ(
      faults.value.value_or(0),
      (faults.runs[0].value_or(0) + faults.runs[1].value_or(0) + faults.runs[2].value_or(0)) / 3);
}

TEST_F(Engine, SaysWhyACommandCannotRun) {
  EXPECT_THAT(refusal(pmukit::run({.command = {"./no-such-program"}})).message(),
              testing::HasSubstr("not found"));
  EXPECT_THAT(refusal(pmukit::run({.target = Target()})).message(), testing::HasSubstr("nothing would end"));
}

TEST_F(Engine, CountsAProcessInIntervals) {
  Session session = must(Session::open({.events = {spec}, .target = Target{.processes = {getpid()}}}));
  EXPECT_FALSE(session.totals().values[0].value);
  session.start();
  poke(1000);
  EXPECT_EQ(session.interval().values[0].count, 1000U);
  std::thread([this] { poke(3000); }).join();
  session.stop();
  poke(5000);
  EXPECT_EQ(session.interval().values[0].count, 3000U);
  EXPECT_EQ(session.totals().values[0].count, 4000U);
}

TEST_F(Engine, GivesEachCpusValues) {
  PMUKIT_NEEDS(two_cpus);
  Session session = must(Session::open(
      {.events = {"cpu-clock"}, .target = Target{.cpus = {0, 1}}, .aggregation = Aggregation::cpu}));
  session.start();
  usleep(1000);
  const Results& results = session.totals();
  ASSERT_EQ(results.aggregates.size(), 2U);
  EXPECT_EQ(results.aggregates[1].cpu, 1);
  EXPECT_GE(results.at(1, 0).value, 1e6);
}

TEST_F(Engine, AnotherThreadsSpanIsNeverAnExactZero) {
  Counters counters = must(Counters::open(spec));
  std::thread([&] {
    counters.start();
    poke(100);
    counters.stop();
  }).join();
  EXPECT_NE(counters.report()[spec].status, Status::exact);
  EXPECT_NE(counters.report()[spec].value, 0);
  EXPECT_THAT(counters.report()[spec].reason, testing::HasSubstr("another thread"));

  counters.reset();
  counters.start();
  counters.stop();
  EXPECT_EQ(counters.report()[spec].status, Status::exact);
}

}  // namespace
}  // namespace pmukit::test
