#include <linux/perf_event.h>

#include <cmath>

#include "api/work.hpp"
#include "pmukit/pmukit.h"

namespace pmukit::test {
namespace {

using LiveC = Watched;

TEST_F(LiveC, CountsSpansAndSnapshots) {
  pmukit_counters* counters = pmukit_counters_open(spec.c_str(), nullptr, nullptr);
  pmukit_snapshot* before = pmukit_counters_snapshot(counters, nullptr);
  pmukit_snapshot* after = pmukit_counters_snapshot(counters, nullptr);
  poke(3);
  pmukit_counters_start(counters);
  poke(8);
  pmukit_counters_stop(counters);
  pmukit_counters_read(counters, after);

  std::uint64_t count = 0;
  EXPECT_EQ(pmukit_counters_difference(counters, before, after, 0, &count), PMUKIT_EXACT);
  EXPECT_EQ(count, 11U);
  pmukit_report* report = pmukit_counters_report(counters, nullptr);
  EXPECT_EQ(pmukit_report_value(report, 0), 8);
  EXPECT_EQ(pmukit_report_name(report, 0), spec);
  EXPECT_TRUE(std::isnan(pmukit_report_value(report, 1)));
  EXPECT_EQ(pmukit_report_count(report, 1, &count), -1);
  EXPECT_EQ(pmukit_report_name(report, 1), nullptr);
  pmukit_report_free(report);
  pmukit_counters_close(counters);
  pmukit_snapshot_free(before);
  pmukit_snapshot_free(after);
}

TEST_F(LiveC, CountsRegions) {
  pmukit_regions* regions = pmukit_regions_open(spec.c_str(), nullptr, nullptr);
  EXPECT_EQ(pmukit_regions_enter(regions, "a") + pmukit_regions_enter(regions, "b"), 0);
  poke(5);
  EXPECT_EQ(pmukit_regions_leave(regions) + pmukit_regions_leave(regions), 0);
  EXPECT_EQ(pmukit_regions_leave(regions), -1);
  pmukit_report* report = pmukit_regions_report(regions, nullptr);
  pmukit_regions_close(regions);
  EXPECT_STREQ(pmukit_report_region(report, 1), "a/b");
  EXPECT_EQ(pmukit_report_value(report, 1), 5);
  EXPECT_EQ(pmukit_report_calls(report, 1), 1U);
  pmukit_report_free(report);
}

TEST(CApi, FillsAnAttrAndPlans) {
  pmukit_options* options = pmukit_options_new();
  ASSERT_EQ(pmukit_options_set(options, "cpu", "haswell", nullptr), 0);
  pmukit_cpu* cpu = pmukit_cpu_open(options, nullptr);
  pmukit_events* events = pmukit_cpu_encode(cpu, "branch-misses:u", nullptr);
  perf_event_attr attr{};
  attr.disabled = 1;
  EXPECT_EQ(pmukit_events_attr(events, 0, &attr, 8), -1);
  ASSERT_EQ(pmukit_events_attr(events, 0, &attr, sizeof attr), 0);
  EXPECT_EQ(attr.size, sizeof attr);
  EXPECT_EQ(attr.config, PERF_COUNT_HW_BRANCH_MISSES);
  EXPECT_TRUE(attr.exclude_kernel == 1 && attr.exclude_user == 0 && attr.disabled == 0);

  pmukit_events* plan = pmukit_cpu_plan(cpu, "L1D_PEND_MISS.PENDING,L1D_PEND_MISS.PENDING_CYCLES", nullptr);
  EXPECT_EQ(pmukit_events_group(plan, 1), 1U);
  EXPECT_STREQ(pmukit_events_counter(plan, 1), "gp2");
  pmukit_list* list = pmukit_cpu_events(cpu, "l2_rqsts.m?ss", nullptr);
  EXPECT_STRCASEEQ(pmukit_list_name(list, 0), "L2_RQSTS.MISS");
  pmukit_list_free(list);
  pmukit_events_free(plan);
  pmukit_events_free(events);
  pmukit_cpu_close(cpu);
  pmukit_options_free(options);
}

TEST(CApi, TurnsEveryMistakeIntoAnError) {
  pmukit_error* error = nullptr;
  const auto taken = [&] {
    std::string text = pmukit_error_kind(error) + std::string(": ") + pmukit_error_message(error);
    pmukit_error_free(error);
    return text;
  };
  EXPECT_EQ(pmukit_counters_open("no-such-event", nullptr, &error), nullptr);
  EXPECT_THAT(taken(), testing::ContainsRegex("^unknown_event: .*no-such-event"));
  EXPECT_EQ(pmukit_regions_open(nullptr, nullptr, &error), nullptr);
  EXPECT_EQ(taken(), "usage: a required argument is NULL");
  pmukit_options* options = pmukit_options_new();
  EXPECT_EQ(pmukit_options_set(options, "scope", "galaxy", &error), -1);
  EXPECT_THAT(taken(), testing::HasSubstr("thread, process, system"));
  pmukit_options_free(options);

  pmukit_counters_start(nullptr);
  EXPECT_EQ(pmukit_counters_report(nullptr, nullptr), nullptr);
  EXPECT_EQ(pmukit_report_size(nullptr), 0U);
  EXPECT_EQ(pmukit_regions_enter(nullptr, "a"), -1);
}

}  // namespace
}  // namespace pmukit::test
