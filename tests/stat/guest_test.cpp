// `stat` on Linux's Arm PMU driver, under QEMU: 6 counters and a cycle counter, and exact instruction counts.
#include <cmath>
#include <cstdlib>
#include <iostream>

#include "base/format.hpp"
#include "guest/harness/guest.hpp"
#include "records.hpp"

namespace pmukit::test {
namespace {

const std::string kGuestStat = "pmukit stat --format json ";

std::string copies(const std::string& spec, std::size_t count) {
  return join(std::vector<std::string>(count, spec), ",");
}

void expect_all_near(const StatOutput& output, const std::string& name, std::size_t count, const char* status,
                     double expected, double tolerance) {
  ASSERT_EQ(output.all(name).size(), count) << output.err;
  for (const Record& record : output.all(name)) {
    EXPECT_EQ(record["status"], status) << record;
    EXPECT_NEAR(record["value"], expected, tolerance) << record;
  }
}

TEST(StatInGuest, CountsExactlyScalesSplitsAndExplains) {
  const std::string ten = copies("instructions:u", 10);
  const std::string beside_two_pinned = "pmukit stat -o /dev/null -a -e r08:D,r08:D " + kGuestStat;
  const auto run = PMUKIT_BOOT({
      .programs = {"pmukit", "loop", "chores"},
      // The instructions of a program's start-up vary with its address layout.
      .sysctls = {{"kernel.randomize_va_space", "0"}},
      .commands =
          {
              kGuestStat + "-e instructions:u,INST_RETIRED:u,cycles:u loop 1000000",
              kGuestStat + "-e instructions:u loop 9000000",
              kGuestStat + "-e " + ten + " loop 150000000",
              kGuestStat + "--exact -e " + ten + " loop 9000000",
              beside_two_pinned + "-e " + copies("instructions:u", 6) + " loop 50000000",
              beside_two_pinned + "--exact -e " + copies("instructions:u", 6) + " loop 9000000",
              kGuestStat + "-e '{" + copies("instructions", 7) + "}' echo ran",
              kGuestStat + "--all-user -M ipc -e branch-misses loop 1000000",
              kGuestStat + "-e " + ten + " loop 1000",
              "su nobody -c '" + kGuestStat + "echo ran'",
              "echo 2 >/proc/sys/kernel/perf_event_paranoid; su nobody -c '" + kGuestStat + "loop 1000000'",
              "echo +pids >/sys/fs/cgroup/cgroup.subtree_control; mkdir /sys/fs/cgroup/a /sys/fs/cgroup/b; " +
                  kGuestStat +
                  "-e instructions:u --for-each-cgroup a,b sh -c 'echo $$ >/sys/fs/cgroup/a/cgroup.procs; "
                  "exec loop 9000000'",
              kGuestStat + "-a -e '{cs,cpu-clock,syscalls:sys_enter_write}' dd if=/dev/zero of=/dev/null "
                           "count=100 status=none",
              "cp /bin/loop .; chown nobody loop; chmod u+s loop; " + kGuestStat +
                  "-e instructions ./loop 1000",
              kGuestStat + "-e instructions sh -c './loop 50000000; true'",
              "pmukit top -n 1 -I 20",
          },
  });
  const std::vector<StatOutput> out(run.commands.begin(), run.commands.end());

  const double start_up = out[0].value("instructions:u") - 2'000'000;
  EXPECT_THAT(start_up, testing::AllOf(testing::Gt(0), testing::Lt(50'000)));
  EXPECT_EQ(out[0].value("INST_RETIRED:u"), 2'000'000 + start_up);
  EXPECT_EQ(out[0].value("cycles:u"), 2'000'000 + start_up);
  EXPECT_EQ(out[1].value("instructions:u"), 18'000'000 + start_up);

  expect_all_near(out[2], "instructions:u", 10, "estimated", 300e6, 3e6);
  expect_all_near(out[3], "instructions:u", 10, "exact", 18'000'000 + start_up, 0);
  EXPECT_EQ(out[3].records.at(0)["runs"], 2);
  EXPECT_LT(out[3].records.at(0)["run_difference"], 0.01);

  EXPECT_THAT(out[4].err, testing::HasSubstr("never got enough counters"));
  expect_all_near(out[4], "instructions:u", 6, "estimated", 100e6, 5e6);
  expect_all_near(out[5], "instructions:u", 6, "exact", 18'000'000 + start_up, 0);

  EXPECT_EQ(out[6].status, 125);
  EXPECT_EQ(out[6].out, "");
  EXPECT_THAT(out[6].err, testing::HasSubstr("can't fit"));

  EXPECT_EQ(out[7].value("ipc"), 1);
  EXPECT_EQ(out[7].only("branch-misses")["status"], "unsupported");

  // The run ends before the second group's turn.
  EXPECT_EQ(out[8].records.at(0)["status"], "exact");
  EXPECT_THAT(out[8].err, testing::HasSubstr(R"("value":null,"unit":"","status":"not_counted")"));

  EXPECT_EQ(out[9].status, 125);
  EXPECT_EQ(out[9].out, "");
  EXPECT_THAT(out[9].err, testing::HasSubstr("perf_event_paranoid is 3"));
  EXPECT_NEAR(out[10].value("instructions"), 2'000'000, 50'000);
  EXPECT_EQ(out[10].only("instructions")["user_only"], true);
  EXPECT_EQ(out[10].only("context-switches")["status"], "unsupported");

  ASSERT_EQ(out[11].records.size(), 2U) << out[11].err;
  EXPECT_NEAR(out[11].records.at(0)["value"], 18e6, 0.2e6) << out[11].err;
  EXPECT_EQ(out[11].records.at(1)["value"], 0) << out[11].err;

  EXPECT_EQ(out[12].value("syscalls:sys_enter_write"), 100);
  EXPECT_GT(out[12].value("cpu-clock"), 0);

  EXPECT_EQ(out[13].only("instructions")["status"], "not_counted");
  EXPECT_THAT(out[14].err, testing::HasSubstr("setuid"));

  EXPECT_THAT(out[15].out, testing::ContainsRegex("CPU +busy .* cycles +context-switches +page-faults +ipc"));
  EXPECT_THAT(out[15].out, testing::ContainsRegex("\nall( +[0-9.]+){5}[KMG] "));
  EXPECT_EQ(out[15].err, "");
}

TEST(StatInGuest, SaysWhenACpuWentOffline) {
  const std::string bounce =
      "sh -c 'cd /sys/devices/system/cpu/cpu1; echo 0 >online; echo 1 >online; sleep 0.5'";
  const auto run = PMUKIT_BOOT({.machine = guest::arm64_new_kernel(),
                                .cpus = 2,
                                .programs = {"pmukit"},
                                .commands = {kGuestStat + "-a -A -e cs,cpu-clock,cycles " + bounce}});
  const StatOutput output(run.commands[0]);
  ASSERT_EQ(output.records.size(), 6U) << output.err;
  for (const Record& record : output.records) {
    EXPECT_EQ(record["status"], record["cpu"] == 0 ? "exact" : "not_counted") << record;
    if (record["cpu"] == 0) {
      EXPECT_GT(record["value"], 0) << record;
    }
  }
}

/// Relative errors against the pinned reference of the same run.
struct Accuracy {
  double squares = 0;
  double claimed = 0;
  int within_claim = 0;
  int counts = 0;

  void add(const StatOutput& output) {
    const double reference = output.value("instructions:uD");
    for (const Record& record : output.all("instructions:u")) {
      const double error = std::abs(record["value"].get<double>() - reference);
      squares += std::pow(error / reference, 2);
      claimed += record.value("error", 0.0) / reference;
      within_claim += error <= record.value("error", 0.0) ? 1 : 0;
      ++counts;
    }
  }
  [[nodiscard]] double rms() const { return std::sqrt(squares / counts); }
};

// Ten events share the five counters that the reference leaves. Ten groups of one are what perf opens, and
// the kernel rotates them one step a tick. PMUKIT_ACCURACY_SEEDS=40 makes this a measurement.
TEST(StatInGuest, HasUnderHalfTheErrorOfPlainRotationOnWorkWithPhases) {
  const char* setting = std::getenv("PMUKIT_ACCURACY_SEEDS");
  const int seeds = setting != nullptr ? std::atoi(setting) : 3;
  guest::Guest guest{.programs = {"pmukit", "chores"}, .timeout_seconds = 80 * seeds};
  for (int seed = 1; seed <= seeds; ++seed) {
    for (const std::string& events :
         {copies("{instructions:u}", 10) + "'", copies("instructions:u", 10) + "'",
          copies("instructions:u", 10) + "' --exact"}) {
      guest.commands.push_back(
          format("{}-e 'instructions:uD,{} chores phases {} 300", kGuestStat, events, seed));
    }
  }
  const auto run = PMUKIT_BOOT(guest);
  std::array<Accuracy, 3> methods;
  for (std::size_t i = 0; i < run.commands.size(); ++i) methods[i % 3].add(StatOutput(run.commands[i]));
  const auto& [plain, packed, exact] = methods;
  std::cout << format(
      "RMS error: plain rotation {:.2f}%, pmukit {:.2f}%, --exact {:.4f}%. The stated error "
      "averaged {:.2f}% and held for {} of {} counts.\n",
      100 * plain.rms(), 100 * packed.rms(), 100 * exact.rms(), 100 * packed.claimed / packed.counts,
      packed.within_claim, packed.counts);
  EXPECT_LT(packed.rms(), plain.rms() / 2);
  EXPECT_LT(exact.rms(), 1e-4);
  EXPECT_GE(packed.within_claim, 0.9 * packed.counts);
}

}  // namespace
}  // namespace pmukit::test
