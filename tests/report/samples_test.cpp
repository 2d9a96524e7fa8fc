// The public reader of samples.
#include "pmukit/samples.hpp"

#include "report_fixture.hpp"
#include "support/paths.hpp"

namespace pmukit::test {
namespace {

TEST(SampleReader, GivesSamplesInOrderOfTimeWithTheFieldsThatWereRecorded) {
  MadeUp made(PERF_SAMPLE_ADDR | PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_WEIGHT);
  const std::uint64_t caller = made.address_of("main");
  made.samples(1, {"main", "late"},
               {.time = 200,
                .cpu = 3,
                .period = 9,
                .address = 0x5000,
                .tail = words_of({1, caller, made.address_of("late"), 1 | 12 << 4, 77})});
  made.samples(1, {"main"}, {.time = 100, .tail = words_of({0, 0})});
  SampleReader reader = must(SampleReader::open(made.write(), {.symfs = made.root.path()}));
  EXPECT_EQ(must(reader.next())->time, 100U);

  const Sample& late = *must(reader.next());
  EXPECT_EQ(std::tuple(late.event, late.comm, late.period), std::tuple("page-faults", "demo", 9U));
  EXPECT_EQ(std::tuple(late.pid, late.cpu, late.data_address, late.weight), std::tuple(7U, 3U, 0x5000U, 77U));
  EXPECT_EQ(late.data_source, std::nullopt);
  ASSERT_EQ(late.stack.size(), 2U);
  EXPECT_EQ(late.stack[1]->frames[0].function, "main");
  ASSERT_EQ(late.branches.size(), 1U);
  const Sample::Branch& branch = late.branches[0];
  EXPECT_EQ(std::tuple(branch.from->address, branch.to, branch.mispredicted, branch.cycles),
            std::tuple(caller, late.stack[0], true, 12));
  EXPECT_EQ(must(reader.next()), nullptr);
}

TEST(SampleReader, ReportsACorruptSampleAndAMissingFile) {
  MadeUp made;
  perfdata::put_record(made.records, PERF_RECORD_SAMPLE, 0, "too few.");
  EXPECT_THAT(refusal(must(SampleReader::open(made.write())).next()).cause,
              testing::HasSubstr("corrupt at offset"));
  EXPECT_EQ(refusal(SampleReader::open(made.root.path("absent"))).cause, "no such file");
}

TEST(SampleReader, ServesItsExample) {
  MadeUp made;
  made.samples(2, {"main"}, {.period = 5});
  EXPECT_EQ(run({build_path("examples/example_read_samples"), made.write()}).out,
            "demo [unknown]: 10 events from 100 ns\n");
}

}  // namespace
}  // namespace pmukit::test
