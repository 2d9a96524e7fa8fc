// perf reads what pmukit records, pmukit reads what perf records, and their counts agree.
#include <unistd.h>

#include "fixture.hpp"

namespace pmukit::test {
namespace {

class BesidePerf : public Sampling {
 protected:
  void SetUp() override {
    if (!has_program("perf")) GTEST_SKIP() << "perf is not installed";
    Sampling::SetUp();
  }

  /// perf's samples by one sort key. It shows a bare address where pmukit says [unknown].
  Counts perf_report(const std::string& key) const {
    return counts_in(
        must_run(
            format(
                "perf report --stdio --no-demangle --no-children -g none -q -t '|' -F sample,{} >rows && "
                R"(sed -E 's/ +$//; s/^ *([0-9]+) *\| *(\[.\] )?(.*)/\3 \1/; s/^(0x|0000)[0-9a-f]* /[unknown] /' rows)",
                key))
            .out);
  }

  void expect_same_counts() const {
    EXPECT_EQ(report("-s comm"), perf_report("comm"));
    // perf stretches symbols that have no size over the stubs after them, and misnames some stubs.
    const auto comparable = [](const Counts& all) {
      Counts counts;
      for (const auto& [name, samples] : all) {
        const bool is_stub = name.ends_with("@plt") || name == "_init" || name == "[unknown]";
        counts[is_stub ? "stubs and unknown" : name] += samples;
      }
      return counts;
    };
    // The C library has several names for a function, and perf shows another.
    const std::string own = "'sampled,libplugin_one.so,[kernel.kallsyms]'";
    EXPECT_EQ(report("-s dso"), perf_report("dso"));
    const Counts ours = report("--no-demangle --no-inline -d " + own);
    EXPECT_GT(ours.size(), geteuid() == 0 ? 5U : 0U);  // Most of the names are the kernel's.
    EXPECT_EQ(comparable(ours), comparable(perf_report("sym -d " + own)));
  }
};

constexpr const char* kProgram = " -- ./sampled faults threads fork spin load ./libplugin_one.so";
constexpr const char* kPerfRecord = "perf record -q -N --no-bpf-event ";

TEST_F(BesidePerf, PerfReadsOurRecording) {
  const std::uint64_t samples =
      number_before(must_run(format("$PMUKIT record -e cpu-clock -g{}", kProgram)).err, " samples (");
  expect_same_counts();
  EXPECT_EQ(must_run("perf script -F tid | wc -l").out, format("{}\n", samples));
  const std::string id = must_run("readelf -n sampled | sed -n 's/.*Build ID: //p'").out;
  EXPECT_THAT(must_run("perf buildid-list").out,
              testing::HasSubstr(format("{} {}", trim(id), folder.path("sampled"))));
}

TEST_F(BesidePerf, PerfReadsOurStreamAndUnwindsOurStacks) {
  record_faults("-o - ./sampled faults >stream");
  EXPECT_THAT(std::stoull(must_run("cat stream | perf script -i - | grep -c touch_few").out), about(100));
#if defined(__x86_64__)
  record_faults("--call-graph dwarf,512 ./sampled_bare faults");
  EXPECT_THAT(std::stoull(must_run("perf script --no-inline | grep -c ' middle+'").out), about(300));
#endif
}

TEST_F(BesidePerf, PerfReadsOurTracepoints) {
  PMUKIT_NEEDS(tracepoints);
  must_run("$PMUKIT record -e syscalls:sys_enter_madvise ./sampled faults");
  EXPECT_THAT(must_run("perf script").out,
              testing::HasSubstr(format("len_in: 0x{:08x}", 300 * getpagesize())));
}

TEST_F(BesidePerf, PerfReadsOurWholeStacksCompressedOrNot) {
  for (const char* flags : {"", "-z", "-z -o - >perf.data"}) {
    record_faults(format("-g {} ./sampled_bare faults faults faults", flags));
    const Outcome stacks = must_run(
        "perf script -i perf.data --no-inline -F ip,sym | tr -d '\\n\\t ' | "
        "grep -oE 'touch_few[0-9a-f]+outer[0-9a-f]+main' | wc -l");
    EXPECT_THAT(std::stoull(stacks.out), about(300)) << flags;
  }
}

TEST_F(BesidePerf, PerfWeighsWaitsByTheirDurationAndShowsTheirState) {
  must_run("$PMUKIT record --wall ./stacks_bare sleep");
  const std::string first =
      must_run("perf report --stdio --no-children -g none -q -F overhead,sym 2>/dev/null | head -1").out;
  EXPECT_THAT(first, testing::HasSubstr("[sleeping]"));
}

TEST_F(BesidePerf, WeReadPerfsRecording) {
  // Without its cache of binaries, perf would have no names for the vDSO.
  must_run(format("perf record -q --no-bpf-event -e cpu-clock{} -g{}",
                  geteuid() == 0 ? "" : ":u --user-callchains", kProgram));
  expect_same_counts();
}

TEST_F(BesidePerf, WeReadPerfsCompressedAndPipedRecordings) {
  for (const char* flags : {"-z", "-o - >perf.data", "-z -o - >perf.data"}) {
    must_run(format("{}-e page-faults:u -c 1 {} ./sampled faults threads", kPerfRecord, flags));
    EXPECT_THAT(report("-i - <perf.data"),
                testing::AllOf(has_faults("touch_few", 100), has_faults("touch_in_thread", 140)))
        << flags;
  }
}

TEST_F(BesidePerf, BothReadAGroupThatItsLeaderSamples) {
  for (const char* recorder : {kPerfRecord, "$PMUKIT record "}) {
    must_run(format("{}-e '{{page-faults,minor-faults}}:Su' -c 1 ./sampled faults", recorder));
    // A fault is minor only once it is handled, so each shows in the leader's next sample.
    EXPECT_NEAR(static_cast<double>(report("-e minor-faults")["touch_few"]), 100, 4) << recorder;
    EXPECT_THAT(std::stoull(must_run("perf script | grep -c 'minor-faults.*touch_few'").out),
                report("-e minor-faults")["touch_few"]);
  }
}

}  // namespace
}  // namespace pmukit::test
