// The optional fields of samples, as the file holds them.
#include <ctime>

#include "fixture.hpp"
#include "profile/perfdata/reader.hpp"
#include "support/result.hpp"

namespace pmukit::test {
namespace {

/// Their views are no longer good.
std::vector<perfdata::Sample> samples_in(const std::string& path) {
  const perfdata::Reader reader = must(perfdata::Reader::open(path));
  perfdata::RecordStream stream = reader.records();
  std::vector<perfdata::Sample> samples;
  for (perfdata::Record record; stream.next(record);) {
    if (record.type != PERF_RECORD_SAMPLE) continue;
    EXPECT_TRUE(decode_sample(reader.metadata().event_of(record)->attr, record.body, samples.emplace_back()));
  }
  return samples;
}

TEST_F(Sampling, TakesTimesFromTheClockThatIsNamed) {
  const auto before = static_cast<std::uint64_t>(std::time(nullptr));
  record_faults("-k realtime ./sampled faults");
  const std::vector<perfdata::Sample> samples = samples_in(folder.path("perf.data"));
  ASSERT_GT(samples.size(), 400U);
  EXPECT_GE(samples[0].time / 1'000'000'000, before);
  EXPECT_LE(samples[0].time / 1'000'000'000, static_cast<std::uint64_t>(std::time(nullptr)) + 1);
}

TEST_F(Sampling, KeepsTheFieldsOnEitherSideOfAnUnwoundStack) {
  record_faults("-d -W -g ./sampled faults");
  const std::vector<perfdata::Sample> samples = samples_in(folder.path("perf.data"));
  std::size_t next_pages = 0;
  for (std::size_t i = 1; i < samples.size(); ++i) {
    next_pages +=
        samples[i].address == samples[i - 1].address + static_cast<unsigned>(getpagesize()) ? 1U : 0U;
    EXPECT_EQ(samples[i].weight, 0U);
    EXPECT_EQ(samples[i].data_source & 0x1f, unsigned{PERF_MEM_OP_NA});
  }
  EXPECT_GE(next_pages, 299U + 99U);
}

TEST_F(Sampling, WritesTheRecordsOfAllCpusInOrderOfTime) {
  record_faults("./sampled threads threads fork faults");
  const std::vector<perfdata::Sample> samples = samples_in(folder.path("perf.data"));
  // Only a sample that was being written as a ring was read can be late.
  std::size_t late = 0;
  for (std::size_t i = 1; i < samples.size(); ++i) late += samples[i].time < samples[i - 1].time ? 1U : 0U;
  EXPECT_LE(late, 3U);
}

}  // namespace
}  // namespace pmukit::test
