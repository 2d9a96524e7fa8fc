#include "count/reading.hpp"

#include <gtest/gtest.h>

#include <random>

#include "count/noise.hpp"

namespace pmukit::count {

TEST(Reading, AThirdOfTheTimeIsAnEstimate) {
  const Count count = scale({1000, 300, 100});
  EXPECT_EQ(count.value, 3000U);
  EXPECT_EQ(count.status, Status::estimated);
  EXPECT_DOUBLE_EQ(count.coverage, 1.0 / 3);
  EXPECT_DOUBLE_EQ(count.error.value_or(0), 2000);  // With nothing known of its rate, all that was added.
}

TEST(Reading, OneThatNeverRanHasNoValue) {
  for (const Reading reading : {Reading{0, 5000, 0}, Reading{7, 10, 10, true}}) {
    EXPECT_EQ(scale(reading).value, std::nullopt);
    EXPECT_EQ(scale(reading).status, Status::not_counted);
    EXPECT_EQ(scale(reading).coverage, 0);
  }
}

TEST(Reading, ATaskThatSleptHasAnExactZero) {
  EXPECT_EQ(scale({0, 0, 0}).value, 0U);
  EXPECT_EQ(scale({0, 0, 0}).status, Status::exact);
}

TEST(Reading, LargeCountsKeepEveryBit) {
  EXPECT_EQ(scale({UINT64_MAX - 1, 9, 9}).value, UINT64_MAX - 1);
  EXPECT_EQ(scale({(1ULL << 60) + 1, 3ULL << 40, 1ULL << 40}).value, (3ULL << 60) + 3);
  EXPECT_EQ(scale({UINT64_MAX, 2, 1}).value, UINT64_MAX);
}

TEST(Sum, ScalesEachPartByItsOwnTimes) {
  Sum sum;
  sum.add({100, 10, 10});
  sum.add({10, 10, 5});
  EXPECT_EQ(sum.count().value, 120U);
  EXPECT_EQ(sum.count().coverage, 0.75);
}

TEST(Sum, IsNotExactWithAPartMissing) {
  Sum sum;
  sum.add_unsupported();
  EXPECT_EQ(sum.count().status, Status::unsupported);
  sum.add({100, 10, 10});
  EXPECT_EQ(sum.count().status, Status::estimated);
  EXPECT_EQ(sum.count().coverage, 0.5);
  EXPECT_EQ(sum.count().error, std::nullopt);
}

// Each slice's count is independent, which is the case that two standard errors should cover 95% of.
TEST(NoiseMeter, GivesAnErrorThatHoldsNineteenTimesInTwenty) {
  constexpr int kTrials = 1000;
  constexpr std::uint64_t kSlice = 1000;
  std::mt19937_64 random(1);
  int held = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    NoiseMeter meter(1);
    Reading total;
    double truth = 0;
    for (int rotation = 0; rotation < 100; ++rotation) {
      const Reading seen{random() % 100'000, 3 * kSlice, kSlice};
      truth += static_cast<double>(seen.value + random() % 100'000 + random() % 100'000);
      meter.observe({&seen, 1});
      total = {total.value + seen.value, total.enabled + seen.enabled, total.running + seen.running};
    }
    Sum sum;
    sum.add(total, meter.of(0));
    const Count count = sum.count();
    held += std::abs(static_cast<double>(count.value.value_or(0)) - truth) <= count.error ? 1 : 0;
  }
  EXPECT_NEAR(held, 0.95 * kTrials, 0.025 * kTrials);
}

}  // namespace pmukit::count
