// What needs a PMU, or exact control of a ring, on a scripted kernel.
#include <gmock/gmock.h>
#include <unistd.h>

#include <cerrno>
#include <random>

#include "profile/perfdata/reader.hpp"
#include "profile/record/memory_events.hpp"
#include "profile/record/recorder.hpp"
#include "scripted/kernel.hpp"
#include "support/result.hpp"
#include "support/scratch.hpp"

namespace pmukit::record {
namespace {

using test::must;
using test::ScriptedEvent;

class ScriptedSampler : public testing::Test {
 protected:
  /// With no spec, the default event.
  Result<Sampler> open(const std::string& spec, const Settings& settings = {}) {
    Query query{.target = Target::calling_thread()};
    if (!spec.empty()) query.events = {spec};
    return Sampler::open(kernel, platform, query, settings);
  }

  test::ScriptedKernel kernel;
  Platform platform = must(Platform::open({.cpu = "haswell"}));
  test::Scratch folder;
};

TEST_F(ScriptedSampler, TakesTheRateFromTheSpecThenTheFlagsThenTheTable) {
  const auto rate = [&](const std::string& spec, const Settings& settings) {
    const perf_event_attr attr = must(open(spec, settings)).events()[0].attr;
    return std::pair<bool, std::uint64_t>(attr.freq != 0, attr.sample_period);
  };
  // Intel's SampleAfterValue for this event is 200003.
  EXPECT_EQ(rate("L2_RQSTS.MISS", {}), std::pair(false, 200003UL));
  EXPECT_EQ(rate("L2_RQSTS.MISS", {.frequency = 99}), std::pair(true, 99UL));
  EXPECT_EQ(rate("L2_RQSTS.MISS/period=5000/", {.frequency = 99}), std::pair(false, 5000UL));
  EXPECT_EQ(rate("cycles", {}), std::pair(true, 4000UL));
}

TEST_F(ScriptedSampler, LowersPrecisionOnlyWhereAskedForTheMost) {
  kernel.refuse = [](const ScriptedEvent& event) { return event.attr.precise_ip > 2 ? EOPNOTSUPP : 0; };
  EXPECT_EQ(must(open("cycles:P")).events()[0].attr.precise_ip, 2U);
  EXPECT_EQ(must(open("cycles:p")).events()[0].attr.precise_ip, 1U);
  EXPECT_THAT(test::refusal(open("cycles:ppp")).cause, testing::HasSubstr("so precisely"));
}

TEST_F(ScriptedSampler, GroupsOnlyWhatTheUserDid) {
  const Sampler sampler = must(open("{cycles,instructions},branch-misses"));
  EXPECT_NE(kernel.find(PERF_COUNT_HW_INSTRUCTIONS).leader, kernel.find(PERF_COUNT_HW_INSTRUCTIONS).id);
  EXPECT_EQ(kernel.find(PERF_COUNT_HW_BRANCH_MISSES).leader, kernel.find(PERF_COUNT_HW_BRANCH_MISSES).id);
}

TEST_F(ScriptedSampler, ReplacesOnlyTheDefaultEvent) {
  kernel.refuse = [](const ScriptedEvent& event) {
    return event.attr.type == PERF_TYPE_HARDWARE ? EOPNOTSUPP : 0;
  };
  const Sampler sampler = must(open(""));
  EXPECT_THAT(sampler.notes()[0].cause, testing::HasSubstr("sampling cpu-clock, as cycles can't be sampled"));
  EXPECT_EQ(sampler.events()[0].name, "cpu-clock");
  EXPECT_EQ(test::refusal(open("cycles")).place, "cycles");
  // Branches come only from a PMU.
  EXPECT_FALSE(open("", {.branches = PERF_SAMPLE_BRANCH_ANY}));
}

TEST_F(ScriptedSampler, DefaultsToTheMostPreciseCyclesUnlessItCopiesStacks) {
  for (const unsigned most : {0U, 2U, 3U}) {
    kernel.refuse = [most](const ScriptedEvent& event) {
      return event.attr.precise_ip > most ? EOPNOTSUPP : 0;
    };
    const perfdata::EventType event = must(open("")).events()[0];
    EXPECT_EQ(event.name, "cycles");
    EXPECT_EQ(event.attr.precise_ip, most);
  }
  EXPECT_EQ(must(open("", {.call_graph = {CallGraph::Method::unwind}})).events()[0].attr.precise_ip, 0U);
}

TEST_F(ScriptedSampler, AsksForBranchesAsPerfDoes) {
  const auto branches = [&](const Settings& settings) {
    const perf_event_attr attr = must(open("cycles", settings)).events()[0].attr;
    EXPECT_NE(attr.sample_type & PERF_SAMPLE_BRANCH_STACK, 0U);
    return attr.branch_sample_type;
  };
  // The bits are those of <linux/perf_event.h>: u 1, any 8, any_call 0x10, call stack 0x800.
  EXPECT_EQ(branches({.branches = must(parse_branch_filter("any_call,u"))}), 0x11U);
  EXPECT_EQ(branches({.branches = must(parse_branch_filter("u"))}), 0x9U);
  EXPECT_EQ(branches({.call_graph = must(parse_call_graph("lbr"))}), 0xc801U);
}

TEST_F(ScriptedSampler, ChoosesEachCpusEventsForMemory) {
  const auto events_of = [](const char* cpu) {
    return must(memory_events(must(Platform::open({.cpu = cpu})), {}));
  };
  EXPECT_THAT(events_of("haswell"), testing::ElementsAre("cpu/mem-loads,ldlat=30/P", "cpu/mem-stores/P"));
  EXPECT_THAT(events_of("alderlake"),
              testing::IsSupersetOf({"cpu_core/mem-loads,ldlat=30/P", "cpu_atom/mem-stores/P"}));
  EXPECT_THAT(events_of("power9"), testing::ElementsAre("cpu/mem-loads/", "cpu/mem-stores/"));
}

/// Writes to a ring as the kernel does, and like it tells of a loss only along with the next record.
class RingWriter {
 public:
  explicit RingWriter(ScriptedEvent& owner) : page_(owner.user_page()) {}

