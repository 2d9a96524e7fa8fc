// What no test machine can be made to do: pages, multiplexing, refusals and failed allocations, to order.
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <thread>

#include "api/own_query.hpp"
#include "api/work.hpp"
#include "os/kernel/user_read.hpp"
#include "pmukit/pmukit.h"
#include "scripted/kernel.hpp"
#include "scripted/sysroot.hpp"

namespace {
thread_local long allocations = 0;
thread_local long failing_allocation = -1;
}  // namespace

void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return allocations++ == failing_allocation ? nullptr : std::malloc(size);
}
void* operator new(std::size_t size) {
  void* memory = operator new(size, std::nothrow);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

namespace pmukit::test {
namespace {

class Page : public testing::Test {
 protected:
  struct Registers {
    static constexpr std::uint32_t kRegisters = UINT32_MAX;
    std::function<std::uint64_t(std::uint32_t)> counter;
    std::function<std::uint64_t()> clock = [] { return 0; };
  };

  Page() {
    page.index = 1;
    page.cap_user_rdpmc = page.cap_user_time = 1;
    page.pmc_width = 48;
  }

  std::optional<count::Reading> read() {
    count::Reading reading;
    return kernel::read_user_page(page, cpu, reading) ? std::optional(reading) : std::nullopt;
  }

  perf_event_mmap_page page{};
  Registers cpu{[](std::uint32_t) { return 0; }};
};

TEST_F(Page, ExtendsTheSignAtEachWidthAndAcrossAWrap) {
  // The count was 5000 when the kernel set the register to -1000.
  page.offset = 6000;
  for (const unsigned width : {32U, 40U, 48U, 64U}) {
    page.pmc_width = static_cast<std::uint16_t>(width);
    const std::uint64_t all_ones = ~std::uint64_t{0} >> (64 - width);
    cpu.counter = [&](std::uint32_t) { return all_ones - 989; };
    EXPECT_EQ(read()->value, 5010U) << width;
    cpu.counter = [](std::uint32_t) { return 25; };
    EXPECT_EQ(read()->value, 6025U) << width;
  }
}

TEST_F(Page, NamesTheRegisterByItsIndexLessOne) {
  page.index = 0x40000002;  // Intel's fixed counter 1.
  cpu.counter = [](std::uint32_t number) { return number; };
  EXPECT_EQ(read()->value, 0x40000001U);
}

TEST_F(Page, BringsBothTimesUpToDate) {
  // A 2.5 GHz clock after three years: ticks times the multiplier is far past 64 bits.
  constexpr std::uint64_t kTicks = 250'000'000'000'000'000;
  page.time_mult = 858'993'459;  // 0.4 * 2^31
  page.time_shift = 31;
  page.time_offset = -static_cast<std::uint64_t>(static_cast<__uint128_t>(kTicks) * page.time_mult >> 31);
  page.time_enabled = 9000;
  page.time_running = 3000;
  cpu.clock = [] { return kTicks + 2500; };
  EXPECT_NEAR(static_cast<double>(read()->enabled), 10'000, 1);
  EXPECT_EQ(read()->enabled - read()->running, 6000U);
}

TEST_F(Page, UnwrapsAShortClock) {
  page.cap_user_time_short = 1;
  page.time_mask = 0xffff;
  page.time_cycles = 0x3fff0;
  page.time_mult = 1;
  page.time_offset = -std::uint64_t{0x3fff0};
  cpu.clock = [] { return 0x10; };
  EXPECT_EQ(read()->enabled, 0x20U);
}

TEST_F(Page, StartsAgainAfterAnInterruption) {
  cpu.counter = [&](std::uint32_t number) {
    if (page.lock == 0) {
      page.lock = 2;
      page.index = 4;
      page.offset = 700;
    }
    return number == 3 ? 7 : 999'999;
  };
  EXPECT_EQ(read()->value, 707U);
}

TEST_F(Page, TouchesNoRegisterUnlessItMay) {
  cpu.counter = [](std::uint32_t) -> std::uint64_t { throw std::logic_error("the CPU would fault"); };
  const perf_event_mmap_page granted = page;
  page.index = 0;
  EXPECT_FALSE(read());
  page = granted;
  page.cap_user_rdpmc = 0;
  EXPECT_FALSE(read());
  page = granted;
  page.cap_user_time = 0;
  EXPECT_FALSE(read());
}

class Scripted : public testing::Test {
 protected:
  api::OwnQuery request(std::string_view names) {
    return must(api::OwnQuery::make(must(api::Setting::open(options, false)), names, options));
  }
  Report over(std::uint64_t nanoseconds, std::string_view names) {
    Counters counters = must(api::Access::counters(kernel, request(names)));
    counters.start();
    kernel.run(nanoseconds);
    return counters.report();
  }

  Options options{.cpu = "haswell"};
  ScriptedKernel kernel;
};

TEST_F(Scripted, MultiplexedCountsSayThatTheyAreEstimates) {
  kernel.counters = 1;
  const Measurement result = over(1000, "L1D_PEND_MISS.PENDING,L1D_PEND_MISS.PENDING_CYCLES").measurements[0];
  EXPECT_EQ(result.count, 1000U);
  EXPECT_EQ(result.status, Status::estimated);
  EXPECT_EQ(result.coverage, 0.5);
}

TEST_F(Scripted, AMetricHidesItsEventsAndInheritsTheirRefusal) {
  kernel.rate = [](const ScriptedEvent& event) {
    return event.attr.config == PERF_COUNT_HW_INSTRUCTIONS ? 3 : 2;
  };
  options.metrics = {"rate=instructions/cycles"};
  const Report report = over(1000, "");
  ASSERT_EQ(report.measurements.size(), 1U);
  EXPECT_EQ(report["rate"].value, 1.5);

  kernel.refuse = [](const ScriptedEvent& event) { return event.attr.config == 0 ? ENOENT : 0; };
  const Report refused = over(1000, "instructions,cycles");
  EXPECT_EQ(refused["instructions"].count, 3000U);
  for (const char* name : {"cycles", "rate"}) {
    EXPECT_EQ(refused[name].status, Status::unsupported);
    EXPECT_FALSE(refused[name].value);
    EXPECT_NE(refused[name].reason, "");
  }
}

TEST_F(Scripted, ASpanWithAFailedReadHasNoValue) {
  Counters counters = must(api::Access::counters(kernel, request("cycles:D")));
  kernel.find(0).read_result = 0;
  counters.start();
  kernel.find(0).read_result.reset();
  kernel.run(1000);
  counters.stop();
  EXPECT_EQ(counters.report().measurements[0].status, Status::not_counted);
}

TEST_F(Scripted, AThreadThatCannotCountMakesTheMergeAnEstimate) {
  Regions regions = must(api::Access::regions(kernel, request("cycles")));
  const auto work = [&] {
    const Region region(regions, "work");
    kernel.run(1000);
  };
  kernel.refuse = [](const ScriptedEvent&) { return EMFILE; };
  std::thread(work).join();
  kernel.refuse = nullptr;
  work();
  const Measurement merged = regions.report().find("work")->report["cycles"];
  EXPECT_EQ(merged.status, Status::estimated);
  EXPECT_EQ(merged.coverage, 0.5);
  EXPECT_THAT(merged.reason, testing::HasSubstr("descriptor"));
}

TEST(NoDescriptors, ARegionStillHasItsCallsAndTime) {
  if (PMUKIT_SANITIZED) GTEST_SKIP() << "UBSan needs a pipe to check a pointer";
  Regions regions = must(Regions::open("task-clock"));
  rlimit usual{};
  getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit none{0, usual.rlim_max};
  setrlimit(RLIMIT_NOFILE, &none);
  regions.enter("nap");
  setrlimit(RLIMIT_NOFILE, &usual);
  usleep(2000);
  regions.leave();
  const RegionReport nap = regions.report().regions.at(0);
  EXPECT_GE(nap.seconds, 0.002);
  EXPECT_FALSE(nap.report["task-clock"].value);
  EXPECT_THAT(nap.report["task-clock"].reason, testing::HasSubstr("ulimit -n"));
}

TEST_F(Scripted, AnUncoreIsSummedOverBoxesButNeverOverThreads) {
  MadeUpSysroot root;
  root.make_broadwell_ep();
  options = {.sysroot = root.path()};
  const std::string name = "uncore_imc/cas_count_read/";
  const Report report = over(1 << 20, name);
  EXPECT_EQ(report[name].value, 2 * MadeUpSysroot::kMemoryBoxes * 64);
  EXPECT_EQ(report[name].unit, "MiB");
  EXPECT_THAT(report.notes, testing::Contains(testing::HasSubstr("whole machine")));

  Regions regions = must(api::Access::regions(kernel, request(name)));
  const auto work = [&] {
    const Region region(regions, "work");
    kernel.run(1 << 20);
  };
  work();
  EXPECT_EQ(regions.report().find("work")->report[name].value, report[name].value);
  std::thread(work).join();
  EXPECT_FALSE(regions.report().find("work")->report[name].value);
}

TEST_F(Scripted, TheSystemIsEveryCpu) {
  MadeUpSysroot root;
  root.make_broadwell_ep();
  options = {.sysroot = root.path(), .scope = Scope::system};
  EXPECT_EQ(over(1000, "cpu-clock")["cpu-clock"].count, 2000U);
}

TEST_F(Scripted, ACpuThatGoesOfflineDuringASpanIsNoticed) {
  MadeUpSysroot root;
  root.make_broadwell_ep();
  options = {.sysroot = root.path(), .scope = Scope::system};
  Counters counters = must(api::Access::counters(kernel, request("cpu-clock")));
  counters.start();
  kernel.run(100'000'000);
  kernel.events.back().on = false;
  kernel.run(100'000'000);
  counters.stop();
  EXPECT_EQ(counters.report()["cpu-clock"].status, Status::estimated);
  EXPECT_THAT(counters.report()["cpu-clock"].reason, testing::HasSubstr("offline"));
}

TEST(ReadPath, AllocatesNothing) {
  Counters counters = must(Counters::open("task-clock,page-faults,cycles,duration_time"));
  Regions regions = must(Regions::open("task-clock"));
  Snapshot before = counters.read();
  Snapshot after = counters.read();
  const auto round = [&] {
    const Region outer(regions, "a name too long for a string's own storage");
    const Region inner(regions, "inner");
    counters.start();
    counters.read(before);
    counters.read(after);
    counters.stop();
    counters.reset();
    return counters.difference(before, after, 3).status;
  };
  round();
  const long earlier = allocations;
  const Status status = round();
  EXPECT_EQ(allocations, earlier);
  EXPECT_EQ(status, Status::exact);
}

TEST(CApi, LetsNoExceptionOutWhenMemoryRunsShort) {
  for (long nth = 0;; nth += 1 + nth / 8) {
    pmukit_error* error = nullptr;
    failing_allocation = allocations + nth;
    pmukit_counters* counters = pmukit_counters_open("task-clock,page-faults", nullptr, &error);
    const bool failed = allocations > std::exchange(failing_allocation, -1);
    pmukit_counters_close(counters);
    if (!failed) break;
    if (counters != nullptr) continue;
    EXPECT_STREQ(pmukit_error_message(error), "out of memory");
    pmukit_error_free(error);
  }
}

}  // namespace
}  // namespace pmukit::test
