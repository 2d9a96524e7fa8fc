// `pmukit stat` as a user runs it, on the running kernel. Nothing here needs a hardware PMU.
#include <unistd.h>

#include "base/file.hpp"
#include "base/format.hpp"
#include "records.hpp"
#include "scripted/sysroot.hpp"
#include "support/probe.hpp"

namespace pmukit::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

const std::string kStores = "mem:0x20000000:w:u";

/// Starts four threads that will store 1000 times each, with a fifth, when the command $GO is run.
const std::string kWaitingThreads =
    R"(mkfifo in out; $CHORES threads 4 1000 <in >out & exec 3>in 4<out; read x <&4
GO='echo >&3; read x <&4'
)";

class Stat : public testing::Test {
 protected:
  void SetUp() override { PMUKIT_NEEDS(counting); }
};

class StatWithBreakpoints : public Stat {
 protected:
  void SetUp() override { PMUKIT_NEEDS(breakpoints); }
};

class StatSystemWide : public testing::Test {
 protected:
  void SetUp() override { PMUKIT_NEEDS(system_wide); }
};

TEST_F(Stat, CountsEachPageFault) {
  const double few = run_stat("stat -e page-faults $CHORES faults 1000").value("page-faults");
  const double many = run_stat("stat -e page-faults $CHORES faults 6000").value("page-faults");
  EXPECT_NEAR(many - few, 5000, 15);  // Start-up varies with the layout of memory.
}

TEST_F(Stat, CountsEachSystemCall) {
  PMUKIT_NEEDS(tracepoints);
  const auto output =
      run_stat("stat -e 'syscalls:sys_*_write' dd if=/dev/zero of=/dev/null count=777 status=none");
  EXPECT_EQ(output.value("syscalls:sys_enter_write"), 777);
  EXPECT_EQ(output.value("syscalls:sys_exit_write"), 777);
}

TEST_F(StatWithBreakpoints, CountsChildrenUnlessToldNotTo) {
  const std::string work = " sh -c '$CHORES stores 100; $CHORES stores 20 & wait; exec $CHORES stores 3'";
  EXPECT_EQ(run_stat("stat -e " + kStores + work).value(kStores), 123);
  EXPECT_EQ(run_stat("stat -i -e " + kStores + work).value(kStores), 3);
}

TEST_F(StatWithBreakpoints, CountsOldAndNewThreadsOnceEach) {
  const auto output = run_stat(kWaitingThreads + "stat -p $!,$! -t $! -e " + kStores + " sh -c \"$GO\"");
  EXPECT_EQ(output.value(kStores), 5000);
}

TEST_F(StatWithBreakpoints, ReportsEachThreadWithThoseThatItStarted) {
  const auto output = run_stat(kWaitingThreads + "stat -p $! --per-thread -e " + kStores + " sh -c \"$GO\"");
  ASSERT_EQ(output.records.size(), 5U) << output.err;
  for (const Record& record : output.records) {
    EXPECT_EQ(record["value"], 1000);
    EXPECT_EQ(record["comm"], "chores");
  }
}

TEST_F(StatWithBreakpoints, IntervalsAddUpToTheTotal) {
  auto records = run_stat("stat -I 5 --summary -e " + kStores +
                          " sh -c '$CHORES stores 900; sleep 0.03; $CHORES stores 99'")
                     .records;
  ASSERT_GE(records.size(), 2U);
  EXPECT_EQ(records.back()["value"], 999);
  EXPECT_FALSE(records.back().contains("time"));
  records.pop_back();
  int sum = 0;
  for (const Record& record : records) sum += record["value"].get<int>();
  EXPECT_EQ(sum, 999);
}

TEST_F(StatWithBreakpoints, RepeatsGiveTheMeanAndSpread) {
  const auto output =
      run_stat("stat -r 3 --pre 'echo >>runs' -e " + kStores + " sh -c '$CHORES stores $(wc -l <runs)00'");
  EXPECT_EQ(output.value(kStores), 200);
  EXPECT_EQ(output.only(kStores)["stddev"], 100);
  EXPECT_EQ(output.only(kStores)["runs"], 3);
}

TEST_F(Stat, EvaluatesAUsersFormulas) {
  const auto output = run_stat("stat -M 'half=faults/2,never=faults/(faults - faults)' true");
  EXPECT_EQ(output.value("half"), output.value("faults") / 2);
  EXPECT_TRUE(output.only("never")["value"].is_null());
  EXPECT_EQ(output.only("never")["reason"], "division by zero");
}

TEST_F(Stat, EndsWithTheTasksThatItAttachedTo) {
  for (const std::string flag : {"-p", "-t"}) {
    const auto output = run_stat("mkfifo in; cat in & stat -I 5 --pre ': >in' -e task-clock " + flag + " $!");
    EXPECT_EQ(output.status, 0) << output.err;
    EXPECT_FALSE(output.records.empty());
  }
}

