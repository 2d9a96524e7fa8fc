#include "count/session.hpp"

#include <cerrno>

#include "scripted/kernel.hpp"
#include "scripted/sysroot.hpp"
#include "support/result.hpp"

namespace pmukit::count {
namespace {

using test::must;
using testing::HasSubstr;

class Counters : public testing::Test {
 protected:
  void use_broadwell() {
    root_.make_broadwell_ep();
    root_.write_pmu_file("cpu", "type", "4");
  }
  void use_hybrid() {
    root_.make_hybrid();
    root_.write_pmu_file("cpu_core", "type", "4");
    root_.write_pmu_file("cpu_atom", "type", "10");
  }

  void open(const Query& query) {
    const Platform platform = must(Platform::open({.sysroot = root_.path(), .counting = true}));
    auto resolved = std::make_shared<Resolved>(must(resolve(platform, query)));
    add_proportions(*resolved);
    session_ = std::make_unique<Session>(kernel_, resolved);
    must(session_->open(query.target.value_or(Target::calling_thread())));
    session_->start();
  }

  void open(const std::string& specs, const Target& target = Target::calling_thread()) {
    open({.events = {specs}, .target = target});
  }

  Results results(Aggregation aggregation = Aggregation::all) {
    const ViewIndex view = must(session_->add_view(aggregation));
    session_->poll();
    session_->load_totals();
    return session_->results(view);
  }

  /// The task runs for a time on each core type: cpu_core is CPU 0, and cpu_atom CPU 1. Events there happen
  /// once a nanosecond, and have a counter for `share` of the time.
  void run_task(std::uint64_t on_core, std::uint64_t on_atom, double share = 1) {
    for (test::ScriptedEvent& event : kernel_.events) {
      const bool is_clock = event.attr.type == PERF_TYPE_SOFTWARE;
      const bool is_atoms =
          is_clock ? event.target.cpu == 1 : event.attr.type == 10 || event.attr.config >> 32 == 10;
      const auto there = static_cast<double>(is_atoms ? on_atom : on_core);
      event.enabled += on_core + on_atom;
      event.value = event.running += static_cast<std::uint64_t>(there * (is_clock ? 1 : share));
    }
  }

  [[nodiscard]] const Layout& layout() const { return session_->layout(); }

