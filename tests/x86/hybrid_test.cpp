// Alder Lake, with a big core as CPU 0 and a small one as CPU 1; and counters that others hold.
#include "script.hpp"

namespace pmukit::x86 {
namespace {

constexpr std::uint64_t kL3Miss = 0x20d1, kInstructions = 0xc0;  // Only big cores have the first.
constexpr Circumstances kSmall{.small_core = true};

/// A command that spends these ticks on each type of core. pmukit and the command start on the big one.
std::string on_both(const std::string& pmukit, double big, double small) {
  return format("taskset -c 0 {} steps spin {:.0f} cpu 1 spin {:.0f}", pmukit, big / 2, small / 2);
}

TEST(GuestHybrid, CountsEachTypeOfCoreForItsOwnTime) {
  const Model model("alderlake");
  Script script("alderlake", 2);
  script.run(on_both("$STAT -e instructions:u,cycles:u", 30e6, 60e6), [&](const Output& output) {
    expect_exact(output.only("cycles:u"), 90e6);
    expect_exact(output.only("instructions:u"),
                 30e6 * model.rate(kInstructions) + 60e6 * model.rate(kInstructions, kSmall));
  });
  script.run(on_both("$STAT --no-merge -e instructions:u", 30e6, 60e6), [&](const Output& output) {
    expect_value(output.where("pmu", "cpu_core").at(0), 30e6 * model.rate(kInstructions));
    expect_value(output.where("pmu", "cpu_atom").at(0), 60e6 * model.rate(kInstructions, kSmall));
  });
  script.play();
}

TEST(GuestHybrid, AnEventOfOneTypeSaysWhatItCovers) {
  const Model model("alderlake");
  Script script("alderlake", 2);
  script.run("taskset -c 1 $STAT -e MEM_LOAD_RETIRED.L3_MISS,instructions loop 200000000",
             [&](const Output& output) {
               expect_no_value(output.only("MEM_LOAD_RETIRED.L3_MISS"));
               expect_exact(output.only("instructions"), 400e6 * model.rate(kInstructions, kSmall));
             });
  script.run(on_both("$STAT -e MEM_LOAD_RETIRED.L3_MISS:u", 30e6, 60e6), [&](const Output& output) {
    const Record& misses = output.records.at(0);
    expect_value(misses, 30e6 * model.rate(kL3Miss));
    EXPECT_THAT(misses.dump(), HasSubstr("cpu_core"));
    EXPECT_NEAR(misses.at("coverage"), 1. / 3, 0.02);
  });
  script.play();
}

TEST(GuestHybrid, NeverDividesCountsOfDifferentTypes) {
  const Model model("alderlake");
  Script script("alderlake", 2);
  script.run(on_both("$STAT --all-user -M x=MEM_LOAD_RETIRED.L3_MISS/instructions", 30e6, 60e6),
             [&](const Output& output) {
               ASSERT_FALSE(output.all("x").empty());
               for (const Record& ratio : output.all("x")) {
                 if (!ratio["value"].is_null())
                   expect_value(ratio, model.rate(kL3Miss) / model.rate(kInstructions));
               }
             });
  // Both types count loads, and only big cores their misses.
  script.run(on_both("pmukit stat -e L1-dcache-loads:u,L1-dcache-load-misses:u", 30e6, 60e6),
             [&](const Output& output) {
               for (const std::string_view line : lines(output.err)) {
                 const std::size_t ratio = line.find('#');
                 if (line.find("load-misses") == std::string_view::npos || ratio == std::string_view::npos)
                   continue;
                 expect_near(std::stod(std::string(line.substr(ratio + 1))),
                             100 * model.rate(0xe124) / model.rate(0x81d0));
               }
             });
  script.play();
}

TEST(GuestHybrid, TimeOnTheOtherTypeIsNotScaledUp) {
  Script script("alderlake", 2);
  // Three groups of two fit together. Three of seven take turns.
  for (const int others : {1, 6}) {
    std::vector<std::string> groups;
    for (int group = 1; group <= 3; ++group) {
      std::string members = "cpu_core/cycles/";
      for (int member = 1; member <= others; ++member)
        append(members, ",cpu_core/event=0xc4,umask={}/", 8 * group + member);
      groups.push_back("{" + members + "}");
    }
    script.run(on_both(format("$STAT -e '{}'", join(groups, ",")), 300e6, 600e6), [](const Output& output) {
      ASSERT_EQ(output.all("cpu_core/cycles/").size(), 3U);
      for (const Record& cycles : output.all("cpu_core/cycles/")) expect_value(cycles, 300e6);
    });
  }
  script.play();
}

TEST(GuestHybrid, TopDownMarksNoBottleneckWhereTheTaskHardlyRan) {
  Script script("alderlake", 2);
  script.run(on_both("$STAT --topdown", 2e6, 200e6), [](const Output& output) {
    const std::vector<Record> marked = output.where("bottleneck", true);
    ASSERT_EQ(marked.size(), 1U);
    EXPECT_EQ(marked[0].at("metric"), "cpu_atom/tma_frontend_bound/");
    expect_value(marked[0], 50);
  });
  script.play();
}

// The table gives them the codes of fixed counters, which this driver knows by others.
TEST(GuestHybrid, LunarLakesSmallCoreCountsItsTopDownEvents) {
  Script script("lunarlake", 2);
  script.run("taskset -c 1 $STAT -e TOPDOWN_FE_BOUND.ALL,TOPDOWN_RETIRING.ALL loop 200000000",
             [](const Output& output) {
               const Model model("lunarlake");
               expect_value(output.only("TOPDOWN_FE_BOUND.ALL"), 400e6 * model.rate(0x19c, kSmall));
               expect_value(output.only("TOPDOWN_RETIRING.ALL"), 400e6 * model.rate(0x2c2, kSmall));
             });
  script.play();
}

TEST(GuestScope, OneCpuOfAPerCorePmuIsThatCoreAlone) {
  Script script("haswell", 2);
  script.run("$STAT -C 0 -M C6_Core_Residency sleep 10",
             [](const Output& output) { expect_value(output.only("C6_Core_Residency"), 100); });
  script.play();
}

// Another program pins six of the eight general counters, so the group must be split as it starts.
TEST(GuestScope, ASplitGroupKeepsTopDownEventsWithSlots) {
  Script script("sapphirerapids");
  script.run(
      "pmukit stat -o /dev/null -a -e r1c4:D,r2c4:D,r3c4:D,r4c4:D,r5c4:D,r6c4:D "
      "$STAT -e '{slots,r7c4,r8c4,r9c4,rac4,topdown-retiring,topdown-be-bound}:W' loop 200000000",
      [](const Output& output) {
        const double slots = 6 * 400e6;
        expect_value(output.only("topdown-retiring:W"), slots * 85 / 255);
        expect_value(output.only("topdown-be-bound:W"), slots * 102 / 255);
      });
  script.play();
}

}  // namespace
}  // namespace pmukit::x86
