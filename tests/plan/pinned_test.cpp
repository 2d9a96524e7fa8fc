// Requests that mix pinned events, written groups and loose events.
#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "requests.hpp"

namespace pmukit::plan {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

Result<Plan> plan_specs(const Platform& platform, const std::string& specs, const Options& options = {}) {
  return make_plan(platform, must(encode(platform, specs)), {}, options);
}

/// Each group's labels, and then "!" if it can't count, or its turn if it has one.
std::vector<std::string> outline(const Platform& platform, const std::string& specs,
                                 const Options& options = {}) {
  const Plan plan = must(plan_specs(platform, specs, options));
  std::vector<std::string> groups;
  for (const Group& group : plan.groups) {
    std::string& text = groups.emplace_back(labels(events_of(plan, group)));
    if (group.impossible) text += " !";
    if (group.turn) append(text, " {}", *group.turn);
  }
  return groups;
}

TEST(Pinned, EventsLeaveNoRoomForAFullGroup) {
  const Platform platform = cpu("skylake");
  const std::string four = "{L1D.REPLACEMENT,L2_RQSTS.MISS,L2_RQSTS.REFERENCES,L1D_PEND_MISS.PENDING}";
  for (const std::string& specs :
       {four + ",L2_LINES_IN.ALL:D", "{L2_LINES_IN.ALL}:D," + four, "rc4:D," + four + ":D"}) {
    const Error error = test::refusal(plan_specs(platform, specs));
    EXPECT_EQ(error.kind, ErrorKind::conflict);
    EXPECT_THAT(error.message(), AllOf(HasSubstr("beside the pinned events"), HasSubstr(":W")));
  }
  EXPECT_EQ(must(plan_specs(platform, four + ":W,L2_LINES_IN.ALL:D")).turns, 2U);
  EXPECT_EQ(must(plan_specs(platform, four + ",instructions:D")).turns, 1U);
}

TEST(Pinned, GroupsGetCountersInTheOrderWritten) {
  EXPECT_THAT(outline(cpu("haswell"), "{r148,rc4}:D,r8a3:D"), ElementsAre("r148:D,rc4:D", "r8a3:D !"));
  EXPECT_THAT(outline(cpu("haswell"), "r8a3:D,{r148,rc4,page-faults}:DW"),
              ElementsAre("r8a3:D", "r148:DW !", "rc4:DW", "page-faults:DW"));
}

TEST(Pinned, AndExclusiveTakesTheWholePmu) {
  const Platform platform = cpu("haswell");
  EXPECT_THAT(outline(platform, "rc4,rc5:De,r10e:D,page-faults"),
              ElementsAre("rc4 !", "rc5:De", "r10e:D !", "page-faults"));
  EXPECT_THAT(outline(platform, "rc4:D,rc5:De"), ElementsAre("rc4:D", "rc5:De !"));
  EXPECT_THAT(outline(platform, "rc4:D,rc5:e"), ElementsAre("rc4:D", "rc5:e"));
  EXPECT_THAT(outline(platform, "rc5:De", {.watchdog = true, .system_wide = true}), ElementsAre("rc5:De !"));
  EXPECT_THAT(test::refusal(plan_specs(platform, "rc5:De,{rc4,r10e}")).cause,
              HasSubstr("pinned and exclusive"));
}

TEST(Pinned, EventsHoldCountersOnlyOnTheirOwnCpus) {
  const Platform platform = cpu("haswell");
  EXPECT_THAT(outline(platform, "r148/cpu=0/D,r8a3"), ElementsAre("r148/cpu=0/D", "r8a3 !"));
  EXPECT_THAT(outline(platform, "r148/cpu=0/D,r8a3/cpu=1/"), ElementsAre("r148/cpu=0/D", "r8a3/cpu=1/"));
}

TEST(Pinned, TopDownEventsShareOneLeader) {
  EXPECT_THAT(outline(cpu("icelake"), "topdown-retiring:D,topdown-bad-spec:D,slots:D"),
              ElementsAre("slots:D,topdown-retiring:D,topdown-bad-spec:D"));
}

TEST(Breakpoints, InBracesOrPinnedTakeSlotsToo) {
  const Platform platform = cpu("haswell");
  EXPECT_THAT(outline(platform, "{cs,mem:8,mem:16,mem:24},mem:32,mem:40"),
              ElementsAre("cs,mem:8,mem:16,mem:24 0", "mem:32,mem:40 1"));
  EXPECT_THAT(outline(platform, "mem:8:D,{cycles,mem:16},mem:24,mem:32,mem:40"),
              ElementsAre("mem:8:D", "cycles,mem:16", "mem:24,mem:32 0", "mem:40 1"));
  EXPECT_THAT(outline(platform, "{mem:8,mem:16,mem:24,mem:32}:D,mem:40").back(), "mem:40 !");
}

/// A CPU that no table knows, with a driver that names the top-down events.
Platform future_intel_cpu() {
  MachineFacts facts;
  facts.pmus.push_back({.name = "cpu",
                        .family = "cpu",
                        .kind = PmuKind::core,
                        .type = 4,
                        .fields = {{"event", 0, 0xff}, {"umask", 0, 0xff00}},
                        .aliases = {{"slots", "event=0x00,umask=0x4"},
                                    {"topdown-retiring", "event=0x00,umask=0x80"},
                                    {"topdown-mem-bound", "event=0x00,umask=0x87"},
                                    {"topdown-fe-bound", "event=0x9c,umask=0x01"}}});
  return must(Platform::make(Machine(facts), cpu("knc").model()->catalogs()));
}

TEST(TopDown, EventsGoUnderSlotsOnAnUnknownModel) {
  const Platform platform = future_intel_cpu();
  for (const bool watchdog : {false, true}) {
    EXPECT_THAT(outline(platform, "topdown-retiring,r8700", {.watchdog = watchdog}),
                ElementsAre("slots,topdown-retiring,r8700"));
  }
  EXPECT_THAT(outline(platform, "topdown-retiring,topdown-fe-bound,slots"),
              ElementsAre("slots,topdown-retiring 0", "topdown-fe-bound 1"));
  for (const char* specs : {"{topdown-retiring,slots}", "{rc4,slots,topdown-retiring}"})
    EXPECT_THAT(test::refusal(plan_specs(platform, specs)).cause, HasSubstr("`slots` as its group's leader"));
}

TEST(TopDown, EventsSayThatTheyNeedTheirLeader) {
  for (const Platform& platform : {cpu("sapphirerapids"), future_intel_cpu()}) {
    const Plan plan = must(plan_specs(platform, "{slots,rc4,topdown-mem-bound}"));
    const auto needs_leader = [](bool value) { return testing::Field(&Member::needs_leader, value); };
    EXPECT_THAT(plan.groups.at(0).members,
                ElementsAre(needs_leader(false), needs_leader(false), needs_leader(true)));
  }
}

/// Whether each event can have a counter of its own among those that it allows, by trying every choice.
bool can_all_be_seated(std::span<const std::vector<std::string>> allowed, std::set<std::string> taken = {}) {
  if (allowed.empty()) return true;
  return std::ranges::any_of(allowed.front(), [&](const std::string& counter) {
    std::set<std::string> more = taken;
    return more.insert(counter).second && can_all_be_seated(allowed.subspan(1), more);
  });
}

/// A few items: each an event or a written group, and some of them pinned or weak.
Events draw_mixed_request(EventDice& dice) {
  Events events;
  for (std::uint32_t item = 0, items = 2 + static_cast<std::uint32_t>(dice.below(4)); item < items; ++item) {
    const bool pinned = dice.below(3) == 0;
    const bool weak = dice.below(2) == 0;
    const bool written = dice.below(2) == 0;
    for (auto size = written ? 1 + dice.below(4) : 1; size > 0; --size) {
      Event& event = events.emplace_back(dice.draw());
      event.modifiers.pinned = pinned;
      event.modifiers.weak_group = written && weak;
      if (written) event.group = item;
    }
  }
  return numbered(events);
}

void expect_turn_fits(const Platform& platform, const Plan& plan, std::uint32_t turn,
                      const Options& options) {
  Events together = options.watchdog == true ? must(encode(platform, "cycles")) : Events();
  for (const Group& group : plan.groups) {
    if (group.impossible || group.turn.value_or(turn) != turn) continue;
    for (const Member& member : group.members) {
      together.push_back(plan.events[member.event]);
      EXPECT_NE(member.counter, "any");
    }
  }
  std::vector<std::vector<std::string>> allowed;
  for (const Event& event : together) allowed.push_back(must(allowed_counters(platform, event, options)));
  std::ranges::sort(allowed, {}, &std::vector<std::string>::size);
  EXPECT_TRUE(can_all_be_seated(allowed)) << "turn " << turn << ": " << labels(together);
}

void expect_written_groups_whole(const Plan& plan) {
  std::map<std::uint32_t, std::uint32_t> homes;
  for (std::size_t i = 0; i < plan.requested; ++i) {
    const Event& event = plan.events[i];
    if (!event.group || event.modifiers.weak_group) continue;
    EXPECT_EQ(homes.try_emplace(*event.group, plan.places[i].group).first->second, plan.places[i].group);
    EXPECT_FALSE(plan.groups[plan.places[i].group].impossible);
  }
}

class MixedRequests : public testing::TestWithParam<const char*> {};

TEST_P(MixedRequests, FitOnTheCountersInEveryTurnOrAreRefused) {
  const Platform platform = cpu(GetParam());
  const bool has_watchdog = platform.model()->descriptor()["arch"].text() == "x86";
  EventDice dice(platform, 2);
  int planned = 0;
  int starved = 0;
  for (int round = 0; round < 150; ++round) {
    const Options options{.watchdog = has_watchdog && dice.below(2) == 0, .smt = dice.below(2) == 0};
    const Events events = draw_mixed_request(dice);
    SCOPED_TRACE(format("round {}: {}", round, labels(events)));
    const Result<Plan> plan = make_plan(platform, events, {}, options);
    if (!plan) {
      const auto is_strict = [](const Event& event) { return event.group && !event.modifiers.weak_group; };
      EXPECT_TRUE(std::ranges::any_of(events, is_strict));
      starved += plan.error().cause.find("pinned events") != std::string::npos ? 1 : 0;
      continue;
    }
    ++planned;
    expect_written_groups_whole(*plan);
    for (std::uint32_t turn = 0; turn < plan->turns; ++turn) expect_turn_fits(platform, *plan, turn, options);
  }
  EXPECT_GT(planned, 30);
  EXPECT_GT(starved, 0);
}

INSTANTIATE_TEST_SUITE_P(Search, MixedRequests,
                         testing::Values("knc", "haswell", "skylake", "icelake", "sapphirerapids", "amdzen3",
                                         "power9", "neoverse-n1"),
                         [](const auto& test) { return join(split(test.param, '-'), "_"); });

}  // namespace
}  // namespace pmukit::plan
