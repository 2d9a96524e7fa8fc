// The scenes are in tests/guest/programs/api.
#include <gmock/gmock.h>

#include <sstream>

#include "guest/harness/guest.hpp"

namespace pmukit::test {
namespace {

using Figures = std::map<std::string, double>;

Figures figures_of(const Outcome& outcome) {
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  Figures figures;
  std::istringstream lines(outcome.out);
  for (std::string name; lines >> name;) lines >> figures[name];
  return figures;
}

/// Beyond the loop, a lap holds only the instructions of one read, or of a few if it had to start again.
void expect_exact_laps(const Figures& figures) {
  EXPECT_GT(figures.at("least"), 0);
  EXPECT_LT(figures.at("most"), 400);
}

void expect_right_counts(const guest::Machine& machine, bool user_access) {
  const auto run = PMUKIT_BOOT({
      .machine = machine,
      .programs = {"api"},
      .sysctls = {{"kernel.perf_user_access", user_access ? "1" : "0"}},
      .commands = {"api plain", "api preempted", "api multiplexed", "api strangers", "api cost"},
  });
  const Figures plain = figures_of(run.commands[0]);
  EXPECT_EQ(plain.at("user"), user_access);
  EXPECT_NEAR(plain.at("ipc"), 1, 0.01);  // QEMU's cycle is an instruction.
  expect_exact_laps(plain);

  const Figures preempted = figures_of(run.commands[1]);
  EXPECT_GT(preempted.at("switches"), 30);
  expect_exact_laps(preempted);

  const Figures multiplexed = figures_of(run.commands[2]);
  EXPECT_NEAR(multiplexed.at("user_percent"), user_access ? 60 : 0, 15);
  EXPECT_NEAR(multiplexed.at("coverage"), 0.6, 0.1);
  EXPECT_LT(multiplexed.at("error"), 0.01);

  const Figures strangers = figures_of(run.commands[3]);
  EXPECT_EQ(strangers.at("thread_user"), 0);
  EXPECT_NEAR(strangers.at("seen_from_thread"), 2'000'000, 20'000);
  EXPECT_EQ(strangers.at("child_status"), 0);

  if (user_access) {
    EXPECT_LE(figures_of(run.commands[4]).at("in_user_space"), 60);
  }
}

TEST(ApiInGuest, ReadsRegisters) { expect_right_counts(guest::arm64(), true); }

TEST(ApiInGuest, ReadsRegistersOnANewKernel) { expect_right_counts(guest::arm64_new_kernel(), true); }

TEST(ApiInGuest, ReadsBySystemCallWithoutUserAccess) { expect_right_counts(guest::arm64(), false); }

TEST(ApiInGuest, ReadsRegistersAcrossWraps) {
  const auto run = PMUKIT_BOOT(
      {.programs = {"api"}, .sysctls = {{"kernel.perf_user_access", "1"}}, .commands = {"api wrapped"}});
  expect_exact_laps(figures_of(run.commands[0]));
}

}  // namespace
}  // namespace pmukit::test
