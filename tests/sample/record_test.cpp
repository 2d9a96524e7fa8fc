// `record` and `report` together, on the running kernel.
#include <unistd.h>

#include "fixture.hpp"

namespace pmukit::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ContainsRegex;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Key;
using testing::Not;

TEST_F(Sampling, NamesFunctionsAcrossThreadsForkDlopenAndExec) {
  record_faults(
      "./sampled faults threads fork load ./libplugin_one.so load ./libplugin_two.so exec ./sampled_bare "
      "faults");
  EXPECT_THAT(report(), AllOf(has_faults("shapes::touch_many<int>", 600), has_faults("touch_in_thread", 140),
                              has_faults("touch_in_child", 50), has_faults("touch_in_one", 30),
                              has_faults("touch_in_two", 20)));
  EXPECT_THAT(report("-s dso -S touch_few"),
              AllOf(has_faults("sampled", 100), has_faults("sampled_bare", 100)));
  EXPECT_THAT(report("-s comm -S touch_few"),
              AllOf(has_faults("sampled", 100), has_faults("sampled_bare", 100)));
  EXPECT_EQ(report("-s tid -S touch_in_thread").size(), 2U);
  const std::string line =
      must_run("grep -n 'TOUCH(300)' " + source_path("tests/sample/workload/sampled.cpp")).out;
  EXPECT_THAT(report("-s srcline"),
              has_faults(EndsWith(format("/sampled.cpp:{}", cut(line, ':').first)), 600));
}

TEST_F(Sampling, NoInheritLeavesChildrenOut) {
  record_faults("-i --strict ./sampled faults fork");
  EXPECT_THAT(report(), AllOf(has_faults("touch_few", 100), Not(Contains(Key("touch_in_child")))));
}

TEST_F(Sampling, RecordsStacksByFramePointer) {
  record_faults("--call-graph fp ./sampled faults");
  EXPECT_THAT(folded(), AllOf(has_faults(EndsWith(";main;outer;middle;shapes::touch_many<int>"), 300),
                              has_faults(EndsWith(";main;outer;touch_few"), 100)));
}

#if defined(__x86_64__) || defined(__aarch64__)
TEST_F(Sampling, UnwindsCodeWithoutFramePointers) {
  record_faults("--call-graph dwarf,512 ./sampled_bare faults load ./libplugin_one.so");
  EXPECT_THAT(
      folded(),
      AllOf(has_faults(ContainsRegex("^sampled_bare;_start;.*;main;outer;middle;shapes::touch_many<int>$"),
                       300),

            has_faults(EndsWith(";main;in_library;run;touch_in_one"), 30)));
  record_faults("--call-graph dwarf,16384 ./sampled_bare signal");
  EXPECT_THAT(folded(), has_faults(ContainsRegex(";main;in_handler;.*;touch_in_handler$"), 10));
}
#endif

TEST_F(Sampling, SamplesSeveralEventsEachAtItsOwnPeriod) {
  must_run("$PMUKIT record -e page-faults/period=1/u,minor-faults:u -c 10 ./sampled faults");
  EXPECT_THAT(report("-e page-faults"), has_faults("touch_few", 100));
  // The period runs apart on each CPU that the program visits.
  EXPECT_NEAR(static_cast<double>(report("-e minor-faults")["shapes::touch_many<int>"]), 30, 3);
}

TEST_F(Sampling, AttachesToARunningProcessWhoseFileIsKnownOnlyFromProc) {
  must_run(std::string(kStartWaiting) +
           "$PMUKIT record -e page-faults:u -c 1 -p $pid -- sh -c 'echo >&4; read _ <&5'; wait $pid");
  EXPECT_THAT(report(), AllOf(has_faults("touch_few", 100), has_faults("touch_in_thread", 140)));
}

TEST_F(Sampling, EndsWhenTheProcessDoes) {
  must_run(std::string(kStartWaiting) +
           "$PMUKIT record -e page-faults:u -c 1 -p $pid & until [ -s perf.data ]; do sleep 0.01; done; echo "
           ">&4; wait $!");
  EXPECT_THAT(must_run("$PMUKIT report").err, Not(HasSubstr("cut short")));
}

