#include <gmock/gmock.h>

#include <random>

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/encode/encode.hpp"
#include "events/encode/naming.hpp"
#include "events/encode/respell.hpp"
#include "models.hpp"
#include "support/rows.hpp"

namespace pmukit::test {
namespace {

std::string what_is_set(const Event& event) {
  const Modifiers& is = event.modifiers;
  std::vector<std::string> words;
  for (const auto& [set, word] :
       std::initializer_list<std::pair<bool, const char*>>{{is.exclude_user, "user"},
                                                           {is.exclude_kernel, "kernel"},
                                                           {is.exclude_hv, "hv"},
                                                           {is.exclude_idle, "idle"},
                                                           {is.exclude_host, "host"},
                                                           {is.exclude_guest, "guest"},
                                                           {is.pinned, "pinned"},
                                                           {is.exclusive, "exclusive"},
                                                           {is.weak_group, "weak"}}) {
    if (set) words.emplace_back(word);
  }
  if (is.precise != 0) words.push_back(format("precise={}", is.precise));
  if (event.period) words.push_back(format("period={}", *event.period));
  if (event.frequency) words.push_back(format("freq={}", *event.frequency));
  if (event.breakpoint_type != 0) words.push_back(format("bp={}", event.breakpoint_type));
  return join(words, " ");
}

TEST(Golden, EachSpecGivesItsBitsInItsOwnDialectAndInAuto) {
  for (const Row& row : read_rows("tests/encode/golden.tsv")) {
    for (const Dialect dialect : {must(parse_dialect(row["dialect"])), Dialect::automatic}) {
      SCOPED_TRACE(format("{}: {} as {}", row.place, row["spec"], to_string(dialect)));
      const Result<Events> events = encode(described(row["cpu"]), row["spec"], dialect);
      if (!events) {
        ADD_FAILURE() << events.error().message();
        continue;
      }
      ASSERT_EQ(events->size(), 1U);
      const Event& event = events->front();
      EXPECT_EQ(event.pmu->name, row["pmu"]);
      EXPECT_EQ(event.type ? std::to_string(*event.type) : "-", row["type"]);
      EXPECT_EQ(hex(event.config[0]), row["config"]);
      EXPECT_EQ(hex(event.config[1]), row["config1"]);
      EXPECT_EQ(what_is_set(event), row["is"]);
    }
  }
}

TEST(Golden, EachBadSpecIsRefusedWithItsCause) {
  for (const Row& row : read_rows("tests/encode/refusals.tsv")) {
    Events events = must(encode(described(row["cpu"]), "cs"));
    const auto result =
        encode_into(events, described(row["cpu"]), row["spec"], must(parse_dialect(row["dialect"])));
    EXPECT_THAT(result ? "accepted" : result.error().message(),
                testing::AllOf(testing::Ne("accepted"), testing::HasSubstr(row["says"])))
        << row.place;
    EXPECT_EQ(events.size(), result ? 2U : 1U) << row.place;
  }
}

TEST(Golden, ARespellingGivesTheSameBitsOrSaysWhyNot) {
  std::mt19937 random(20260101);
  std::map<Dialect, int> respelled;
  for (const char* cpu :
       {"haswell", "broadwellx", "alderlake", "amdzen3", "power8", "neoverse-n1", "bonnell"}) {
    const Platform& platform = described(cpu);
    const auto rows = platform.model()->events();
    for (int round = 0; round < 40; ++round) {
      const catalog::EventRow row = rows[random() % rows.size()];
      const char* terms = std::array{"", "", "cmask=2", "cmask=1,inv", "cmask=1,edge"}[random() % 5];
      const char* levels = std::array{"", "u", "k"}[random() % 3];
      const std::string spec = format("{}/{}/{}", row.name(), terms, levels);
      Result<Events> original = encode(platform, spec, Dialect::perf);
      if (!original) continue;  // This PMU has no such field.
      for (const Dialect dialect : kDialects) {
        const Result<std::string> spelling = respell(platform, *original, dialect);
        if (!spelling) {
          EXPECT_NE(dialect, Dialect::perf) << spelling.error().message();
          EXPECT_FALSE(spelling.error().cause.empty());
          continue;
        }
        ++respelled[dialect];
        Events again = must(encode(platform, *spelling, dialect));
        for (Event& event : again) event.period.reset();
        EXPECT_TRUE(same_meaning(again, *original)) << cpu << ": " << spec << " became " << *spelling;
      }
    }
  }
  for (const Dialect dialect : kDialects) EXPECT_GT(respelled[dialect], 40) << to_string(dialect);
}

TEST(Golden, RespellsAsEachToolsManualDoes) {
  const auto as = [](const char* cpu, const char* spec, Dialect dialect) {
    return respell(described(cpu), must(encode(described(cpu), spec)), dialect).value_or("refused");
  };
  EXPECT_EQ(as("haswell", "r3f24:u", Dialect::perf), "L2_RQSTS.MISS:u");
  EXPECT_EQ(as("haswell", "r2003f24:k", Dialect::pmcstat), "L2_RQSTS.MISS,cmask=2,os");
  EXPECT_EQ(as("haswell", "r2003f24", Dialect::ocount), "refused");
  EXPECT_EQ(as("power8", "PM_L1MISS_LAT_EXC_256:u", Dialect::ocount), "PM_L1MISS_LAT_EXC_256:0x0:0:1");
  // perf's own table has this name with the code cut short.
  EXPECT_EQ(as("power8", "PM_L1MISS_LAT_EXC_256", Dialect::perf), "cpu/event=0x67200101e8/");
  EXPECT_EQ(as("haswell", "{cs,faults}:u", Dialect::perf), "{context-switches:u,page-faults:u}");
}

}  // namespace
}  // namespace pmukit::test
