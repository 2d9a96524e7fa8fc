// The accounts that `top` reads, and the stream of a recording that is still being made.
#include <gmock/gmock.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/format.hpp"
#include "cli/top/utilisation.hpp"
#include "profile/perfdata/encoder.hpp"
#include "profile/stream/sample_stream.hpp"
#include "support/scratch.hpp"

namespace pmukit::test {
namespace {

TEST(Accounts, UtilisationCountsInterruptsAsBusyAndWaitsForIoAsIdle) {
  const Scratch root;
  root.write("sys/devices/system/cpu/online", "0-1\n");
  root.write("proc/stat",
             "cpu  9 9 9 9 9 9 9 9 0 0\ncpu0 100 0 100 100 50 0 0 0 0 0\ncpu1 0 0 0 0 0 0 0 0 0 0\nintr 5\n");
  commands::Utilisation utilisation(Machine::from_sysroot(root.path()).value());
  // A guest's time, the ninth number, is in the user's already.
  root.write("proc/stat",
             "cpu0 130 10 110 120 60 3 7 10 25 0\ncpu1 0 0 0 100 0 0 0 0 0 0\ncpu2 50 0 0 0 0 0 0 0 0 0\n");
  utilisation.end_interval();
  const auto first =
      utilisation.of([](int cpu) { return cpu == 0; }).value_or(commands::Utilisation::Shares());
  EXPECT_EQ(std::tuple(first.user, first.system, first.steal), std::tuple(40, 20, 10));
  EXPECT_EQ(utilisation.of([](int) { return true; }).value_or(first).busy(), 30);
  EXPECT_FALSE(utilisation.of([](int cpu) { return cpu == 2; }));  // It has only just come online.
}

TEST(Accounts, OfThisProcessAreThoseOfGetrusage) {
  rusage before{};
  rusage after{};
  getrusage(RUSAGE_SELF, &before);
  const usage::Process own = usage::of_process(getpid()).value_or(usage::Process());
  const std::uint64_t cpu_time = usage::cpu_time_of(getpid()).value_or(0);
  getrusage(RUSAGE_SELF, &after);
  const auto microseconds = [](const rusage& used) {
    return (used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1'000'000 + used.ru_utime.tv_usec +
           used.ru_stime.tv_usec;
  };
  EXPECT_EQ(own.name, "top_test");
  EXPECT_EQ(own.parent, getppid());
  EXPECT_GE(own.faults, before.ru_minflt + before.ru_majflt);
  EXPECT_LE(own.faults, after.ru_minflt + after.ru_majflt);
  EXPECT_GE(cpu_time / 1000, microseconds(before));
  EXPECT_LE(cpu_time / 1000, microseconds(after) + 2);
}

TEST(SortedKallsyms, FindsWhatReadingAllOfItFinds) {
  const std::string text =
      "0000000000000000 A percpu\n0000000000001000 T first\n0000000000001000 T alias\n0000000000001010 t $x\n"
      "0000000000001020 D data\n0000000000001030 w weak\n0000000000001040 T _etext\n0000000000001050 t last\n"
      "0000000000009000 t later\t[module]\n0000000000000800 t earlier\t[bpf]\n";
  profile::SortedKallsyms sorted(text);
  const auto name = [](const profile::Symbol* symbol) {
    return symbol != nullptr ? format("{} {:x}", symbol->name, symbol->end) : "";
  };
  EXPECT_EQ(name(sorted.find(0x1018)), "alias 1020");
  EXPECT_THAT(std::string(sorted.modules()), testing::StartsWith("0000000000009000"));
  const profile::Symbols all = profile::parse_kallsyms(text)[""];
  for (std::uint64_t address = 0; address < 0x9100; address += 8)
    ASSERT_EQ(name(sorted.find(address)), name(find_symbol(all, address))) << address;
  EXPECT_TRUE(
      profile::SortedKallsyms("0000000000000000 T hidden\n0000000000000000 t too\t[module]\n").empty());
}

class LiveStream : public testing::Test {
 protected:
  static constexpr std::uint32_t kPid = 7;

  void sample(std::uint64_t address) {
    encoder.sample({address, kPid, kPid, ++time, 0, 1}, PERF_RECORD_MISC_USER, {});
  }
  /// The thread and function of each sample since the last call.
  std::vector<std::string> names() {
    losses = stream->feed(encoder.take()).value();
    std::vector<std::string> found;
    while (const profile::Sample* each = stream->next())
      found.push_back(format("{} {}", frames.names[each->comm], frames.symbol(stream->own_code().innermost)));
    return found;
  }

  static perfdata::EventType clock() {
    perfdata::EventType event{.ids = {1}, .name = "cpu-clock"};
    event.attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                             PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN;
    event.attr.sample_id_all = 1;
    return event;
  }

  Scratch root;
  std::uint64_t time = 1;
  std::vector<std::string> losses;
  perfdata::Encoder encoder{clock()};
  profile::Frames frames;
  std::unique_ptr<profile::SampleStream> stream =
      profile::SampleStream::open(perfdata::Reader::of_live(std::array{clock()}), frames,
                                  {.sources = {root.path()}})
          .value();
};

TEST_F(LiveStream, LearnsOfMappingsNamesAndJitCodeThatComeLater) {
  encoder.comm({kPid, kPid, "first"});
  encoder.map(
      {.pid = kPid, .tid = kPid, .start = 0x1000, .size = 0x1000, .protection = PROT_EXEC, .path = "//anon"});
  sample(0x1010);
  sample(0x5010);
  EXPECT_THAT(names(), testing::ElementsAre("first [unknown]", "first [unknown]"));

  root.write("tmp/perf-7.map", "1000 20 early\n5000 20 late\n");
  encoder.comm({kPid, kPid, "second"}, ++time);
  encoder.map(
      {.pid = kPid, .tid = kPid, .start = 0x5000, .size = 0x1000, .protection = PROT_EXEC, .path = "//anon"},
      ++time);
  sample(0x1010);
  sample(0x5010);
  EXPECT_THAT(names(), testing::ElementsAre("second early", "second late"));
  EXPECT_THAT(names(), testing::IsEmpty());
}

TEST_F(LiveStream, TellsOfEachLossOnce) {
  encoder.lost(12);
  names();
  EXPECT_THAT(losses, testing::ElementsAre(testing::StartsWith("12 samples were lost")));
  names();
  EXPECT_THAT(losses, testing::IsEmpty());
}

}  // namespace
}  // namespace pmukit::test
