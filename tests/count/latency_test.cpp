// Retirement latencies, from samples that the tests write into the scripted kernel's rings.
#include <gmock/gmock.h>

#include <cerrno>
#include <cstring>

#include "count/session.hpp"
#include "scripted/kernel.hpp"
#include "scripted/sysroot.hpp"
#include "support/result.hpp"

namespace pmukit::count {
namespace {

// Intel's default for the first is 6.11 cycles. It has none for the second.
constexpr std::string_view kWithDefault = "BR_MISP_RETIRED.COND_NTAKEN_COST";
constexpr std::string_view kWithoutDefault = "BR_INST_RETIRED.NEAR_CALL";

class Latencies : public testing::Test {
 protected:
  /// In the formula, E stands for the event.
  void open(std::string_view event, std::string_view formula, const Target& target = Target::calling_thread(),
            Aggregation aggregation = Aggregation::all, const std::string& cpu = "graniterapids") {
    root_.make_broadwell_ep();
    root_.write_pmu_file("cpu", "type", "4");
    std::string metric = "x=";
    for (const char c : formula) metric += c == 'E' ? event : std::string_view(&c, 1);
    const Platform platform =
        test::must(Platform::open({.cpu = cpu, .sysroot = root_.path(), .counting = true}));
    const Query query{.metrics = {metric}, .target = target};
    session_ =
        std::make_unique<Session>(kernel_, std::make_shared<Resolved>(test::must(resolve(platform, query))));
    test::must(session_->open(target));
    view_ = test::must(session_->add_view(aggregation));
    session_->start();
  }

  /// The event happens so often on a CPU.
  void happen(int cpu, std::uint64_t times) {
    for (test::ScriptedEvent& event : kernel_.events) {
      const bool here = event.target.cpu == cpu || event.target.cpu < 0;
      event.enabled += 1000;
      if (!here && event.target.thread >= 0) continue;
      event.running += 1000;
      if (here && event.attr.type == PERF_TYPE_RAW) event.value += times;
    }
  }

  /// The layout is that of PERF_RECORD_SAMPLE in linux/perf_event.h, and var3_w has the latency.
  void sample(int cpu, std::uint64_t period, std::uint64_t latency) {
    const auto on_cpu = [&](auto wanted) -> test::ScriptedEvent& {
      return *std::ranges::find_if(
          kernel_.events, [&](const auto& event) { return event.target.cpu == cpu && wanted(event); });
    };
    const auto& sampler = on_cpu([](const auto& event) { return event.attr.precise_ip != 0; });
    ASSERT_EQ(sampler.attr.sample_type,
              PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_PERIOD | PERF_SAMPLE_WEIGHT_STRUCT);
    const auto& ring = on_cpu([](const auto& event) { return !event.pages.bytes().empty(); });
    const std::array<std::uint64_t, 4> record = {PERF_RECORD_SAMPLE | std::uint64_t{32} << 48, sampler.id,
                                                 period, latency << 48 | std::uint64_t{999} << 32 | 777};
    perf_event_mmap_page& page = ring.user_page();
    std::memcpy(ring.pages.bytes().data() + page.data_offset + page.data_head % page.data_size, record.data(),
                sizeof record);
    page.data_head += sizeof record;
  }

  /// The metric in the next interval.
  Value value(std::size_t aggregate = 0) {
    session_->poll();
    session_->load_interval();
    const Results& results = session_->results(view_);
    return results.values[(aggregate + 1) * results.subjects.size() - 1];
  }

  test::MadeUpSysroot root_;
  test::ScriptedKernel kernel_;
  std::unique_ptr<Session> session_;
  ViewIndex view_{};
};

TEST_F(Latencies, AreTheMeanOverEventsOnEveryCpuAndFollowEachInterval) {
  open(kWithDefault, "E:R");
  happen(0, 3000);
  happen(1, 1000);
  sample(0, 3000, 10);
  sample(1, 1000, 50);
  const Value first = value();
  EXPECT_EQ(first.value, 20);
  EXPECT_EQ(first.status, Status::estimated);
  EXPECT_THAT(first.reason, testing::HasSubstr("sampled"));

  happen(1, 500);
  sample(1, 400, 100);
  EXPECT_EQ(value().value, 100);
  EXPECT_THAT(session_->notes(), testing::IsEmpty());
}

TEST_F(Latencies, AreEachCpusOwn) {
  open(kWithDefault, "E * E:R", {.cpus = {0, 1}}, Aggregation::cpu);
  happen(0, 100);
  happen(1, 10);
  sample(0, 100, 7);
  sample(1, 10, 30);
  EXPECT_EQ(value(1).value, 300);
}

TEST_F(Latencies, WithoutSamplesTakeTheVendorsDefault) {
  open(kWithDefault, "E:R");
  happen(0, 3000);
  const Value found = value();
  EXPECT_EQ(found.value, 6.11);
  EXPECT_EQ(found.status, Status::estimated);
  EXPECT_THAT(found.reason, testing::HasSubstr("vendor's default"));
}

// So it is on a kernel before 6.3, which leaves the field 0.
TEST_F(Latencies, OfZeroAreNoSamples) {
  open(kWithoutDefault, "E:R");
  happen(0, 3000);
  sample(0, 3000, 0);
  const Value found = value();
  EXPECT_EQ(found.value, std::nullopt);
  EXPECT_EQ(found.status, Status::not_counted);
}

TEST_F(Latencies, OfAnEventThatNeverHappenedCostNothing) {
  open(kWithoutDefault, "E * E:R");
  happen(0, 0);
  EXPECT_EQ(value().value, 0);
}

TEST_F(Latencies, ThatCannotBeSampledTakeTheVendorsCapWithANote) {
  kernel_.refuse = [](const test::ScriptedEvent& event) {
    return event.attr.precise_ip != 0 ? EOPNOTSUPP : 0;
  };
  open(kWithoutDefault, "E * min(E:R, 9)");
  happen(0, 100);
  EXPECT_EQ(value().value, 900);
  ASSERT_EQ(session_->notes().size(), 1U);
  EXPECT_THAT(session_->notes()[0].cause, testing::HasSubstr("not sampled"));
}

TEST_F(Latencies, AreNotSampledOnACpuWithoutThem) {
  open(kWithoutDefault, "E:R", Target::calling_thread(), Aggregation::all, "sapphirerapids");
  EXPECT_EQ(value().status, Status::unsupported);
  EXPECT_THAT(kernel_.events, testing::IsEmpty());
}

}  // namespace
}  // namespace pmukit::count
