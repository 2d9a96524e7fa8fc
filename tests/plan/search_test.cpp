// The planner's packing, against exhaustive search and on whole tables.
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "events/metrics/metrics.hpp"
#include "events/plan/scheduler.hpp"
#include "requests.hpp"

namespace pmukit::plan {
namespace {

/// For each subset of the events, whether it is a group in any order at all.
std::vector<bool> fitting_subsets(Scheduler& scheduler, const Events& events) {
  std::vector<bool> fits(std::size_t{1} << events.size());
  fits[0] = true;
  for (std::size_t subset = 1; subset < fits.size(); ++subset) {
    std::vector<const Constraint*> order;
    bool parts_fit = true;
    for (std::size_t i = 0; i < events.size(); ++i) {
      if ((subset >> i & 1) == 0) continue;
      order.push_back(scheduler.constraint(events[i]));
      parts_fit = parts_fit && fits[subset & ~(std::size_t{1} << i)];
    }
    if (!parts_fit) continue;
    std::ranges::sort(order);
    do {
      fits[subset] = scheduler.opens(order).ok() && scheduler.runs(order).ok();
    } while (!fits[subset] && std::ranges::next_permutation(order).found);
  }
  return fits;
}

/// The fewest fitting subsets such that each wanted one is within one of them.
std::size_t smallest_cover(const std::vector<bool>& fits, const std::vector<std::size_t>& wanted) {
  std::vector<std::size_t> fewest(std::size_t{1} << wanted.size(), wanted.size());
  fewest[0] = 0;
  for (std::size_t group = 1; group < fits.size(); ++group) {
    if (!fits[group]) continue;
    std::size_t covered = 0;
    for (std::size_t i = 0; i < wanted.size(); ++i)
      covered |= (wanted[i] & ~group) == 0 ? std::size_t{1} << i : 0;
    for (std::size_t done = 0; done < fewest.size(); ++done) {
      fewest[done | covered] = std::min(fewest[done | covered], fewest[done] + 1);
    }
  }
  return fewest.back();
}

/// Each event, and each bundle that fits.
std::vector<std::size_t> wanted_subsets(const std::vector<bool>& fits, std::size_t events,
                                        std::span<const Bundle> bundles) {
  std::vector<std::size_t> wanted;
  for (std::size_t i = 0; i < events; ++i) wanted.push_back(std::size_t{1} << i);
  for (const Bundle& bundle : bundles) {
    std::size_t subset = 0;
    for (const std::uint32_t item : bundle.items) subset |= std::size_t{1} << item;
    if (fits[subset]) wanted.push_back(subset);
  }
  return wanted;
}

class SmallRequests : public testing::TestWithParam<const char*> {};

TEST_P(SmallRequests, GetAsFewGroupsAsExhaustiveSearchFinds) {
  const Platform platform = cpu(GetParam());
  EventDice dice(platform, 1);
  std::size_t split = 0;
  for (int round = 0; round < 100; ++round) {
    const Options options{.watchdog = dice.below(2) == 0, .smt = dice.below(2) == 0};
    Schedulers schedulers(platform, options);
    Scheduler& scheduler = *must(schedulers.of(*platform.core_pmus().front()));
    Events events;
    for (const std::size_t size = 5 + dice.below(4); events.size() < size;) {
      const Event event = dice.draw();
      if (scheduler.fits(std::array{scheduler.constraint(event)})) events.push_back(event);
    }
    const std::vector<Bundle> bundles = dice.bundles(dice.below(5), events.size());
    const std::vector<bool> fits = fitting_subsets(scheduler, events);

    const Plan plan = must(make_plan(platform, numbered(events), bundles, options));
    ASSERT_EQ(plan.groups.size(), smallest_cover(fits, wanted_subsets(fits, events.size(), bundles)))
        << "round " << round << ": " << labels(events);
    split += plan.groups.size() > 1 ? 1U : 0U;
  }
  EXPECT_GT(split, 10U);
}

INSTANTIATE_TEST_SUITE_P(Search, SmallRequests,
                         testing::Values("knc", "sandybridge", "haswell", "skylakex", "icelake",
                                         "sapphirerapids", "silvermont", "amdzen3", "power8", "power9",
                                         "power10", "neoverse-n1"),
                         [](const auto& test) { return join(split(test.param, '-'), "_"); });

TEST(Bundles, ShareAnEventWhereTheyFitTogetherAndCopyItWhereTheyDoNot) {
  const Platform platform = cpu("knc");
  const std::vector<Bundle> bundles = {
      {.items = {0, 1}}, {.items = {1, 0}}, {.items = {0, 2}}, {.items = {0, 1, 2}}};
  const Plan plan = must(make_plan(platform, must(encode(platform, "r2a,r16,r12")), bundles));
  ASSERT_EQ(plan.groups.size(), 2U);
  EXPECT_EQ(labels(events_of(plan, plan.groups[0])), "r2a,r16");
  EXPECT_EQ(labels(events_of(plan, plan.groups[1])), "r2a,r12");
  EXPECT_EQ(plan.bundles[2].places[0].group, 1U);
  EXPECT_EQ(plan.bundles[2].split, "");
  EXPECT_EQ(plan.bundles[3].split, "r2a, r16 and r12 compete for 2 counters (gp0, gp1)");
}

void expect_sound(const Platform& platform, const Plan& plan, const Options& options) {
  for (std::uint32_t index = 0; index < plan.events.size(); ++index) {
    ASSERT_EQ(plan.groups[plan.places[index].group].members[plan.places[index].member].event, index);
  }
  std::map<const Pmu*, int> earlier;
  for (const Group& group : plan.groups) {
    const Events events = events_of(plan, group);
    EXPECT_EQ(must(find_conflict(platform, events, options)).has_value(), group.impossible) << labels(events);
    EXPECT_TRUE(earlier[group.pmu]++ == 0 || !group.reason.empty()) << labels(events);
  }
}

TEST(EveryModel, HasRulesThatLoadAndATopDownTreeThatFits) {
  const Platform any = cpu("knc");
  constexpr Options kOptions{.watchdog = true};
  std::size_t trees = 0;
  for (const std::string& model : model_names(any.model()->catalogs())) {
    SCOPED_TRACE(model);
    const Platform platform = cpu(model);
    for (const Pmu* pmu : platform.all_pmus()) must(load_rules(platform, *pmu));
    Events events;
    const auto tree = metrics::MetricSet::resolve(events, platform, {.topdown_level = 6});
    if (!tree) continue;
    ++trees;
    const Plan plan = must(make_plan(platform, events, tree->bundles(), kOptions));
    expect_sound(platform, plan, kOptions);
    for (const Group& group : plan.groups) EXPECT_FALSE(group.impossible) << group.reason;
  }
  EXPECT_GE(trees, 20U);
}

TEST(WholeTable, IsPlannedSoundly) {
  for (const char* model : {"broadwellx", "power8"}) {
    const Platform platform = cpu(model);
    Events events;
    for (const catalog::EventRow& row : platform.model()->events()) {
      static_cast<void>(encode_into(events, platform, row.name(), Dialect::perf));
    }
    ASSERT_GT(events.size(), 900U);
    expect_sound(platform, must(make_plan(platform, events)), {});
  }
}

}  // namespace
}  // namespace pmukit::plan
