#include "count/counter_set.hpp"

#include <gmock/gmock.h>

#include <cerrno>

#include "count/tally.hpp"
#include "events/encode/encode.hpp"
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

  void open(std::string_view specs, const Scope& scope = Scope::calling_thread(), const Options& options = {},
            std::span<const plan::Bundle> bundles = {}) {
    platform_ = must(Platform::open({.sysroot = root_.path(), .counting = true}));
    plan_ = must(plan::make_plan(*platform_, must(encode(*platform_, specs)), bundles));
    set_ = must(CounterSet::open(kernel_, *platform_, plan_, scope, options));
    set_.start();
  }

  Tally tally(Per per = Per::all) {
    Tally made = must(Tally::make(platform_.value().machine(), plan_, set_, per));
    Snapshot totals = set_.snapshot();
    Snapshot change = set_.snapshot();
    set_.read(totals);
    set_.difference({}, totals, change);
    made.update(set_, change);
    return made;
  }

  void set_reading(std::size_t cell, const Reading& reading) {
    for (test::ScriptedEvent& event : kernel_.events) {
      if (!event.open || event.fd != set_.handle(cell).fd()) continue;
      event.value = reading.value;
      event.enabled = reading.enabled;
      event.running = reading.running;
    }
  }

  test::MadeUpSysroot root_;
  test::ScriptedKernel kernel_;
  std::optional<Platform> platform_;
  plan::Plan plan_;
  CounterSet set_;
};

TEST_F(Counters, AHybridTaskAddsItsCoreTypesWithoutScaling) {
  use_hybrid();
  open("instructions");
  set_reading(0, {820, 100, 82});
  set_reading(1, {90, 100, 18});
  EXPECT_EQ(tally().count(0, 0).value, 910U);
  EXPECT_EQ(tally().count(0, 0).status, Status::exact);
}

TEST_F(Counters, AHybridTaskThatStayedOnOneCoreTypeIsExact) {
  use_hybrid();
  open("instructions");
  set_reading(0, {500, 100, 100});
  set_reading(1, {0, 100, 0});
  EXPECT_EQ(tally().count(0, 0).value, 500U);
  EXPECT_EQ(tally().count(0, 0).status, Status::exact);
}

TEST_F(Counters, AHybridTaskThatWasMultiplexedTooIsScaled) {
  use_hybrid();
  open("instructions");
  set_reading(0, {400, 100, 40});
  set_reading(1, {50, 100, 10});
  EXPECT_EQ(tally().count(0, 0).value, 900U);
  EXPECT_EQ(tally().count(0, 0).status, Status::estimated);
}

TEST_F(Counters, AnEventOfOneCoreTypeIsNotStretchedOverTheOthersTime) {
  use_hybrid();
  open("cpu_core/instructions/");
  set_reading(0, {820, 100, 82});
  EXPECT_EQ(tally().count(0, 0).value, 820U);
}

TEST_F(Counters, AGroupThatTheKernelRefusesIsSplit) {
  use_broadwell();
  kernel_.counters = 2;
  open("r01,r02,r03,r04");
  kernel_.run(1000);
  ASSERT_FALSE(set_.notes().empty());
  EXPECT_THAT(set_.notes()[0].cause, HasSubstr("the kernel refused it whole"));
  const Tally counts = tally();
  for (std::uint32_t item = 0; item < 4; ++item) {
    EXPECT_EQ(counts.count(0, item).value, 1000U);
    EXPECT_EQ(counts.count(0, item).coverage, 0.5);
  }
}

TEST_F(Counters, AForkDuringTheAttachSplitsNoGroup) {
  use_broadwell();
  kernel_.refuse = [](const test::ScriptedEvent& event) {
    return event.leader == 0 && event.id != 0 ? EINVAL : 0;
  };
  open("faults,minor-faults", Scope::calling_thread(), {.inherit = Options::Inherit::everything});
  EXPECT_EQ(set_.groups().size(), 1U);
  EXPECT_THAT(set_.notes(), testing::IsEmpty());
}

TEST_F(Counters, AGroupThatOpensAndNeverRunsIsSplit) {
  use_broadwell();
  kernel_.counters = 4;
  kernel_.taken = 1;
  kernel_.nanoseconds_per_read = 1'000'000;
  open("r01,r02,r03,r04");
  ASSERT_TRUE(set_.was_split());
  EXPECT_THAT(set_.notes()[0].cause, HasSubstr("never got enough counters"));
  const Tally counts = tally();
  for (std::uint32_t item = 0; item < 4; ++item) EXPECT_EQ(counts.count(0, item).status, Status::estimated);
}

TEST_F(Counters, ARefusedLeaderLeavesTheRestCounting) {
  use_broadwell();
  kernel_.refuse = [](const test::ScriptedEvent& event) { return event.attr.config == 1 ? ENOENT : 0; };
  open("{r01,r02,r03}");
  kernel_.run(10);
  EXPECT_EQ(tally().count(0, 0).status, Status::unsupported);
  EXPECT_EQ(tally().count(0, 2).value, 10U);
  EXPECT_EQ(set_.groups().size(), 1U);
}

TEST_F(Counters, APinnedGroupThatLostItsPlaceIsNotCounted) {
  use_broadwell();
  open("r01:D");
  kernel_.find(1).read_result = 0;
  EXPECT_EQ(tally().count(0, 0).status, Status::not_counted);
}

TEST_F(Counters, AnEventInTwoGroupsIsReportedOnce) {
  use_broadwell();
  root_.write_pmu_file("uncore_imc_0", "type", "20");
  const std::vector<plan::Bundle> bundles = {{"a", {0, 1, 2, 3}}, {"b", {0, 4, 5, 6}}};
  std::string specs = "uncore_imc_0/event=1/";
  for (int event = 2; event <= 7; ++event) specs += ",uncore_imc_0/event=" + std::to_string(event) + "/";
  open(specs, Scope::system(), {}, bundles);
  kernel_.run(100);
  ASSERT_EQ(set_.cells().size(), 2U * 8);  // Two sockets, and two groups of four.
  EXPECT_EQ(tally().count(0, 0).value, 200U);
  EXPECT_EQ(tally(Per::socket).count(1, 0).value, 100U);
}

TEST_F(Counters, ACpuThatWentOfflineIsNoZero) {
  use_broadwell();
  open("r01", Scope::system());
  set_reading(0, {50, 100, 100});
  EXPECT_EQ(tally().count(0, 0).status, Status::estimated);
  EXPECT_EQ(tally(Per::cpu).count(1, 0).status, Status::not_counted);
}

TEST_F(Counters, AGroupIsReadWithOneCall) {
  use_broadwell();
  open("page-faults,minor-faults,major-faults,task-clock");
  kernel_.reads = 0;
  static_cast<void>(tally());
  EXPECT_EQ(kernel_.reads, 1U);
}

}  // namespace
}  // namespace pmukit::count
