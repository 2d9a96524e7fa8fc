// `pmukit top` by CPU, on a pseudo-terminal and in a pipe. On the made-up machine, every count is known.
#include <gmock/gmock.h>

#include "base/text.hpp"
#include "on_terminal.hpp"
#include "scripted/sysroot.hpp"
#include "support/paths.hpp"
#include "support/process.hpp"

namespace pmukit::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Top : public testing::Test {
 protected:
  void SetUp() override {
    if (const std::string why = MadeUpSysroot::obstacle(); !why.empty()) GTEST_SKIP() << why;
    root_.make_broadwell_ep();
  }
  [[nodiscard]] std::string top(const std::string& flags) const {
    return "exec '" + build_path("bin/pmukit") + "' top --sysroot '" + root_.path() + "' " + flags;
  }

  MadeUpSysroot root_;
};

TEST_F(Top, PrintsPlainFramesOfRatesIntoAPipe) {
  const Outcome outcome = run_shell(top("-n 2 -I 200 --per-socket -e cpu-clock,inst_retired.any_p -M power"));
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, Not(HasSubstr("\x1b")));
  std::vector<std::vector<std::string_view>> totals;
  for (const std::string_view line : lines(outcome.out)) {
    if (line.starts_with("all ")) totals.push_back(split(line, ' '));
  }
  ASSERT_EQ(totals.size(), 2U) << outcome.out;
  // Two CPUs, each with one event a nanosecond and one watt. A busy machine may delay a read.
  EXPECT_NEAR(std::stod(std::string(totals[1][1])), 200, 90);
  EXPECT_THAT(std::string(totals[1][2]), ContainsRegex("^[12]\\.[0-9][0-9]G$"));
  EXPECT_NEAR(std::stod(std::string(totals[1][3])), 2, 0.9);
  EXPECT_THAT(outcome.out,
              ContainsRegex("SOCKET +cpu-clock +inst_retired.any_p +power\n +% +/s +W.*\nS0 .*\nS1 "));
}

TEST_F(Top, MarksWhatHasNoValue) {
  const Outcome outcome =
      run_shell(top("-n 1 -I 10 -e absent,software/config=999/,software/config=9,cpu=1/ -M z=cs/0"));
  EXPECT_THAT(outcome.out, ContainsRegex("\nall +n/s +n/s +0 +n/v\n"));
  EXPECT_THAT(outcome.out, ContainsRegex("\nCPU0 +n/s +n/s +- +n/v\n"));
  EXPECT_THAT(outcome.out, HasSubstr("n/v no value, as z: division by zero"));
}

TEST_F(Top, HasDefaultsOnThisMachine) {
  const Outcome outcome = run_pmukit({"top", "-n", "1", "-I", "50"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, ContainsRegex("CPU +busy +user +system +steal .*context-switches"));
  EXPECT_THAT(outcome.out, Not(HasSubstr("n/s")));
}

TEST_F(Top, RefusesFlagsThatMakeNoSense) {
  for (const std::string flags :
       {"-I 1", "-n 0", "-C 60000", "--per-core --per-node", "-e absent", "-I 10 -e cs -s absent",
        "--by thread", "--by cpu -p $$", "--by process -C 0", "--by cgroup --per-core", "-p $$ -F 0",
        "-p $$ -g -M ipc", "-p $$ --call-graph none", "--by process -p $$ -M power",
        "--by cgroup -G absent"}) {
    const Outcome outcome = run_shell(top(flags));
    EXPECT_EQ(outcome.status, 2) << flags;
    EXPECT_EQ(outcome.out, "") << flags;
  }
}

TEST_F(Top, KeysSortAndAggregate) {
  // Nothing moves these two counts, and CPU 0 lacks the second.
  OnTerminal terminal(top("-I 20 -e dummy,software/config=9,cpu=1,name=second/"));
  EXPECT_THAT(terminal.frame("per CPU"), ContainsRegex("CPU0.*CPU1"));
  terminal.type("r");
  terminal.type(">>");
  EXPECT_THAT(terminal.frame("lowest second first"), ContainsRegex("CPU1.*CPU0"));
  terminal.type("\x1b[Dr");
  EXPECT_THAT(terminal.frame("highest dummy first"), ContainsRegex("CPU0.*CPU1"));
  terminal.type("aaa");
  EXPECT_THAT(terminal.frame("per socket"), ContainsRegex("all .*S0 .*S1 "));
  EXPECT_FALSE(terminal.echoes());
  terminal.type("q");
  terminal.expect(kOwnScreenAgain);
  EXPECT_EQ(terminal.finish(), 0);
  EXPECT_TRUE(terminal.echoes());
}

TEST_F(Top, FitsTheWindowAndScrolls) {
  OnTerminal terminal("export NO_COLOR=1; " +
                      top("-I 20 -e context-switches,cpu-migrations,page-faults,minor-faults"));
  EXPECT_THAT(terminal.frame("per CPU"), Not(ContainsRegex("\x1b\\[[0-9]+m")));
  terminal.resize(50, 6);
  const std::string small = terminal.frame("lines 1-1 of 2; 2 of 4 columns");
  EXPECT_EQ(lines(small).size(), 6U);
  EXPECT_THAT(small, Not(HasSubstr("CPU1")));
  terminal.type("\x1b[B");
  EXPECT_THAT(terminal.frame("lines 2-2 of 2"), HasSubstr("CPU1"));
  terminal.resize(1, 1);
  terminal.type("<");
  terminal.resize(50, 10);
  EXPECT_THAT(terminal.frame("highest minor-faults"), Not(HasSubstr("context-switches")));
}

TEST_F(Top, GivesTheTerminalBackAfterAnySignal) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGABRT}) {
    OnTerminal terminal(top("-e cs -I 60000"));
    terminal.expect("q quits");
    terminal.send(signal);
    terminal.expect(kOwnScreenAgain);
    EXPECT_EQ(terminal.finish(), signal == SIGUSR1 || signal == SIGABRT ? 128 + signal : 0);
    EXPECT_TRUE(terminal.echoes()) << signal;
  }
}

TEST_F(Top, GivesTheTerminalBackWhilePausedAndHasColour) {
  OnTerminal terminal(top("-e cs -I 20"));
  EXPECT_THAT(terminal.frame("per CPU"), HasSubstr("\x1b[1m"));
  terminal.type("\x1a");
  terminal.expect(kOwnScreenAgain);
  terminal.send(SIGCONT);
  terminal.expect("\x1b[?1049h");
  terminal.frame("per CPU");
  EXPECT_FALSE(terminal.echoes());
}

}  // namespace
}  // namespace pmukit::test
