#include <random>

#include "base/format.hpp"
#include "fixture.hpp"
#include "support/scratch.hpp"

namespace pmukit::metrics {
namespace {

TEST(Formula, FollowsLinuxsPrecedenceAndFunctions) {
  const std::vector<std::pair<std::string, double>> cases = {
      {"1 + 2 * 3", 7},
      {"(1 + 2) * 3", 9},
      {"8 - 3 - 2", 3},
      {"8 / 4 / 2", 1},
      {"17 % 5", 2},
      {"-2 * -3", 6},
      {"1e3 + 2.5E-1", 1000.25},
      {".5 + 0x10", 16.5},
      {"1 + 1 > 1", 1},
      {"3 < 2 | 2 < 3", 1},
      {"1 | 0 & 0", 1},
      {"1 ^ 1 & 0", 1},
      {"1 | 1 ^ 1", 1},
      {"2 & 4", 1},
      {"min(3, 2) + max(3, 2)", 5},
      {"d_ratio(1, 4)", 0.25},
      {"d_ratio(1, 0)", 0},
      {"1 + 1 if 0 else 5", 5},
      {"1 if 0 else 2 if 0 else 3", 3},
      {"1 / 0 if 0 else 4", 4},
      {"has_event(cycles)", 1},
      {"has_event(NO_SUCH.EVENT)", 0},
      {"#smt_on + #core_wide", 1},
      {"duration_time", 2},
  };
  Worked worked;
  for (const auto& [formula, expected] : cases)
    EXPECT_EQ(worked.value("x=" + formula, 2).value, expected) << formula;
}

/// Random sums and products, written with only the parentheses that they need.
struct RandomFormula {
  std::string text;
  double value = 0;
  int tightness = 3;

  static RandomFormula make(std::mt19937& random, int depth) {
    if (depth == 0 || random() % 4 == 0) {
      const std::array<RandomFormula, 4> leaves = {
          {{"cycles", 3}, {"page-faults", 5}, {"cpu@event=0xc4@", 7}, {"2", 2}}};
      return leaves.at(random() % 4);
    }
    const RandomFormula left = make(random, depth - 1), right = make(random, depth - 1);
    const char sign = "+-*"[random() % 3];
    const int tightness = sign == '*' ? 2 : 1;
    const auto wrap = [](const RandomFormula& part, bool needed) {
      return needed ? "(" + part.text + ")" : part.text;
    };
    const char* blank = random() % 2 == 0 ? " " : "";
    return {format("{}{}{}{}{}", wrap(left, left.tightness < tightness), blank, sign, blank,
                   wrap(right, right.tightness <= tightness)),
            sign == '+'   ? left.value + right.value
            : sign == '-' ? left.value - right.value
                          : left.value * right.value,
            tightness};
  }
};

TEST(Formula, ComputesRandomTrees) {
  Worked worked;
  worked.give("cycles", exactly(3));
  worked.give("page-faults", exactly(5));
  worked.give("rc4", exactly(7));
  std::mt19937 random(4);
  for (int round = 0; round < 100; ++round) {
    const RandomFormula formula = RandomFormula::make(random, 4);
    EXPECT_EQ(worked.value("x=" + formula.text).value, formula.value) << formula.text;
  }
}

TEST(Formula, DivisionByZeroHasNoValue) {
  Worked worked;
  worked.give("instructions", exactly(5));
  worked.give("cycles", exactly(0));
  for (const char* selection : {"ipc", "x=max(ipc, 1)", "x=0 * (1 / cycles)", "x=5 % cycles"}) {
    const Value value = worked.value(selection);
    EXPECT_EQ(value.value, std::nullopt) << selection;
    EXPECT_EQ(value.reason, "division by zero");
  }
}

TEST(Formula, TakesTheWeakestStatusAndTheLeastCoverage) {
  Worked worked;
  worked.give("instructions", {600, Status::estimated, 0.25});
  worked.give("cycles", exactly(300));
  worked.give("branches", {0, Status::not_counted, 0, 0, "no turn"});
  const Value ipc = worked.value("ipc");
  EXPECT_EQ(ipc.value, 2);
  EXPECT_EQ(ipc.status, Status::estimated);
  EXPECT_EQ(ipc.coverage, 0.25);
  const Value starved = worked.value("x=ipc + 0 * branches");
  EXPECT_EQ(starved.value, std::nullopt);
  EXPECT_EQ(starved.status, Status::not_counted);
  EXPECT_EQ(starved.reason, "branches was not counted: no turn");
}

TEST(Formula, CountsOnlyTheLiveBranchAndEachEventOnce) {
  Worked worked;
  worked.evaluate({{"a=cycles if #smt_on else branches,b=CPU_CLK_UNHALTED.THREAD / a"}});
  ASSERT_EQ(worked.events.size(), 1U);
  EXPECT_EQ(worked.events[0].name, "cycles");
}

TEST(Formula, AHyphenatedEventKeepsItsWholeName) {
  Worked worked;
  worked.evaluate({{"a=L1-dcache-load-misses / L1-dcache-loads"}});
  ASSERT_EQ(worked.events.size(), 2U);
  EXPECT_EQ(worked.events[1].label, "L1-dcache-loads");
}

TEST(Formula, KnowsWhenItHoldsOnlyForTheWholeMachine) {
  Worked worked;
  worked.evaluate({{"a=cycles / (2 * #num_packages),b=a + 1,ipc"}});
  EXPECT_TRUE(worked.set.metrics()[0].whole_machine);
  EXPECT_TRUE(worked.set.metrics()[1].whole_machine);
  EXPECT_FALSE(worked.set.metrics()[2].whole_machine);
}

TEST(Formula, MistakesAreNamed) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"x=cycles +", "at the end of the formula"},
      {"x=(cycles", "expected ')'"},
      {"x=cycles 2", "column 8"},
      {"x=1 if cycles", "expected 'else'"},
      {"x=mix(1, 2)", "'min'"},
      {"x=#smt_onn", "'#smt_on'"},
      {"x=instrucions / cycles", "'instructions'"},
      {"a=b,b=a", "a -> b -> a"},
      {"a=1,a=2", "defined twice"},
      {"a b=1", "can't name a metric"},
      {"brnch_miss_rate", "'branch_miss_rate'"},
      {"x=" + std::string(100000, '(') + "1", "limit of 200"},
      {"x=" + std::string(100000, '-') + "1", "limit of 200"},
  };
  Worked worked;
  for (const auto& [selection, message] : cases)
    EXPECT_THAT(worked.refusal(selection).message(), HasSubstr(message));
  EXPECT_TRUE(worked.events.empty());
}

