// What needs a PMU, or exact control of a ring, on a scripted kernel.
#include <gmock/gmock.h>
#include <unistd.h>

#include <cerrno>
#include <random>

#include "events/encode/encode.hpp"
#include "profile/perfdata/reader.hpp"
#include "profile/record/record.hpp"
#include "scripted/kernel.hpp"
#include "support/result.hpp"
#include "support/scratch.hpp"

namespace pmukit::sample {
namespace {

using test::must;
using test::ScriptedEvent;

class ScriptedSampler : public testing::Test {
 protected:
  Result<Sampler> open(std::string_view spec, const Settings& settings = {}) {
    return Sampler::open(kernel, platform, must(encode(platform, spec)), Target::calling_thread(), settings);
  }

  /// What the user is told while `true` is recorded.
  Result<std::string> record_true(std::vector<std::string> events) {
    std::string told;
    launch::Launcher launcher;
    PMUKIT_TRY(record(kernel, launcher, platform,
                      {.events = std::move(events), .command = {"true"}, .output = folder.path("data")},
                      [&](std::string_view text) { told += text; }));
    return told;
  }

  test::ScriptedKernel kernel;
  Platform platform = must(Platform::open({.cpu = "haswell"}));
  test::Scratch folder;
};

TEST_F(ScriptedSampler, TakesTheRateFromTheSpecThenTheFlagsThenTheTable) {
  const auto rate = [&](std::string_view spec, const Settings& settings) {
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
  EXPECT_THAT(must(record_true({})), testing::HasSubstr("sampling cpu-clock, as cycles can't be sampled"));
  EXPECT_EQ(must(perfdata::Reader::open(folder.path("data"))).metadata().events()[0].name, "cpu-clock");
  EXPECT_EQ(test::refusal(record_true({"cycles"})).place, "cycles");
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
      perfdata::put(lost, std::uint64_t{0}, untold_, std::array<std::uint64_t, 4>{});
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
  Sampler sampler = must(open("cycles", {.ring_pages = 1}));
  perfdata::Writer writer = must(perfdata::Writer::create(folder.path("data"), sampler.events(), {}));
  Recorder recorder(sampler, writer);
  RingWriter ring(kernel.events.front());
  std::mt19937 random(1);
  std::vector<std::string> accepted;
  constexpr std::uint64_t kSent = 2000;
  for (std::uint64_t i = 1; i <= kSent; ++i) {
    if (random() % 24 == 0 || i == kSent) must(recorder.drain());
    const std::string body(static_cast<std::size_t>(getpagesize()) / 512 * (1 + random() % 40),
                           static_cast<char>(i));
    if (ring.send(body)) accepted.push_back(body);
  }
  const Summary summary = must(recorder.finish());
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
}  // namespace pmukit::sample