TEST_F(Sampling, SamplesEveryCpuOrOne) {
  PMUKIT_NEEDS(system_wide);
  const Outcome outcome = must_run(
      std::string(kStartWaiting) +
      "$PMUKIT record -e page-faults:u -c 1 -N -m 4M -a -- sh -c 'echo >&4; read _ <&5' && echo $pid");
  EXPECT_THAT(report("--pid " + std::string(trim(outcome.out))), has_faults("touch_few", 100)) << outcome.err;
  const std::string cpu = std::to_string(sched_getcpu());
  record_faults(format("-N -m 4M -C {0} taskset -c {0} ./sampled faults", cpu));
  EXPECT_THAT(report("-s cpu"), testing::ElementsAre(Key(cpu)));
}

TEST_F(Sampling, ReceivedPlusLostIsWhatWasSent) {
  PMUKIT_NEEDS(lost_samples);
  const Outcome outcome = record_faults("-m 1 ./sampled faults stop-parent faults faults wake-parent faults");
  const std::uint64_t received = number_before(outcome.err, " samples (");
  const std::uint64_t lost = number_before(outcome.err, " lost,");
  EXPECT_GT(lost, 600U);
  const Outcome shown = must_run("$PMUKIT report");
  EXPECT_EQ(number_before(shown.out, " samples of"), received);
  EXPECT_EQ(number_before(shown.err, " samples were lost"), lost);
  // Start-up faults vary a little from run to run.
  const std::uint64_t sent =
      number_before(record_faults("./sampled faults wake-parent faults faults faults").err, " samples (");
  EXPECT_NEAR(static_cast<double>(received + lost), static_cast<double>(sent), 12);
}

TEST_F(Sampling, KeepsTheOldFileAndReturnsTheCommandsStatus) {
  EXPECT_EQ(shell("umask 0; echo old >perf.data; $PMUKIT record sh -c 'exit 7'").status, 7);
  EXPECT_EQ(must_run("cat perf.data.old; stat -c %a perf.data").out, "old\n600\n");
  EXPECT_EQ(shell("$PMUKIT record -o other sh -c 'kill -TERM $$'").status, 143);
  EXPECT_EQ(shell("rm perf.data.old; echo kept >perf.data; $PMUKIT record ./absent").status, 127);
  EXPECT_EQ(shell("$PMUKIT record -e no-such-event touch ran").status, 125);
  EXPECT_EQ(must_run("test ! -e ran && cat perf.data").out, "kept\n");
}

TEST_F(Sampling, AKilledRecordingIsReadAsCutShort) {
  shell(
      "$PMUKIT record -e page-faults:u -c 1 sh -c './sampled faults; "
      "until $PMUKIT report -S touch_few 2>&1 | grep -q \" 10[0-9] .*touch_few\"; do sleep 0.1; done; kill "
      "-KILL $PPID'");
  EXPECT_THAT(must_run("$PMUKIT report").err, HasSubstr("cut short"));
  EXPECT_THAT(report(), has_faults("touch_few", 100));
}

TEST_F(Sampling, AFailedWriteLetsTheCommandFinish) {
  const Outcome outcome = shell(
      "ulimit -f 40; $PMUKIT record -e page-faults:u -c 1 -m 16 sh -c "
      "'./sampled faults faults faults; sleep 0.3; echo finished'");
  EXPECT_EQ(outcome.status, 125);
  EXPECT_EQ(outcome.out, "finished\n");
  EXPECT_THAT(outcome.err, HasSubstr("File too large"));
  EXPECT_THAT(must_run("$PMUKIT report").err, HasSubstr("cut short"));
}

TEST_F(Sampling, StreamsThroughAPipeThatTheCommandCannotSpoil) {
  record_faults("-o - ./sampled say faults | $PMUKIT report -i - --format folded >folded");
  EXPECT_THAT(counts_in(must_run("cat folded").out), has_faults("sampled;touch_few", 100));
}