TEST(MetricFile, GivesUnitsThresholdsAndAlternatives) {
  const test::Scratch scratch;
  const std::string path = scratch.write("mine.toml", R"(
[metric.thousands]
formula = "instructions / 1000"
hidden = true
[metric.mpki]
formula = ["BR_MIS_PRED_RETIRED / thousands", "branch-misses / thousands"]
unit = "per 1k"
threshold = "mpki > 5"
[metric.doubled]
formula = [{ only = "amd", formula = "1" }, { only = "sky*", formula = "mpki" }]
scale = 2
)");
  Worked worked;
  worked.give("instructions", exactly(4000));
  worked.give("branch-misses", exactly(24));
  const std::vector<Value> values = worked.evaluate({{path}});
  ASSERT_EQ(values.size(), 2U);
  EXPECT_EQ(worked.set.metrics()[0].unit, "per 1k");
  EXPECT_EQ(values[0].value, 6);
  EXPECT_EQ(values[0].over_threshold, true);
  EXPECT_EQ(values[1].value, 12);
}

TEST(MetricFile, AMistakeNamesItsLine) {
  const test::Scratch scratch;
  Worked worked;
  const auto message = [&](std::string_view text) {
    return worked.refusal(scratch.write("m.toml", text)).message();
  };
  EXPECT_THAT(message("[metric.a]\nformula = \"1\"\nunits = \"x\"\n"), HasSubstr("m.toml:3"));
  EXPECT_THAT(message("\n[metric.a]\nformula = \"1 +\"\n"), HasSubstr("m.toml:2"));
  EXPECT_THAT(message("[metric.a]\nunit = \"x\"\n"), HasSubstr("has no formula"));
  EXPECT_THAT(message(""), HasSubstr("defines no metric"));
}

}  // namespace
}  // namespace pmukit::metrics
