#include <gmock/gmock.h>

#include "guest/harness/guest.hpp"

namespace pmukit::guest {

TEST(Rig, BringsBackEachCommandsOutputAndStatus) {
  const auto run = PMUKIT_BOOT({
      .cpus = 2,
      .programs = {"loop"},
      .sysctls = {{"kernel.perf_event_paranoid", "1"}},
      .files = {{"tmp/given", "text\n"}},
      .commands = {"cat given; echo complaint >&2; exit 7", "loop 1000 && nproc",
                   "su nobody -c 'id -u; cat /proc/sys/kernel/perf_event_paranoid'",
                   "ls /sys/bus/event_source/devices >/results/files/pmus"},
  });
  EXPECT_EQ(run.commands[0].status, 7);
  EXPECT_EQ(run.commands[0].out, "text\n");
  EXPECT_EQ(run.commands[0].err, "complaint\n");
  EXPECT_EQ(run.commands[1].out, "2\n") << run.commands[1].err;
  EXPECT_EQ(run.commands[2].out, "65534\n1\n") << run.commands[2].err;
  EXPECT_THAT(run.files.at("pmus"), testing::HasSubstr("armv8_pmuv3"));
}

}  // namespace pmukit::guest