TEST_F(Sampling, NamesAChangedBinaryAndFindsTheRightOneUnderSymfs) {
  record_faults("-N ./sampled faults");
  must_run("mkdir -p \"tree$PWD\" && mv sampled \"tree$PWD\" && cp sampled_bare sampled");
  EXPECT_THAT(must_run("$PMUKIT report").err,
              HasSubstr("/sampled has changed since the recording (its build id was"));
  EXPECT_THAT(report("-d sampled"), testing::ElementsAre(Key("[changed since recording]")));
  EXPECT_THAT(report("--symfs tree"), has_faults("touch_few", 100));
}

TEST_F(Sampling, ReadsSeparateDebugFilesAndAsksNoServerUnbidden) {
  must_run(
      "objcopy --only-keep-debug sampled sampled.debug && objcopy -S --add-gnu-debuglink=sampled.debug "
      "sampled");
  record_faults("-N ./sampled faults");
  EXPECT_THAT(report(), has_faults("touch_few", 100));
  // A folder stands in for the server.
  must_run(
      "id=$(readelf -n sampled | sed -n 's/.*Build ID: //p'); mkdir -p server/buildid/$id; "
      "mv sampled.debug server/buildid/$id/debuginfo");
  const std::string command =
      "DEBUGINFOD_URLS=file://$PWD/server DEBUGINFOD_CACHE_PATH=$PWD/cache $PMUKIT report ";
  EXPECT_THAT(must_run(command + "&& test ! -e cache").out, Not(HasSubstr("touch_few")));
  EXPECT_THAT(must_run(command).err, HasSubstr("/sampled has no symbols for"));
  if (shell("/sbin/ldconfig -p | grep -q libdebuginfod").status != 0)
    GTEST_SKIP() << "libdebuginfod is not installed";
  EXPECT_THAT(must_run(command + "--debuginfod").out, HasSubstr("touch_few"));
}

TEST_F(Sampling, WorksWithoutRoot) {
  PMUKIT_NEEDS(unprivileged_counting);
  must_run(unprivileged() + "bin/pmukit record -e page-faults -c 1 -g ./sampled faults");
  EXPECT_THAT(folded(), has_faults(EndsWith("outer;touch_few"), 100));
}

TEST_F(Sampling, RefusesBadFlagsBeforeRunningAnything) {
  for (const auto& [flags, cause] :
       std::map<std::string, std::string>{{"-c 1 -F 1", "exclude each other"},
                                          {"-F 0", "give 1 or more"},
                                          {"-m 3X", "size of buffer"},
                                          {"--call-graph magic", "use fp, dwarf or lbr"},
                                          {"-e cs:u", "only in the kernel"},
                                          {"-e page-faults:G", "guest"},
                                          {"-e cpu-clock -b", "has branch records"},
                                          {"-j sideways", "kind of branch"},
                                          {"-k sundial", "unknown clock"},
                                          {"--filter 'a == 1' -e cs", "before any -e"},
                                          {"-e page-faults --filter 'a == 1'", "only a tracepoint"},
                                          {"--wall -e cs", "doesn't go with -e"},
                                          {"--switch-output=soon", "give signal"},
                                          {"--switch-output -o -", "needs a file"},
                                          {"--synth=much", "use all"},
                                          {"-u no-such-user", "no user"},
                                          {"--per-thread -a", "--per-thread doesn't go"},
                                          {"-e cpu-clock -c 5", "every 5 ns"},
                                          {"-e duration_time", "can't be sampled"},
                                          {"-e cpu-clock/overwrite/", "overwrite"},
                                          {"-a -p $$", "go with -a"}}) {
    const Outcome outcome = shell(format("$PMUKIT record {} -- echo ran", flags));
    EXPECT_EQ(outcome.status, 125) << flags;
    EXPECT_EQ(outcome.out, "") << flags;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
}

}  // namespace
}  // namespace pmukit::test
