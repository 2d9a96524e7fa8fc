#include "base/format.hpp"
#include "guest/harness/guest.hpp"
#include "scrape.hpp"

namespace pmukit::monitor {
namespace {

std::vector<Scrape> scrapes_in(const test::Outcome& outcome) {
  std::vector<Scrape> scrapes;
  for (std::size_t at = 0, end = 0; (end = outcome.out.find("\n--\n", at)) != std::string::npos;
       at = end + 4) {
    scrapes.push_back({outcome.out.substr(at, end - at)});
  }
  return scrapes;
}

TEST(Guest, CountsOnAfterHotplugAndPicksDefaultsForArm) {
  const auto run = PMUKIT_BOOT({
      .cpus = 2,
      .programs = {"scrape_after", "loop"},
      .commands = {R"sh(
        work='taskset -c 1 loop 5000000' online=/sys/devices/system/cpu/cpu1/online
        scrape_after "$(printf '[serve]\ndefaults = false\n[collect.a]\nevents = "instructions:u"\nper = "cpu"')" \
          "$work" "echo 0 >$online" "echo 1 >$online" "$work" "echo 0 >$online; echo 1 >$online" "$work")sh",
                   "scrape_after '' 'loop 5000000'"},
      .timeout_seconds = 120,
  });
  const std::vector<Scrape> scrapes = scrapes_in(run.commands[0]);
  ASSERT_EQ(scrapes.size(), 6U) << run.commands[0].err;
  const std::string second_cpu = R"(pmukit_event_total{event="instructions:u",socket="0",cpu="1"})";
  // The loop is two instructions a round. With two CPUs, QEMU may add some of the other's.
  const auto one_loop = testing::AllOf(testing::Ge(10e6), testing::Lt(20e6));
  EXPECT_THAT(scrapes[0][second_cpu], one_loop) << scrapes[0].text;
  EXPECT_FALSE(scrapes[1].has("cpu=\"1\""));
  EXPECT_GE(scrapes[2][second_cpu], scrapes[0][second_cpu]);
  EXPECT_THAT(scrapes[3][second_cpu] - scrapes[2][second_cpu], one_loop);
  EXPECT_THAT(scrapes[5][second_cpu] - scrapes[4][second_cpu], one_loop);
  EXPECT_EQ(scrapes[5]["pmukit_reopens_total"], 3);

  // QEMU's clock makes a cycle of each instruction.
  const Scrape defaults = scrapes_in(run.commands[1]).at(0);
  EXPECT_NEAR(defaults[R"(pmukit_metric_value{metric="ipc",socket="0"})"], 1, 0.05) << defaults.text;
  EXPECT_EQ(defaults[R"(pmukit_metric_duty_cycle_ratio{metric="ipc",socket="0"})"], 1);
}

TEST(Guest, CreditsHardwareEventsToCgroupsAsDescriptorsDo) {
  const std::string in_cgroups = R"sh(
    cd /sys/fs/cgroup
    job() { echo "sh -c 'echo 0 >$1/cgroup.procs; exec loop $2'"; }
    config() { printf '[serve]\ndefaults = false\n[collect.a]\ncgroups = ["a", "a/*", "b"]\nevents = "%s"' "$1"; }
    make='mkdir a a/x b' remove='rmdir a/x a b'
    work="$(job a/x 20000000) & $(job b 30000000) & $(job a 5000000); wait")sh";
  std::string ten = "instructions:u";
  for (int i = 1; i < 10; ++i) append(ten, ",armv8_pmuv3/event=8,name=again{}/u", i);
  const auto run = PMUKIT_BOOT({
      .programs = {"scrape_after", "pmukit-bpf", "loop"},
      .commands = {in_cgroups + R"sh(
                     scrape_after "$(config instructions:u)" "$make; $work; $remove")sh",
                   in_cgroups + format(R"sh(
                     scrape_after "$(config {})" "$make; $(job a/x 150000000); $remove")sh",
                                       ten),
                   in_cgroups + R"sh(
                     rm /libexec/pmukit/pmukit-bpf
                     echo +pids >cgroup.subtree_control # Descriptors need some controller.
                     scrape_after "$(config instructions:u)" "$make" "$work; $remove")sh"},
  });
  const auto last_scrape = [&](std::size_t command) {
    const std::vector<Scrape> scrapes = scrapes_in(run.commands[command]);
    return scrapes.empty() ? Scrape{run.commands[command].err} : scrapes.back();
  };
  const Scrape bpf = last_scrape(0), multiplexed = last_scrape(1), descriptors = last_scrape(2);
  // Two instructions a round, and a few thousand to start each program.
  for (const auto& [cgroup, instructions] : {std::pair{"/a/x", 40e6}, {"/b", 60e6}, {"/a", 50e6}}) {
    const std::string total =
        format(R"(pmukit_cgroup_event_total{{event="instructions:u",cgroup="{}"}})", cgroup);
    EXPECT_NEAR(bpf[total], instructions + 50e3, 50e3) << bpf.text;
    EXPECT_EQ(bpf[total], descriptors[total]) << descriptors.text;
  }
  const std::string labels = R"({event="again9",cgroup="/a/x"})";
  EXPECT_NEAR(multiplexed["pmukit_cgroup_event_total" + labels], 300e6, 6e6) << multiplexed.text;
  EXPECT_NEAR(multiplexed["pmukit_cgroup_event_duty_cycle_ratio" + labels], 0.55, 0.15);
}

}  // namespace
}  // namespace pmukit::monitor
