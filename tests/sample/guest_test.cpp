// Samples cycles on Linux's arm64 PMU driver, under QEMU, and reports on the files here.
#include "guest/harness/guest.hpp"
#include "fixture.hpp"

namespace pmukit::test {
namespace {

TEST_F(Sampling, SamplesCyclesInAnArm64Guest) {
  const std::string cycles = "pmukit record -e cycles:u ";
  const std::string out_then_in =
      "'./outsider 5000000; echo $$ >/sys/fs/cgroup/a/cgroup.procs; exec loop 5000000'";
  // A cycle is an instruction there, so the loop takes 50 million.
  const auto run = PMUKIT_BOOT({
      .programs = {"pmukit", "loop"},
      .commands = {cycles + "-c 100000 -g -o /results/files/fp loop 25000000",
                   cycles + "-c 5000000 --call-graph dwarf,2048 -o /results/files/dwarf loop 25000000",
                   "pmukit record -o /results/files/default loop 25000000",
                   "mkdir /sys/fs/cgroup/a && pmukit record -G a true 2>&1 | grep subtree_control",
                   "echo +pids >/sys/fs/cgroup/cgroup.subtree_control && cp /bin/loop outsider",
                   cycles + "-c 100000 -G a -o /results/files/cgroup sh -c " + out_then_in},
  });
  for (const Outcome& command : run.commands) ASSERT_EQ(command.status, 0) << command.err;
  for (const auto& [name, bytes] : run.files) folder.write(name, bytes);
  const std::string symfs = " --symfs " + build_path("cross/arm64/staged/loop");

  EXPECT_NEAR(static_cast<double>(report("-i fp" + symfs)["main"]), 500, 1);
  EXPECT_THAT(folded("-i dwarf" + symfs),
              testing::Contains(testing::Pair(testing::MatchesRegex("loop;_start;__libc_start_main.*;main"),
                                              testing::Ge(9U))));
  Counts in_cgroup = report("-i cgroup -s comm");
  EXPECT_NEAR(static_cast<double>(in_cgroup["loop"]), 100, 1);
  EXPECT_EQ(in_cgroup["outsider"], 0U);
  EXPECT_THAT(must_run("$PMUKIT report -i default" + symfs).out,
              testing::ContainsRegex("samples of cycles,.* loop +main\n"));
}

}  // namespace
}  // namespace pmukit::test
