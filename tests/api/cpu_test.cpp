// Codes and counters are from Intel's SDM, volume 3B, for Haswell.
#include <thread>

#include "api/work.hpp"

namespace pmukit::test {
namespace {

TEST(AnyCpu, ListsItsEventsAndMetrics) {
  const Cpu cpu = must(Cpu::open({.cpu = "GenuineIntel-6-3C"}));
  EXPECT_EQ(must(cpu.model()), "haswell");
  EXPECT_THAT(must(cpu.models()), testing::Contains("power9"));
  const auto is_named = [](const char* name) {
    return testing::Field(&CatalogEntry::name, testing::StrCaseEq(name));
  };
  EXPECT_THAT(must(cpu.events("l2_rqsts.m?ss")), testing::ElementsAre(is_named("L2_RQSTS.MISS")));
  EXPECT_THAT(must(cpu.events("page-faults")), testing::Contains(is_named("page-faults")));
  EXPECT_THAT(must(cpu.metrics("IPC")), testing::Contains(is_named("ipc")));
  EXPECT_FALSE(Cpu::open({.cpu = "pentium-9"}));
}

TEST(AnyCpu, EncodesFromManyThreadsAtOnce) {
  const Cpu cpu = must(Cpu::open({.cpu = "haswell"}));
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      const auto events = must(cpu.encode("L2_RQSTS.MISS:u,cpu/event=0xc4,cmask=2/"));
      EXPECT_EQ(events.at(0).config[0], 0x3f24U);
      EXPECT_TRUE(events.at(0).exclude_kernel);
      EXPECT_EQ(events.at(1).config[0], 0x20000c4U);
      EXPECT_TRUE(cpu.plan("ipc,cache-misses"));
      EXPECT_FALSE(cpu.encode("no.such_event"));
    });
  }
}

TEST(AnyCpu, PlansTwoEventsThatNeedOneCounterApart) {
  const Cpu cpu = must(Cpu::open({.cpu = "haswell"}));
  const auto groups = must(cpu.plan("L1D_PEND_MISS.PENDING,L1D_PEND_MISS.PENDING_CYCLES"));
  ASSERT_EQ(groups.size(), 2U);
  EXPECT_EQ(groups[1].events.at(0).counter, "gp2");
  EXPECT_NE(groups[1].reason, "");
  EXPECT_EQ(refusal(cpu.plan("{L1D_PEND_MISS.PENDING,L1D_PEND_MISS.PENDING_CYCLES}")).kind,
            ErrorKind::conflict);
}

}  // namespace
}  // namespace pmukit::test
