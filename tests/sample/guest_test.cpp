// Samples cycles on Linux's arm64 PMU driver, and its x86 ones, under QEMU, and reports on the files here.
#include "guest/harness/guest.hpp"
#include "fixture.hpp"
#include "profile/perfdata/reader.hpp"
#include "support/result.hpp"

namespace pmukit::test {
namespace {

constexpr const char* kWorkInTwoCgroupsOfOneName = R"(
work() { sh -c 'echo $$ >/sys/fs/cgroup/a/cgroup.procs; exec loop 5000000'; }
work; rmdir /sys/fs/cgroup/a; mkdir /sys/fs/cgroup/a
until grep -q 'made again' /results/files/twice; do sleep 0.05; done
work)";

TEST_F(Sampling, SamplesCyclesInAnArm64Guest) {
  const std::string cycles = "pmukit record -e cycles:u ";
  const std::string out_then_in =
      "'./outsider 5000000; echo $$ >/sys/fs/cgroup/a/cgroup.procs; exec loop 5000000'";
  // A cycle is an instruction there, so the loop takes 50 million.
  const auto run = PMUKIT_BOOT({
      .programs = {"pmukit", "pmukit-record", "loop"},
      .files = {{"twice", kWorkInTwoCgroupsOfOneName}},
      .commands = {cycles + "-c 100000 -g -o /results/files/whole loop 25000000",
                   cycles + "-c 5000000 --call-graph dwarf,2048 -o /results/files/dwarf loop 25000000",
                   "pmukit record -o /results/files/default loop 25000000",
                   "mkdir /sys/fs/cgroup/a && pmukit record -G a true 2>&1 | grep subtree_control",
                   "echo +pids >/sys/fs/cgroup/cgroup.subtree_control && cp /bin/loop outsider",
                   cycles + "-c 100000 -G a -o /results/files/cgroup sh -c " + out_then_in,
                   cycles + "-c 100000 -G a -o /results/files/twice sh /twice"},
  });
  for (const Outcome& command : run.commands) ASSERT_EQ(command.status, 0) << command.err;
  for (const auto& [name, bytes] : run.files) folder.write(name, bytes);
  const std::string symfs = " --symfs " + build_path("cross/arm64/staged/loop");

  EXPECT_NEAR(static_cast<double>(report("-i whole" + symfs)["main"]), 500, 1);
  EXPECT_NEAR(total(folded("-i whole" + symfs), "^loop;_start;__libc_start_main.*;main$"), 500, 1);
  EXPECT_THAT(folded("-i dwarf" + symfs),
              testing::Contains(testing::Pair(testing::MatchesRegex("loop;_start;__libc_start_main.*;main"),
                                              testing::Ge(9U))));
  Counts in_cgroup = report("-i cgroup -s comm");
  EXPECT_NEAR(static_cast<double>(in_cgroup["loop"]), 100, 1);
  EXPECT_EQ(in_cgroup["outsider"], 0U);
  EXPECT_NEAR(static_cast<double>(report("-i twice -s comm")["loop"]), 200, 2);
  EXPECT_THAT(must_run("$PMUKIT report -i twice").err, testing::HasSubstr("removed and made again"));
  EXPECT_THAT(must_run("$PMUKIT report -i default" + symfs).out,
              testing::ContainsRegex("samples of cycles,.* loop +main\n"));
}

TEST_F(Sampling, SamplesBranchesPreciseCyclesAndEveryWaitInAnX86Guest) {
  const std::string cycles = "pmukit record -e cycles:u -c 100000 -o /results/files/";
  const std::string wall = "pmukit record --wall -a -o /results/files/wall ";
  // The loop takes 50 million cycles, and the model's branch records are the calls that led to it.
  const auto run = PMUKIT_BOOT({
      .machine = guest::x86("haswell"),
      .programs = {"pmukit", "pmukit-record", "loop"},

      .commands = {"pmukit record -o /results/files/default loop 25000000", cycles + "whole -g loop 25000000",
                   cycles + "branches -b loop 25000000", cycles + "lbr --call-graph lbr loop 25000000",
                   "pmukit mem record -o /results/files/mem loop 25000000",
                   "cp /bin/busybox sleep; ./sleep 100 & " + wall + "busybox usleep 500000; kill $!"},
  });
  for (const Outcome& command : run.commands) ASSERT_EQ(command.status, 0) << command.err;
  for (const auto& [name, bytes] : run.files) folder.write(name, bytes);
  const auto events_in = [&](const char* name) {
    return must(perfdata::Reader::open(folder.path(name))).metadata().events();
  };
  EXPECT_EQ(events_in("default")[0].name, "cycles");
  EXPECT_EQ(events_in("default")[0].attr.precise_ip, 3U);  // As the driver's max_precise.
  EXPECT_EQ(events_in("branches")[0].attr.branch_sample_type, unsigned{PERF_SAMPLE_BRANCH_ANY});
  EXPECT_EQ(events_in("mem")[0].attr.config, 0x1cdU);  // MEM_TRANS_RETIRED.LOAD_LATENCY
  EXPECT_EQ(events_in("mem")[0].attr.config1, 30U);
  for (const char* name : {"whole", "branches", "lbr"}) {
    EXPECT_NEAR(total(report(format("-s comm -i {}", name))), 500, 5) << name;
  }
  EXPECT_EQ(total(folded("-i whole"), "truncated"), 0);
  // The sleeper, which is no child of the recorder, was there for all of the recording.
  EXPECT_GT(total(folded("--period -i wall"), "^sleep;.*\\[sleeping\\]"), 450e6);
}

TEST_F(Sampling, SamplesEachCoreTypeOfAHybridCpuThatHasAny) {
  const auto on = [](const char* cpu) {
    return format("pmukit record --all-user -c 100000 -o /results/files/{0} taskset -c {0} loop 25000000",
                  cpu);
  };
  for (const unsigned small : {2U, 0U}) {
    const auto run = PMUKIT_BOOT({.machine = guest::x86("alderlake", {.small_cpus = small}),
                                  .cpus = 2,
                                  .programs = {"pmukit", "pmukit-record", "loop"},
                                  .commands = {on("0"), on("1")}});
    for (const Outcome& command : run.commands) {
      ASSERT_EQ(command.status, 0) << command.err;
      EXPECT_THAT(command.err, testing::Not(testing::HasSubstr("cpu-clock")));
    }
    for (const auto& [name, bytes] : run.files) {
      folder.write(name, bytes);
      EXPECT_NEAR(total(folded("-i " + name), "^loop;"), 500, 25) << name << " with small cores: " << small;
    }
  }
}

}  // namespace
}  // namespace pmukit::test
