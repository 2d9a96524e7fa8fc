#include "own_rules.hpp"

#include <gmock/gmock.h>

#include "requests.hpp"

namespace pmukit::plan {
namespace {

TEST(OwnRules, PlanANewCpu) {
  const Platform platform = must(cpu_with_rules(R"(
    general = 3
    fixed = ["clock"]
    bits = { event = "config:0-7" }
    rules = [{ when = { event = [[0x10, 0x1f]] }, counters = "2" }, { when = { event = 1 }, counters = "clock" }])"));
  const Plan plan = must(make_plan(platform, must(encode(platform, "r1,r2,r10,r1f"))));
  ASSERT_EQ(plan.groups.size(), 2U);
  EXPECT_EQ(plan.groups[0].members[0].counter, "clock");
  EXPECT_EQ(plan.groups[1].reason, "r10 and r1f both need counter gp2");
}

TEST(OwnRules, FaultsNameTheirPlace) {
  const std::pair<const char*, const char*> cases[] = {
      {"genral = 4", "no key 'genral'"},
      {"general = 33", "at most 32"},
      {"general = \"four\"", "expected a number"},
      {"watchdog = \"cycles\"", "expected a number"},
      {"uses = \"nothing\"", "no [constraints.nothing]"},
      {"uses = \"own\"", "loops"},
      {"rules = [4]", "a rule is a table"},
      {"rules = [{ counter = \"0\" }]", "no key 'counter'"},
      {"rules = [{ counters = \"fixed9\" }]", "no counter 'fixed9'"},
      {"rules = [{ when = { event = 1 } }]", "`bits` has no 'event'"},
      {"rules = [{ when = { precise = [[3, 1]] } }]", "backwards"},
      {"rules = [{ takes = \"filter\" }]", "`shared` has no 'filter'"},
      {"rules = [{ needs = \"leader\" }]", "`companions` has no 'leader'"},
      {"registers = { select = { address = 1 } }", "`registers` lacks"},
  };
  for (const auto& [toml, cause] : cases) {
    const Platform platform = must(cpu_with_rules(toml));
    const Error error = test::refusal(make_plan(platform, must(encode(platform, "r1"))));
    EXPECT_THAT(error.cause, testing::HasSubstr(cause));
    EXPECT_EQ(error.place, "own.toml:2") << toml;
  }
}

TEST(OwnRules, AreNotReadForSoftwareEvents) {
  const Platform platform = must(cpu_with_rules("genral = 4"));
  EXPECT_EQ(must(make_plan(platform, must(encode(platform, "task-clock,page-faults")))).groups.size(), 1U);
}

}  // namespace
}  // namespace pmukit::plan
