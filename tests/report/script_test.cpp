// `script`, and the oddities that real recordings have.
#include "base/file.hpp"
#include "report_fixture.hpp"
#include "support/probe.hpp"

namespace pmukit::test {
namespace {

using testing::HasSubstr;

TEST(Script, PrintsSamplesInOrderOfTimeInPerfsLayout) {
  MadeUp made;
  made.samples(1, {"main", "late"}, {.time = 2'000'003'999, .cpu = 1, .period = 5});
  made.samples(1, {"main"}, {.time = 1'500'000'000});
  EXPECT_EQ(run_on(made, "script").out,
            "demo     7 [000]     1.500000:          1 page-faults: \n"
            "\t          100008 main+0x8 (/tmp/perf-7.map)\n\n"
            "demo     7 [001]     2.000003:          5 page-faults: \n"
            "\t          100018 late+0x8 (/tmp/perf-7.map)\n"
            "\t          100008 main+0x8 (/tmp/perf-7.map)\n\n");
  EXPECT_EQ(run_on(made, "script", {"-G", "--ns", "-F", "pid,tid,time,ip,sym", "-S", "late"}).out,
            "    7/7         2.000003999:            100018 late\n");
  EXPECT_THAT(run_on(made, "script", {"-F", "+brstack"}).err, HasSubstr("samples have no brstack"));
  EXPECT_THAT(run_on(made, "script", {"-F", "colour"}).err, HasSubstr("use comm, pid"));
}

TEST(Script, ShowsContextSwitchesAmongSamples) {
  MadeUp made;
  made.samples(1, {"main"}, {.time = 2000});
  perfdata::put_record(made.records, PERF_RECORD_SWITCH,
                       PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT,
                       bytes_of(7, 7) + words_of({3000, 0}));
  perfdata::put_record(made.records, PERF_RECORD_SWITCH, 0, bytes_of(7, 7) + words_of({1000, 0}));
  EXPECT_EQ(
      run_on(made, "script", {"--show-switch-events", "-F", "time"}).out,
      "    0.000001: PERF_RECORD_SWITCH IN\n    0.000002: \n    0.000003: PERF_RECORD_SWITCH OUT preempt\n");
}

TEST(Script, PrintsATracepointsFieldsByItsRecordedFormat) {
  const std::string layout =
      "name: open\nID: 40\nformat:\n\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
      "\tfield:int flags;\toffset:4;\tsize:4;\tsigned:1;\n\tfield:char "
      "file[4];\toffset:8;\tsize:4;\tsigned:0;\n\n"
      "print fmt: \"file=%s flags=%d\", REC->file, REC->flags\n";
  using namespace std::string_literals;
  const std::string tracing = "\x17\x08\x44tracing0.6\0\0\x08"s + bytes_of(4096) + "header_page\0"s +
                              words_of({0}) + "header_event\0"s + words_of({0}) + bytes_of(0, 1) + "fs\0"s +
                              bytes_of(1) + words_of({layout.size()}) + layout;
  // perf's follows its record, and simpleperf's is inside it.
  for (const bool inside : {false, true}) {
    MadeUp made(PERF_SAMPLE_RAW);
    made.event.name.clear();
    made.event.attr.type = PERF_TYPE_TRACEPOINT;
    made.event.attr.config = 40;
    perfdata::put_record(made.records, perfdata::kTracingDataRecord, 0,
                         bytes_of(static_cast<int>(tracing.size())) + (inside ? tracing : ""));
    if (!inside) made.records += tracing;
    made.samples(1, {"main"}, {.tail = bytes_of(12, 40, -2) + "a\x1b\0\0"s});
    EXPECT_EQ(run_on(made, "script", {"-F", "event,trace"}).out, "fs:open: file=a\\x1b flags=-2\n");
  }
}

TEST(Script, AgreesWithPerfOnARealRecording) {
  PMUKIT_NEEDS(counting);
  if (!has_program("perf")) GTEST_SKIP() << "perf is not installed";
  const Scratch folder;
  const auto shell = [&](const std::string& script) {
    return run_shell(format("cd {0} && HOME={0} {1}", folder.path(), script));
  };
  ASSERT_EQ(
      shell("perf record -q -N --no-bpf-event -e page-faults:u -c 1 --sample-cpu -- sh -c 'ls | wc'").status,
      0);
  // Versions of perf differ in the widths of their columns.
  const std::string flags = " script --ns -F comm,pid,tid,cpu,time,period,event,ip,dso | tr -s ' '";
  const std::string ours = shell("$PMUKIT" + flags).out;
  EXPECT_THAT(ours, HasSubstr(" wc "));
  EXPECT_EQ(ours, shell("perf" + flags).out);
}

TEST(Recordings, NameEventsThatHaveNoStoredName) {
  MadeUp made;
  made.event.name.clear();
  made.event.attr.type = PERF_TYPE_HARDWARE;
  made.event.attr.config = PERF_COUNT_HW_INSTRUCTIONS;
  made.event.attr.exclude_kernel = 1;
  made.samples(1, {"main"});
  EXPECT_EQ(run_on(made, "script", {"-F", "event"}).out, "instructions:u: \n");
}

TEST(Recordings, JoinDeferredUserCallChains) {
  MadeUp made;
  constexpr std::uint64_t kCookie = 0x100000001;
  made.sample_at(PERF_RECORD_MISC_KERNEL, 0xffff0000,
                 {PERF_CONTEXT_KERNEL, 0xffff0000, static_cast<std::uint64_t>(-640), kCookie}, {});
  perfdata::put_record(made.records, 22, 0,
                       words_of({kCookie, 2, made.address_of("leaf"), made.address_of("main"), 0, 0, 0}));
  EXPECT_EQ(run_on(made, "report",
                   {"--format", "folded", "--kallsyms", made.root.write("kallsyms", "ffff0000 T enter\n")})
                .out,
            "demo;main;leaf;enter 1\n");
}

TEST(Recordings, PassOverSimpleperfsRecordsAndMentionATrace) {
  MadeUp made;
  perfdata::put_record(made.records, 32769, 0, "symbols.");
  perfdata::put_record(made.records, perfdata::kAuxTraceRecord, 0, words_of({16, 0, 0, 0, 0}));
  made.records += "sixteen of trace";
  made.samples(1, {"main"});
  const Outcome outcome = run_on(made, "report", {"--format", "folded"});
  EXPECT_EQ(outcome.out, "demo;main 1\n");
  EXPECT_THAT(outcome.err, HasSubstr("16 bytes of a hardware trace"));
}

TEST(Recordings, KeepTheirSamplesBesideABadListOfBuildIds) {
  MadeUp made;
  made.samples(1, {"main"});
  perfdata::put_build_id(made.build_ids, "/bin/good", "01234567890123456789", false);
  made.build_ids += std::string(12, '\0');
  const Outcome outcome = run_on(made, "report", {"--format", "folded"});
  EXPECT_EQ(outcome.out, "demo;main 1\n");
  EXPECT_THAT(outcome.err, HasSubstr("build ids can't all be read"));
  EXPECT_EQ(run_pmukit({"buildid-list", "-i", made.write()}).out,
            "3031323334353637383930313233343536373839 /bin/good\n");
}

}  // namespace
}  // namespace pmukit::test