  /// Whether there was room.
  bool send(const std::string& body) {
    std::string bytes;
    if (untold_ != 0) {
      std::string lost;
      perfdata::put(lost, std::uint64_t{0}, untold_, std::array<std::uint64_t, 2>{});  // Ends with TID TIME.
      perfdata::put_record(bytes, PERF_RECORD_LOST, 0, lost);
    }
    perfdata::put_record(bytes, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, body);
    const bool fits = page_.data_head + bytes.size() - page_.data_tail <= page_.data_size;
    untold_ = fits ? 0 : untold_ + 1;
    if (!fits) return false;
    char* data = reinterpret_cast<char*>(&page_) + page_.data_offset;
    for (const char byte : bytes) data[page_.data_head++ % page_.data_size] = byte;
    return true;
  }

 private:
  perf_event_mmap_page& page_;
  std::uint64_t untold_ = 0;
};

TEST_F(ScriptedSampler, KeepsRecordsThatGoRoundTheRingAndCountsTheRestAsLost) {
  kernel.refuse = [](const ScriptedEvent& event) {
    return (event.attr.read_format & PERF_FORMAT_LOST) != 0 ? EINVAL : 0;
  };
  Sampler sampler =
      must(open("cycles", {.call_graph = {CallGraph::Method::frame_pointers}, .ring_pages = 1}));
  Recorder recorder(sampler);
  recorder.begin_file(must(perfdata::Writer::create(folder.path("data"), recorder.events(), {})));
  RingWriter ring(*std::ranges::find_if(
      kernel.events, [](const ScriptedEvent& event) { return event.open && !event.pages.bytes().empty(); }));
  std::mt19937 random(1);
  std::vector<std::string> accepted;
  constexpr std::uint64_t kSent = 2000;
  for (std::uint64_t i = 1; i <= kSent; ++i) {
    if (random() % 24 == 0 || i == kSent) must(recorder.drain());
    const std::uint64_t depth = static_cast<std::uint64_t>(getpagesize()) / 4096 * (random() % 35);
    std::string start;  // IP TID TIME
    perfdata::put(start, i, std::uint64_t{0}, i);
    std::string rest;  // PERIOD CALLCHAIN
    perfdata::put(rest, i, depth);
    rest.append(depth * 8, static_cast<char>(i));
    // The file also has the event's id, and the ring's CPU.
    std::string whole;
    perfdata::put(whole, sampler.events()[0].ids[0]);
    if (ring.send(start + rest)) accepted.push_back(whole.append(start).append(8, '\0').append(rest));
  }
  recorder.stop(false);
  const Summary summary = must(recorder.end_file());
  EXPECT_GT(summary.lost, 0U);
  EXPECT_EQ(summary.samples + summary.lost, kSent);

  const perfdata::Reader reader = must(perfdata::Reader::open(folder.path("data")));
  std::vector<std::string> written;
  perfdata::RecordStream stream = reader.records();
  for (perfdata::Record record; stream.next(record);) {
    if (record.type == PERF_RECORD_SAMPLE) written.emplace_back(record.body);
  }
  EXPECT_TRUE(written == accepted);
}

}  // namespace
}  // namespace pmukit::record