  test::MadeUpSysroot root_;
  test::ScriptedKernel kernel_;
  std::unique_ptr<Session> session_;
};

TEST_F(Counters, AHybridTaskAddsItsCoreTypesWithoutScaling) {
  use_hybrid();
  open("instructions");
  run_task(820, 180);
  EXPECT_EQ(results().values[0].count, 1000U);
  EXPECT_EQ(results().values[0].status, Status::exact);
}

TEST_F(Counters, AHybridTaskThatStayedOnOneCoreTypeIsExact) {
  use_hybrid();
  open("instructions");
  run_task(500, 0);
  EXPECT_EQ(results().values[0].count, 500U);
  EXPECT_EQ(results().values[0].status, Status::exact);
}

TEST_F(Counters, AHybridTaskThatWasMultiplexedTooIsScaled) {
  use_hybrid();
  open("instructions");
  run_task(800, 200, 0.5);
  EXPECT_EQ(results().values[0].count, 1000U);
  EXPECT_EQ(results().values[0].status, Status::estimated);
}

TEST_F(Counters, GroupsOfOneCoreTypeAreNotStretchedOverTheOthersTime) {
  use_hybrid();
  open("{cpu_core/r1/},{cpu_core/r2/},{cpu_core/r3/}");
  run_task(300, 700);
  for (const Value& value : results().values) {
    EXPECT_EQ(value.count, 300U);
    EXPECT_EQ(value.status, Status::exact);
    EXPECT_EQ(value.time_share, 0.3);
  }
}

TEST_F(Counters, GroupsOfOneCoreTypeAreScaledToItsTime) {
  use_hybrid();
  open("{cpu_core/r1/},{cpu_core/r2/}");
  run_task(300, 700, 0.5);
  EXPECT_EQ(results().values[0].count, 300U);
  EXPECT_EQ(results().values[0].coverage, 0.5);
}

TEST_F(Counters, ANameThatOneCoreTypeLacksHasItsTrueCoverage) {
  use_hybrid();
  open("MEM_LOAD_RETIRED.L3_MISS,instructions");
  run_task(0, 300);
  EXPECT_EQ(results().subjects[0].pmu, "cpu_core");
  EXPECT_EQ(results().values[0].status, Status::not_counted);
  EXPECT_EQ(results().values[1].count, 300U);

  run_task(100, 0);
  const Value value = results().values[0];
  EXPECT_EQ(value.count, 100U);
  EXPECT_EQ(value.status, Status::estimated);
  EXPECT_EQ(value.coverage, 0.25);
  EXPECT_THAT(value.reason, HasSubstr("only on cpu_core, which had 25.0% of the time"));
}

TEST_F(Counters, CountsOfDifferentCoreTypesAreNeverDivided) {
  use_hybrid();
  kernel_.refuse = [](const test::ScriptedEvent& event) {
    return event.attr.type == PERF_TYPE_HW_CACHE && event.attr.config == 10ULL << 32 ? ENOENT : 0;
  };
  open({.events = {"L1-dcache-loads,L1-dcache-load-misses"},
        .metrics = {"share=instructions/MEM_LOAD_RETIRED.L3_MISS"}});
  run_task(100, 900);
  const Results counted = results();
  EXPECT_EQ(counted.values[1].count, 1000U);
  EXPECT_NE(counted.values[1].ratio.value_or(Ratio{.value = 100}).value, 1000);
  EXPECT_EQ(counted.values.back().value, 1);
  EXPECT_TRUE(counted.values.back().partial);
}

TEST_F(Counters, AGroupThatTheKernelRefusesIsSplit) {
  use_broadwell();
  kernel_.counters = 2;
  open("r01,r02,r03,r04");
  kernel_.run(1000);
  ASSERT_FALSE(layout().notes.empty());
  EXPECT_THAT(layout().notes[0].cause, HasSubstr("the kernel refused it whole"));
  for (const Value& value : results().values) {
    EXPECT_EQ(value.count, 1000U);
    EXPECT_EQ(value.coverage, 0.5);
  }
}

TEST_F(Counters, AForkDuringTheAttachSplitsNoGroup) {
  use_broadwell();
  kernel_.refuse = [](const test::ScriptedEvent& event) {
    return event.leader == 0 && event.id != 0 ? EINVAL : 0;
  };
  open("faults,minor-faults", {.threads = {0}});
  EXPECT_EQ(layout().groups.size(), 1U);
  EXPECT_THAT(layout().notes, testing::IsEmpty());
}

TEST_F(Counters, AGroupThatOpensAndNeverRunsIsSplit) {
  use_broadwell();
  kernel_.counters = 4;
  kernel_.taken = 1;
  kernel_.nanoseconds_per_read = 1'000'000;
  open("r01,r02,r03,r04");
  ASSERT_EQ(layout().splits, 1U);
  EXPECT_THAT(layout().notes[0].cause, HasSubstr("never got enough counters"));
  for (const Value& value : results().values) EXPECT_EQ(value.status, Status::estimated);
}

TEST_F(Counters, ARefusedLeaderLeavesTheRestCounting) {
  use_broadwell();
  kernel_.refuse = [](const test::ScriptedEvent& event) { return event.attr.config == 1 ? ENOENT : 0; };
  open("{r01,r02,r03}");
  kernel_.run(10);
  EXPECT_EQ(results().values[0].status, Status::unsupported);
  EXPECT_EQ(results().values[2].count, 10U);
  EXPECT_EQ(layout().groups.size(), 1U);
}

TEST_F(Counters, APinnedGroupThatLostItsPlaceIsNotCounted) {
  use_broadwell();
  open("r01:D");
  kernel_.find(1).read_result = 0;
  EXPECT_EQ(results().values[0].status, Status::not_counted);
}

TEST_F(Counters, AnEventInTwoGroupsIsReportedOnce) {
  use_broadwell();
  root_.write_pmu_file("uncore_imc_0", "type", "20");
  const auto sum = [](std::string formula, std::string_view codes) {
    for (const char code : codes) formula.append("+uncore_imc_0@event=").append(1, code) += '@';
    return formula;
  };
  open({.metrics = {sum("a=0", "1234"), sum("b=0", "1567")}, .target = Target()});
  kernel_.run(100);
  ASSERT_EQ(layout().counters.size(), 2U * 8);  // Two sockets, and two groups of four.
  EXPECT_EQ(results().values[0].count, 200U);
  EXPECT_EQ(results(Aggregation::socket).at(1, 0).count, 100U);
}

TEST_F(Counters, ACpuThatWentOfflineIsNoZero) {
  use_broadwell();
  open("r01", Target());
  kernel_.run(1'000'000'000);
  kernel_.find(1).on = false;  // CPU 1's counter freezes.
  kernel_.run(1'000'000'000);
  EXPECT_EQ(results().values[0].status, Status::estimated);
  EXPECT_TRUE(results().values[0].partial);
  EXPECT_EQ(results(Aggregation::cpu).at(0, 0).status, Status::exact);
  EXPECT_EQ(results(Aggregation::cpu).at(1, 0).status, Status::not_counted);
}

TEST_F(Counters, AGroupIsReadWithOneCall) {
  use_broadwell();
  open("page-faults,minor-faults,major-faults,task-clock");
  kernel_.reads = 0;
  static_cast<void>(results());
  EXPECT_EQ(kernel_.reads, 1U);
}

}  // namespace
}  // namespace pmukit::count
