// Sweeps over a Haswell on the scripted kernel.
#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>

#include "cli/shared/counting/process.hpp"
#include "scripted/kernel.hpp"
#include "support/result.hpp"
#include "tools/scan/render.hpp"
#include "tools/scan/scan.hpp"

namespace pmukit::scan {
namespace {

using test::must;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class ScriptedScan : public testing::Test {
 protected:
  ScriptedScan() {
    kernel_.counters = 4;
    kernel_.rate = [](const test::ScriptedEvent& event) { return rate_of(event.attr.config >> 8); };
    // A run lasts 1000 ns, from a group's first read to its second.
    kernel_.before_read = [this](test::ScriptedEvent& event) {
      if (event.attr.inherit == 0) return kernel_.run(5'000'000);  // A group's trial, before the run.
      if (event.attr.enable_on_exec != 0) kernel_.exec();
      if (++reads_[event.id] == 2 && event.enabled == 0) kernel_.run(1000);
    };
  }

  /// Bits 0 to 2 of the unit mask count 1, 10 and 100 and add up; 0x10 and 0x11 are codes of their own.
  static double rate_of(std::uint64_t mask) {
    if (mask >= 8) return mask == 0x10 ? 7 : mask == 0x11 ? 3 : 0;
    return static_cast<double>((mask & 1) + (mask >> 1 & 1) * 10 + (mask >> 2) * 100);
  }

  Scan scan(std::string_view spec) {
    sweep_ = must(Sweep::parse(platform_, spec));
    cli::CountingProcess process;
    return must(run_scan(kernel_, platform_, sweep_, process.launcher(), options_));
  }

  void expect_true_counts(const Scan& result) const {
    for (std::size_t mask = 0; mask < result.points.size(); ++mask) {
      if (result.points[mask].state == State::refused) continue;
      EXPECT_EQ(result.points[mask].value, 1000 * rate_of(mask)) << mask;
    }
    EXPECT_EQ(kernel_.open_count(), 0);
  }

  test::ScriptedKernel kernel_;
  Platform platform_ = must(Platform::open({.cpu = "haswell"}));
  Sweep sweep_;
  Options options_{.command = {"true"}};

 private:
  std::map<std::size_t, int> reads_;
};

TEST_F(ScriptedScan, FillsEveryCounterOnEachRun) {
  const Scan result = scan("cpu/event=0xc4,umask=0..63/");
  EXPECT_EQ(result.runs, 16);
  EXPECT_EQ(result.done, 64);
  expect_true_counts(result);
}

TEST_F(ScriptedScan, ObeysAnEventsConstraint) {
  EXPECT_EQ(scan("cpu/event=0xcd,umask=1,cmask=0..5/").runs, 6);  // Only counter 3 has load latency.
}

TEST_F(ScriptedScan, FillsCountersThatFarApartValuesName) {
  platform_ = must(Platform::open({.cpu = "power9"}));
  EXPECT_EQ(scan("cpu/pmc=1..4,pmcxsel=0x40..0x5f/").runs, 32);
}

TEST_F(ScriptedScan, RefusedValuesTakeNoCounter) {
  kernel_.refuse = [](const test::ScriptedEvent& event) {
    return (event.attr.config & 0x100) != 0 ? EINVAL : 0;
  };
  const Scan result = scan("cpu/event=0xc4,umask=0..31/");
  EXPECT_EQ(result.runs, 4);
  EXPECT_EQ(result.points[1].state, State::refused);
  EXPECT_THAT(result.points[1].reason, HasSubstr("rejects config 0x1c4"));
  expect_true_counts(result);
}

TEST_F(ScriptedScan, NeverScalesWhenOthersHoldCounters) {
  kernel_.taken = 2;
  const Scan result = scan("cpu/event=0xc4,umask=0..31/");
  EXPECT_LE(result.runs, 16 + 2);
  EXPECT_EQ(std::ranges::count(result.points, State::refused, &Point::state), 0);
  expect_true_counts(result);
}

TEST_F(ScriptedScan, AValueThatNeverRunsIsNotSilentAndDoesNotSlowTheRest) {
  kernel_.before_read = [this, inner = kernel_.before_read](test::ScriptedEvent& leader) {
    inner(leader);
    for (const test::ScriptedEvent& member : kernel_.events) {
      if (member.open && member.leader == leader.id && member.attr.config == 0x5c4) leader.running = 0;
    }
  };
  const Scan result = scan("cpu/event=0xc4,umask=0..63/");
  EXPECT_THAT(result.points[5].reason, HasSubstr("never had a counter"));
  EXPECT_EQ(std::ranges::count(result.points, State::refused, &Point::state), 1);
  EXPECT_LE(result.runs, 16 + 5);
  expect_true_counts(result);
}

TEST_F(ScriptedScan, NamesCodesAndFindsSums) {
  const Scan result = scan("cpu/event=0xc4,umask=0..31/");
  EXPECT_THAT(result.points[1].names, Contains("BR_INST_RETIRED.CONDITIONAL"));
  EXPECT_THAT(result.points[8].names, Contains("BR_INST_RETIRED.NEAR_RETURN"));
  EXPECT_EQ(result.points[8].state, State::silent);
  EXPECT_THAT(result.points[5].names, IsEmpty());
  EXPECT_EQ(result.points[5].sum_of, "umask 0x1+0x4");
  EXPECT_EQ(result.points[7].sum_of, "umask 0x1+0x2+0x4");
  EXPECT_EQ(result.points[4].sum_of, "");
  EXPECT_EQ(result.points[0x11].sum_of, "");

  const std::string draft = must(draft_table(platform_, sweep_, result, ""));
  EXPECT_THAT(draft, HasSubstr("[event.haswell]\n"));
  EXPECT_THAT(draft, HasSubstr("EVENT_C4_UMASK_11 = { terms = \"event=0xc4,umask=0x11\", description"));
  EXPECT_THAT(draft, Not(HasSubstr("UMASK_05")));
  EXPECT_THAT(heat_map(sweep_, result, false), HasSubstr("\numask=0x10  ██ ▓▓  .  ."));
}

TEST_F(ScriptedScan, SweepsSeveralFieldsWithTheLastFastest) {
  const Scan result = scan("cpu/event=0xc4..0xc5,umask=1..3,edge/u");
  ASSERT_EQ(result.points.size(), 6);
  EXPECT_EQ(sweep_.spec_at(4), "cpu/event=0xc5,umask=0x2,edge/u");
  EXPECT_EQ(result.points[4].config[0], 0x402c5);
  for (const test::ScriptedEvent& event : kernel_.events) EXPECT_TRUE(event.attr.exclude_kernel);
}

TEST_F(ScriptedScan, AnInterruptionKeepsWhatWasFinished) {
  options_.progress = [](const Scan& so_far) {
    if (so_far.runs == 3) kill(getpid(), SIGINT);
  };
  const Scan result = scan("cpu/event=0xc4,umask=0..63/");
  EXPECT_EQ(result.done, 12);
  EXPECT_EQ(std::ranges::count(result.points, State::not_reached, &Point::state), 52);
}

TEST_F(ScriptedScan, RefusesBadSweeps) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"cycles", "no range"},
      {"cpu/event=3..1/", "lower number first"},
      {"cpu/event=1../", "not a range"},
      {"cpu/event=0...3/", "not a range"},
      {"cpu/event=0..256/", "event"},
      {"cpu/umsk=0..3/", "umask"},
      {"cpu/config=0..0xffffffffffffffff/", "at most 65536"},
      {"cpu/event=0..255,umask=0..255,edge=0..1/", "at most 65536"},
      {"cpu/config=0..3,event=0..3/", "shares bits"},
      {"cpu/event=1,period=1..3/", "sets no bits"},
      {"tool/config=1..3/", "that the kernel counts"},
  };
  for (const auto& [spec, message] : cases) {
    const Error error = test::refusal(Sweep::parse(platform_, spec));
    EXPECT_EQ(error.place, spec);
    EXPECT_THAT(error.cause + error.remedy, HasSubstr(message)) << spec;
  }
  EXPECT_EQ(must(Sweep::parse(platform_, "cpu/event=0..255,umask=0..255/")).size(), kMostCombinations);
}

}  // namespace
}  // namespace pmukit::scan