TEST_F(Stat, ReturnsTheCommandsStatusInEveryMode) {
  for (const std::string flags : {"", "-I 10", "-r 2", "--exact", "-D 1", "--timeout 60000", "-p $$"}) {
    EXPECT_EQ(run_stat("stat " + flags + " sh -c 'exit 7'").status, 7) << flags;
    EXPECT_EQ(run_stat("stat " + flags + " sh -c 'kill -9 $$'").status, 137) << flags;
  }
  const auto missing = run_stat("stat ./absent");
  EXPECT_EQ(missing.status, 127);
  EXPECT_TRUE(missing.records.empty());
  EXPECT_EQ(run_stat(": >plain; stat ./plain").status, 126);
}

TEST_F(Stat, PrintsCountsAfterATimeoutOrASignal) {
  const auto timed_out = run_stat("stat -e task-clock --timeout 20 sleep 100");
  EXPECT_EQ(timed_out.status, 143);
  EXPECT_EQ(timed_out.records.size(), 1U);
  const auto interrupted = run_stat("stat -e task-clock -r 5 sh -c 'kill -TERM $PPID; exec sleep 100'");
  EXPECT_EQ(interrupted.status, 143);
  EXPECT_GT(interrupted.value("task-clock"), 0);
  const auto control_c = run_stat(
      "env --default-signal=INT setsid -w $PMUKIT stat -x, -e task-clock sh -c 'kill -INT 0; exec sleep "
      "100'");
  EXPECT_EQ(control_c.status, 130);
  EXPECT_THAT(control_c.err, HasSubstr(",msec,task-clock,"));
}

TEST_F(Stat, ADelayThatOutlastsTheCommandGivesNoZero) {
  const Record record = run_stat("stat -D 60000 -e page-faults true").only("page-faults");
  EXPECT_EQ(record["status"], "not_counted");
  EXPECT_TRUE(record["value"].is_null());
}

TEST_F(Stat, TheCommandsStreamsSignalsDescriptorsAndLimitsAreItsOwn) {
  const std::string probe =
      "sh -c 'cat; ulimit -Sn; ls /proc/self/fd; exec grep -E ^Sig[BI] /proc/self/status'";
  const std::string setting = "ulimit -Sn 40; trap '' USR1; echo text | ";
  const std::string events = join(std::vector<std::string>(100, "page-faults"), ",");
  const auto counted =
      run_stat(setting + "stat -o counts -e " + events + " " + probe + "; grep -c exact counts");
  EXPECT_EQ(counted.out, run_stat(setting + probe).out + "100\n") << counted.err;

  const auto over_limit = run_stat("ulimit -n 40; stat -e " + events + " echo ran");
  EXPECT_EQ(over_limit.status, 125);
  EXPECT_THAT(over_limit.err, ContainsRegex("needs 1[0-9][0-9] file descriptors, and the limit is 40"));
}

TEST_F(Stat, EachRunReadsTheSameInputFile) {
  EXPECT_EQ(run_stat("echo text >in; stat -r 2 cat <in").out, "text\ntext\n");
}

TEST_F(Stat, RunsWithWhatCanBeCountedUnlessStrictOrNothingCan) {
  const auto partly = run_stat("stat -e page-faults,cylces sh -c 'echo ran >&2'");
  EXPECT_THAT(partly.err, ContainsRegex("did you mean 'cycles'.*ran"));
  EXPECT_EQ(partly.only("cylces")["status"], "unsupported");
  for (const std::string flags : {"--strict -e page-faults,cylces", "-e cylces", "-e software/config=999/"}) {
    const auto refused = run_stat("stat " + flags + " echo ran");
    EXPECT_EQ(refused.status, 125) << flags;
    EXPECT_EQ(refused.out, "") << flags;
  }
}

TEST_F(Stat, TellsAnotherCpusEventFromAMissingPmu) {
  const std::string in_vm = R"(mkdir -p proc sys/bus/event_source/devices
printf 'vendor_id: GenuineIntel\ncpu family: 6\nmodel: 60\nflags: hypervisor\n' >proc/cpuinfo; stat --sysroot . )";
  EXPECT_THAT(run_stat(in_vm + "-e PM_CYC true").err, HasSubstr("power8"));
  EXPECT_THAT(run_stat(in_vm + "-e L2_RQSTS.MISS true").err,
              HasSubstr("virtual machine has no hardware PMU"));
}

TEST_F(Stat, WithoutPrivilegeSaysWhatWasLeftOut) {
  if (trim(read_text_file("/proc/sys/kernel/perf_event_paranoid").value_or("")) != "2") {
    GTEST_SKIP() << "it needs kernel.perf_event_paranoid to be 2";
  }
  const std::string drop = geteuid() == 0 ? "setpriv --bounding-set -all " : "";
  const auto output =
      run_stat(drop + "$PMUKIT stat --format json -e page-faults,context-switches sleep 0.01");
  EXPECT_EQ(output.status, 0);
  EXPECT_GT(output.value("page-faults"), 0);
  EXPECT_EQ(output.only("page-faults")["user_only"], true);
  EXPECT_TRUE(output.only("context-switches")["value"].is_null());
  EXPECT_THAT(output.err, HasSubstr("kernel mode is left out"));
  EXPECT_THAT(run_stat(drop + "$PMUKIT stat -a true").err, HasSubstr("no permission to count system-wide"));
}

