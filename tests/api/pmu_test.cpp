#include "api/work.hpp"
#include "guest/programs/spin.hpp"

namespace pmukit::test {
namespace {

TEST(LivePmu, RegistersAgreeWithTheSystemCall) {
  constexpr std::uint64_t kTurns = 1'000'000;
  Counters by_register = must(Counters::open("instructions:u"));
  Counters by_call = must(Counters::open("instructions:u", {.user_reads = false}));
  if (!by_register.reads_in_user_space()) GTEST_SKIP() << "no counter can be read in user space here";
  EXPECT_FALSE(by_call.reads_in_user_space());
  for (Counters* counters : {&by_register, &by_call}) {
    counters->start();
    guest::spin(kTurns);
    counters->stop();
    const Measurement result = counters->report().measurements[0];
    if (result.status != Status::exact) GTEST_SKIP() << result.reason;
    EXPECT_NEAR(result.value.value(), 2 * kTurns, 0.01 * kTurns);
  }
}

}  // namespace
}  // namespace pmukit::test
