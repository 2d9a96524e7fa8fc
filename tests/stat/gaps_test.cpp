// `exact` means that all the work asked about was counted. The true counts are those that the programs make.
#include <unistd.h>

#include "records.hpp"
#include "support/cgroups.hpp"
#include "support/probe.hpp"

namespace pmukit::test {
namespace {

using testing::HasSubstr;
using testing::Not;

const std::string kWatch = "mem:0x20000000:w:u";
/// Half of the most page faults that starting a program takes.
constexpr double kStartUp = PMUKIT_SANITIZED ? 2000 : 200;
const std::string kCountStores = "stat -e " + kWatch + " ";

class StatGaps : public testing::Test {
 protected:
  void SetUp() override { PMUKIT_NEEDS(breakpoints); }

  static void expect_exact(const StatOutput& output, double stores) {
    EXPECT_EQ(output.only(kWatch)["value"], stores) << output.err;
    EXPECT_EQ(output.only(kWatch)["status"], "exact") << output.err;
  }

  static void expect_partial(const StatOutput& output, double stores, const std::string& reason) {
    const Record record = output.only(kWatch);
    EXPECT_EQ(record["value"], stores) << output.err;
    EXPECT_EQ(record["status"], "estimated");
    EXPECT_EQ(record["partial"], true);
    EXPECT_THAT(record["reason"].get<std::string>(), HasSubstr(reason));
  }
};

TEST_F(StatGaps, EveryThreadIncludesTheCommand) {
  PMUKIT_NEEDS(system_wide);
  const StatOutput output =
      run_stat("cp $CHORES own-chores; stat -a --per-thread -e faults ./own-chores faults 5000");
  const auto own = std::ranges::find_if(output.records,
                                        [](const Record& record) { return record["comm"] == "own-chores"; });
  ASSERT_NE(own, output.records.end()) << output.err;
  EXPECT_NEAR((*own)["value"].get<double>(), 5000 + kStartUp, kStartUp);
}

TEST_F(StatGaps, EachRunReadsTheSameInput) {
  const std::string per_line = " sh -c '$CHORES stores $(wc -l)'";
  expect_exact(run_stat("seq 1000 | " + kCountStores + "-r 5" + per_line), 1000);
  expect_exact(run_stat("seq 1000 >f; " + kCountStores + "-r 3" + per_line + " <f"), 1000);
  EXPECT_EQ(run_stat("seq 200000 | stat -e faults -r 3 cksum | uniq").out,
            run_shell("seq 200000 | cksum").out);
  EXPECT_EQ(run_stat("yes | stat -e faults -r 3 head -n 1").out, "y\ny\ny\n");
  EXPECT_EQ(run_stat(": | stat -e faults -r 2 wc -c").out, "0\n0\n");

  // Five breakpoints take two runs.
  const StatOutput exact =
      run_stat("seq 70 | stat --exact -e " + join(std::vector(5, kWatch), ",") + per_line);
  ASSERT_EQ(exact.records.size(), 5U) << exact.err;
  for (const Record& record : exact.records) EXPECT_EQ(record["value"], 70) << exact.err;
}

TEST_F(StatGaps, InputThatNoRunReadsIsLeftForTheNextReader) {
  EXPECT_EQ(run_stat("seq 3 | { stat -e faults -r 3 sleep 0.01; cat; }").out, "1\n2\n3\n");
}

TEST_F(StatGaps, RepeatsStopAtAFailedRunAndLeaveItOut) {
  const std::string once = " sh -c 'echo run; mkdir made 2>/dev/null && $CHORES stores 40'";
  const StatOutput output = run_stat(kCountStores + "-r 10" + once);
  EXPECT_EQ(output.status, 1);
  EXPECT_EQ(output.out, "run\nrun\n");
  EXPECT_THAT(output.err, HasSubstr("run 2 ended with status 1"));
  EXPECT_EQ(output.value(kWatch), 40);
  EXPECT_EQ(output.only(kWatch)["runs"], 1);
  EXPECT_EQ(run_stat(kCountStores + "-r 10 --ignore-failure" + once).value(kWatch), 4);

  const StatOutput exact = run_stat("stat --exact -e " + join(std::vector(5, kWatch), ",") + once);
  EXPECT_EQ(exact.records.front()["value"], 40);
  EXPECT_EQ(exact.records.back()["status"], "not_counted") << exact.err;
}

/// The kernel treats a program that its user may not read as it treats a setuid one.
class StatSetuid : public StatGaps {
 protected:
  const std::string make_ = geteuid() == 0 ? "cp $CHORES hidden; chown 65534 hidden; chmod 4755 hidden; "
                                           : "cp $CHORES hidden; chmod 111 hidden; ";
};

TEST_F(StatSetuid, AProgramThatTheKernelStopsFollowingIsNoZero) {
  for (const char* start : {"", "env "}) {
    const StatOutput output = run_stat((make_ + kCountStores).append(start) + "./hidden stores 100");
    EXPECT_EQ(output.only(kWatch)["status"], "not_counted") << output.err;
    EXPECT_THAT(output.only(kWatch)["reason"].get<std::string>(), HasSubstr("setuid"));
  }
  const std::string mixed = "sh -c '$CHORES stores 7; ./hidden stores 100; true'";
  expect_partial(run_stat(make_ + kCountStores + mixed), 7, "'hidden'");
  EXPECT_EQ(run_stat(make_ + kCountStores + "--strict " + mixed).status, 125);
  EXPECT_THAT(run_stat(make_ + "$PMUKIT stat -x, -e faults " + mixed).err,
              HasSubstr(",0.00,,partial count\n"));
  EXPECT_THAT(run_stat(make_ + "$PMUKIT stat -j -e faults " + mixed).err,
              HasSubstr(R"("status" : "estimated")"));
  EXPECT_THAT(run_stat(make_ + "$PMUKIT stat -e faults " + mixed).err, HasSubstr("[partial]"));
}

TEST_F(StatSetuid, ItIsNoticedInAnAttachedProcessToo) {
  const std::string shell =
      "mkfifo in out; sh -c 'read x; $CHORES stores 7; ./hidden stores 9; echo' <in >out & exec 3>in 4<out; ";
  expect_partial(run_stat(make_ + shell + kCountStores + "-p $! sh -c 'echo >&3; read x <&4'"), 7,
                 "'hidden'");
}

TEST_F(StatGaps, ADaemonIsCountedOrMissed) {
  const std::string daemon = "sh -c '$CHORES stores 10; (read x <go; $CHORES stores 1000) >/dev/null 2>&1 &'";
  expect_partial(run_stat("mkfifo go; " + kCountStores + daemon + "; echo >go"), 10, "--wait-all");
  EXPECT_EQ(
      run_stat("mkfifo go; " + kCountStores + "--strict " + daemon + "; s=$?; echo >go; exit $s").status,
      125);
  expect_exact(run_stat("mkfifo go; (sleep 0.2; echo >go) & " + kCountStores + "--wait-all " + daemon), 1010);
}

TEST_F(StatGaps, ThreadsBornWhileAttachingAreCountedOnce) {
  for (int attempt = 0; attempt < 3; ++attempt) {
    const StatOutput output = run_stat("mkfifo in out; " + build_path("tests/stat/spawner") +
                                       " <in >out & exec 3>in 4<out; read x <&4; " + kCountStores +
                                       "-p $! sh -c 'echo >&3; cat <&4'");
    expect_exact(output, std::stod(output.out));
  }
}

TEST_F(StatGaps, ExistingChildrenAreNamedOrTaken) {
  const std::string family =
      "mkfifo in out; sh -c '$CHORES threads 1 50; true' <in >out & exec 3>in 4<out; read x <&4; ";
  const std::string go = "-p $! sh -c 'echo >&3; read x <&4'";
  EXPECT_THAT(run_stat(family + kCountStores + go).err, HasSubstr("add --tree"));
  const StatOutput tree = run_stat(family + kCountStores + "--tree " + go);
  expect_exact(tree, 100);
  EXPECT_THAT(tree.err, Not(HasSubstr("add --tree")));
}

TEST_F(StatGaps, ACgroupThatIsMadeAgainIsFollowed) {
  PMUKIT_NEEDS(system_wide);
  const Cgroups cgroups;
  if (!cgroups.make() || !cgroups.make("job")) GTEST_SKIP() << "it needs to make a cgroup";
  // The second job waits until `stat` has opened new counters, whose descriptors have other numbers.
  const StatOutput output = run_stat(format(R"sh(export JOB={}
cat >work <<'END'
job() {{ sh -c "echo \$\$ >$JOB/cgroup.procs; exec $CHORES faults $1"; }}
counters() {{ ls -l /proc/$PPID/fd | awk '/perf_event/ {{ print $9 }}'; }}
old=$(counters); job 1000
until rmdir $JOB; do sleep 0.01; done 2>/dev/null; mkdir $JOB
while [ "$(counters)" = "$old" ]; do sleep 0.01; done; sleep 0.3
job 10000
END
stat -e faults -G {}/job sh work)sh",
                                            cgroups.folder("job"), cgroups.parent));
  EXPECT_NEAR(output.value("faults"), 11'000 + 2 * kStartUp, 2 * kStartUp) << output.err;
  EXPECT_EQ(output.only("faults")["partial"], true);
  EXPECT_THAT(output.err, HasSubstr("made again"));
}

TEST_F(StatGaps, ALevelThatAnEventNeverHasIsRefused) {
  PMUKIT_NEEDS(tracepoints);
  const StatOutput output = run_stat(
      "stat --all-user -e sched:sched_switch,syscalls:sys_enter_write,faults:h "
      "dd if=/dev/zero of=/dev/null count=5 status=none");
  EXPECT_EQ(output.only("sched:sched_switch")["status"], "unsupported");
  EXPECT_EQ(output.only("faults:h")["status"], "unsupported");
  EXPECT_EQ(output.value("syscalls:sys_enter_write"), 5);
}

TEST_F(StatGaps, IdsAreNotTakenFromAnotherNamespacesProc) {
  if (run({"unshare", "-pf", "true"}).status != 0) GTEST_SKIP() << "it needs to make a PID namespace";
  const std::string inside = "unshare -pf $PMUKIT stat --format json -e " + kWatch;
  const StatOutput attached = run_stat(inside + " -p 1 true");
  EXPECT_EQ(attached.status, 125);
  EXPECT_THAT(attached.err, HasSubstr("another PID namespace"));
  expect_exact(run_stat(inside + " $CHORES stores 5"), 5);
}

TEST_F(StatGaps, ARefusedOrFailedCommandChangesNoFile) {
  const std::string metrics = "printf '[metric.m]\\nformula = \"faults\"\\n' >f; ";
  for (const std::string& script : std::vector<std::string>{
           "echo old >f; cp f g; stat -e page-fualts -o f true",
           "echo old >f; cp f g; stat -e faults -o f ./typo",
           "echo old >f; cp f g; stat -e faults -I 10 -o f ./typo",
           metrics + "mv f m.toml; ln m.toml f; cp f g; stat -M m.toml -o m.toml true",
           "printf 'PERFILE2\\150\\0\\0\\0\\0\\0\\0\\0' >f; cp f g; stat -e faults -o f true",
           "seq 3 >f; cp f g; stat -e faults -o f cat f"}) {
    EXPECT_EQ(run_stat(script + " && echo succeeded; cmp f g && echo same").out, "same\n") << script;
  }
}

TEST_F(StatGaps, ANameStaysOneField) {
  const Outcome output = run_stat(R"($PMUKIT stat -x, -e "faults/name='a,b'/u,faults/name='=cmd()'/u" true)");
  EXPECT_THAT(output.err, HasSubstr(R"(,,"a,b",)"));
  EXPECT_THAT(output.err, HasSubstr(",,'=cmd(),"));
}

}  // namespace
}  // namespace pmukit::test