TEST_F(Stat, RefusesFlagsThatMakeNoSense) {
  for (const std::string flags :
       {"-I 0",         "-r -1",      "-p x",        "-p 2147483647",
        "-C 60000",     "-C 3-1",     "-p 1 -a",     "-A",
        "--per-thread", "-r 2 -I 10", "-x, -j",      "-o absent/file",
        "-e ''",        "-e '{cs'",   "-G absent",   "--interval-count 2",
        "--td-level 0", "-M absent",  "--pre false", "-e software/config=2,cpu=0/"}) {
    const auto output = run_stat("stat " + flags + " echo ran");
    EXPECT_EQ(output.status, 125) << flags;
    EXPECT_EQ(output.out, "") << flags;
    EXPECT_THAT(output.err, testing::StartsWith("pmukit: ")) << flags;
  }
  EXPECT_EQ(run_stat("stat -o /dev/full true").status, 125);
}

TEST_F(Stat, HasATableAndCsv) {
  const auto table = run_stat("$PMUKIT stat $CHORES faults 2000");
  EXPECT_THAT(table.err, ContainsRegex("msec +task-clock +# +[0-9.]+ CPUs utilized"));
  // A sanitizer's start-up has thousands of faults of its own.
  EXPECT_THAT(table.err,
              ContainsRegex(PMUKIT_SANITIZED ? " [2-9],[0-9]{3} +page-faults" : " 2,[0-9]{3} +page-faults"));
  EXPECT_THAT(table.err, ContainsRegex("[0-9] seconds elapsed"));
  const auto csv = run_stat("$PMUKIT stat --format csv --log-fd 1 -e software/config=2,period=9/ true");
  EXPECT_THAT(csv.out, ContainsRegex("^time,.*,event,metric,pmu,value,unit,status,coverage,reason,"));
  EXPECT_THAT(csv.out, ContainsRegex(",\"software/config=2,period=9/\",,,[0-9]+,,exact,1,"));
}

/// Each line up to its ratio, with every number written as 0.
std::vector<std::string> shape_of(const std::string& text) {
  std::vector<std::string> shapes;
  for (const std::string_view line : lines(text)) {
    std::string& shape = shapes.emplace_back();
    for (const char c : line.substr(0, line.find("\"metric-unit\""))) {
      if (!is_digit(c) || !shape.ends_with('0')) shape += is_digit(c) ? '0' : c;
    }
  }
  return shapes;
}

TEST_F(StatSystemWide, LaysFieldsOutAsPerfDoes) {
  if (!has_program("perf") || run({"perf", "stat", "-j", "true"}).status != 0)
    GTEST_SKIP() << "it needs perf";
  for (const std::string layout : {"-x,", "-j"}) {
    for (const std::string flags :
         {"", "-r 2", "-a -A", "-a --per-core", "-a --per-socket", "-a --per-node -I 60000"}) {
      const std::string words = format(" stat {} {} -e page-faults,minor-faults sleep 0.01", layout, flags);
      EXPECT_EQ(shape_of(run_stat("$PMUKIT" + words).err), shape_of(run_stat("LC_ALL=C perf" + words).err))
          << words;
    }
  }
}

TEST_F(StatSystemWide, EachCpusClockIsTheElapsedTime) {
  const auto output = run_stat("stat -a -A -e cpu-clock,duration_time sleep 0.05");
  EXPECT_EQ(std::ssize(output.all("cpu-clock")), sysconf(_SC_NPROCESSORS_ONLN));
  for (const Record& record : output.all("cpu-clock"))
    EXPECT_GE(record["value"], 0.99 * output.value("duration_time"));
  EXPECT_EQ(run_stat("stat -a -A -e software/config=0,cpu=0/ true").records.size(), 1U);
  EXPECT_EQ(run_stat("stat -C 0 -A -e cpu-clock true").only("cpu-clock")["cpu"], 0);
}

TEST_F(StatSystemWide, IntervalsNeverEndEarlyAndStopAtTheirCount) {
  const auto records = run_stat("stat -a -I 10 --interval-count 5 -e cpu-clock").records;
  ASSERT_EQ(records.size(), 5U);
  for (std::size_t i = 0; i < records.size(); ++i)
    EXPECT_GE(records[i]["time"], 0.01 * static_cast<double>(i + 1));
}

TEST_F(StatSystemWide, GivesEachEventItsCgroup) {
  PMUKIT_NEEDS(cgroups);
  const auto output = run_stat("stat -e page-faults,minor-faults,cs -G /, true");
  EXPECT_EQ(output.only("page-faults")["cgroup"], "/");
  EXPECT_FALSE(output.only("minor-faults").contains("cgroup"));
  EXPECT_FALSE(output.only("cs").contains("cgroup"));
}

}  // namespace
}  // namespace pmukit::test
