// What `record` does to files: its output, the cache of binaries, and archives.
#include "fixture.hpp"

namespace pmukit::test {
namespace {

using testing::HasSubstr;
using testing::Not;

using RecordedFiles = Sampling;

TEST_F(RecordedFiles, ACommandThatCannotRunChangesNeitherRecording) {
  record_faults("./sampled faults && $PMUKIT record true && cksum perf.data* >before");
  EXPECT_EQ(shell("$PMUKIT record ./typo").status, 127);
  EXPECT_EQ(shell("$PMUKIT record -e page-fualts true").status, 125);
  EXPECT_EQ(shell("$PMUKIT record -p 2147483647").status, 125);
  must_run("test -s perf.data.old && cksum perf.data* | cmp - before");
}

TEST_F(RecordedFiles, TheOutputNeverReplacesTheProgram) {
  EXPECT_EQ(shell("cp sampled copy; $PMUKIT record -o sampled ./sampled").status, 125);
  must_run("cmp sampled copy");
}

TEST_F(RecordedFiles, ASecondRecordingToOneNameIsRefusedWhileTheFirstRuns) {
  const Outcome outcome = record_faults("sh -c './sampled faults; $PMUKIT record touch ran; echo $?'");
  EXPECT_EQ(outcome.out, "125\n");
  must_run("test ! -e ran && test ! -e perf.data.old");
  EXPECT_THAT(report(), has_faults("touch_few", 100));
}

TEST_F(RecordedFiles, StandardOutputByAnyNameIsKeptFromTheCommand) {
  for (const char* rest :
       {"/dev/stdout ./sampled say faults >stream", "/dev/fd/1 ./sampled say faults | cat >stream"}) {
    record_faults(format("-o {}", rest));
    EXPECT_THAT(report("-i stream"), has_faults("touch_few", 100)) << rest;
  }
  EXPECT_EQ(shell("$PMUKIT record -o - touch ran >both 2>&1").status, 125);
  must_run("test ! -e ran");
}

TEST_F(RecordedFiles, SigtermEndsAWaitForAFifosReader) {
  EXPECT_EQ(shell("mkfifo fifo; timeout -k 60 0.3 $PMUKIT record -o fifo touch ran").status, 124);
  must_run("test ! -e ran");
  // This reader reads nothing.
  const Outcome outcome = shell(
      "exec 3<>fifo; $PMUKIT record -e page-faults:u -c 1 -o fifo sh -c "
      "'./sampled faults faults faults faults faults faults; kill $PPID; exec sleep 100'");
  EXPECT_EQ(outcome.status, 125);
  EXPECT_THAT(outcome.err, HasSubstr("stopped reading"));
}

TEST_F(RecordedFiles, CompressionKeepsEverySample) {
  record_faults("-g -o plain ./sampled faults faults faults");
  record_faults("-g -z ./sampled faults faults faults");
  EXPECT_THAT(report(), has_faults("touch_few", 300));
  EXPECT_LT(3 * std::stoull(must_run("stat -c %s perf.data").out),
            std::stoull(must_run("stat -c %s plain").out));
}

TEST_F(RecordedFiles, EachSwitchedFileStandsAlone) {
  must_run(
      std::string(kStartWaiting) +
      "$PMUKIT record -e page-faults:u -c 1 --switch-output -p $pid -- sh -c "
      "'kill -USR2 $PPID; until ls perf.data.2* >/dev/null 2>&1; do sleep 0.01; done; echo >&4; read _ <&5'");
  const std::string names = must_run("ls perf.data*").out;
  const std::vector<std::string_view> files = split(names, '\n');
  ASSERT_THAT(files, testing::ElementsAre(testing::MatchesRegex("perf.data.[0-9]{16}"), testing::_));
  EXPECT_THAT(report(format("-i {}", files[1])), has_faults("touch_few", 100));
  EXPECT_THAT(report(format("-s comm -i {}", files[1])), testing::ElementsAre(testing::Key("sampled")));
}

TEST_F(RecordedFiles, SwitchingBySizeLosesNoSample) {
  record_faults("--switch-output=10K sh -c './sampled faults; sleep 0.6; ./sampled faults'");
  const std::string names = must_run("ls perf.data*").out;
  std::uint64_t faults = 0;
  for (const std::string_view file : split(names, '\n')) faults += report(format("-i {}", file))["touch_few"];
  EXPECT_GT(split(names, '\n').size(), 1U);
  EXPECT_THAT(faults, about(200));
}

TEST_F(RecordedFiles, ARecordingOutlivesItsBinaries) {
  record_faults("./sampled faults load ./libplugin_one.so");
  must_run("cp sampled_bare sampled && rm libplugin_one.so");
  EXPECT_THAT(report(), testing::AllOf(has_faults("touch_few", 100), has_faults("touch_in_one", 30)));
  EXPECT_THAT(must_run("$PMUKIT report").err, Not(HasSubstr("changed")));
  EXPECT_EQ(must_run("stat -c %a .cache/pmukit/buildid").out, "700\n");
}

TEST_F(RecordedFiles, TheCacheDropsWhatWasRecordedLongestAgoAndNothingElse) {
  must_run(
      "mkdir -p store/aa store/bb store/notes && truncate -s 50M store/aa/elf store/bb/elf store/notes/elf "
      "&& "
      "touch -d 2001-01-01 store/notes store/aa && touch -d 2002-01-01 store/bb");
  must_run(
      "PMUKIT_BUILDID_DIR=$PWD/store PMUKIT_BUILDID_MB=90 $PMUKIT record -e page-faults:u -c 1 ./sampled "
      "faults");
  must_run("test ! -e store/aa && test -e store/bb/elf && test -e store/notes/elf");
  must_run("cmp sampled store/$(readelf -n sampled | sed -n 's/.*Build ID: //p')/elf");
}

TEST_F(RecordedFiles, ALargeBinaryIsKeptInTheBackground) {
  record_faults("sh -c 'truncate -s 100M sampled && ./sampled faults' | cat");
  must_run(
      "id=$(readelf -n sampled | sed -n 's/.*Build ID: //p'); "
      "timeout 60 sh -c \"until cmp -s sampled .cache/pmukit/buildid/$id/elf; do sleep 0.05; done\"");
}

TEST_F(RecordedFiles, WithoutBuildIdsNoneIsRecordedOrKept) {
  record_faults("-B ./sampled faults");
  must_run("test ! -e .cache");
  EXPECT_THAT(report(), has_faults("touch_few", 100));
  const std::string id = must_run("readelf -n sampled | sed -n 's/.*Build ID: //p'").out;
  EXPECT_THAT(must_run("od -An -v -tx1 perf.data | tr -d ' \\n'").out, Not(HasSubstr(std::string(trim(id)))));
}

TEST_F(RecordedFiles, AnArchiveIsReportedWhereNoBinaryIs) {
  record_faults("-N -g ./sampled faults load ./libplugin_one.so");
  must_run(
      "$PMUKIT archive && mkdir far && tar -C far -xf perf.data.tar.gz && rm -rf sampled lib*.so perf.data "
      ".cache");
  EXPECT_THAT(report("-i far/perf.data"),
              testing::AllOf(has_faults("touch_few", 100), has_faults("touch_in_one", 30)));
  EXPECT_EQ(shell("$PMUKIT archive -i far/perf.data -o far/perf.data").status, 2);
}

}  // namespace
}  // namespace pmukit::test
