// `stat --control` and `-D -1`: counting that another program, or the command itself, turns on and off.
#include "os/launch/control.hpp"

#include "records.hpp"
#include "support/probe.hpp"

namespace pmukit::test {
namespace {

TEST(ControlProtocol, TakesWholeLinesAndKeepsThePieceOfTheNext) {
  std::string received = "enable\r\n\nping\nwhat\ndisa";
  const std::vector<launch::ControlCommand> commands = launch::take_commands(received);
  ASSERT_EQ(commands.size(), 3U);
  EXPECT_EQ(commands[0].request, launch::Request::enable);
  EXPECT_TRUE(!commands[1].request && commands[1].acknowledged);
  EXPECT_TRUE(commands[2].complaint && !commands[2].acknowledged);
  EXPECT_EQ(launch::take_commands(received += "ble").at(0).request, launch::Request::disable);
}

class StatControl : public testing::Test {
 protected:
  void SetUp() override { PMUKIT_NEEDS(breakpoints); }

  /// The script has `store N`, and `say COMMAND`, which waits for its acknowledgement.
  [[nodiscard]] StatOutput count(const std::string& flags, const std::string& script) const {
    return run_stat(
        "mkfifo ctl ack; exec 7<>ctl 8<>ack; stat -e " + stores_ + " " + flags +
        R"( -- sh -c 'say() { echo $1 >ctl; read reply <ack; }; store() { "$CHORES" stores $1; }; )" +
        script + "'");
  }

  const std::string stores_ = "mem:0x20000000:w:u";
};

TEST_F(StatControl, CountsOnlyWhileEnabledInEachRun) {
  for (const std::string channel : {"fifo:ctl,ack", "fd:7,8"}) {
    const StatOutput output =
        count("-r 2 -D -1 --control " + channel,
              "store 100; say enable; store 7; say disable; store 300; say enable; store 20");
    EXPECT_EQ(output.value(stores_), 27) << channel;
    EXPECT_EQ(output.only(stores_)["status"], "exact");
  }
}

TEST_F(StatControl, StartsEnabledWithoutADelayAndEndsAtStop) {
  EXPECT_EQ(count("--control fd:7,8", "store 5; say disable; store 100").value(stores_), 5);
  EXPECT_EQ(count("--control fd:7,8", "store 5; say stop; exec sleep 500").value(stores_), 5);
}

TEST_F(StatControl, NeverEnabledIsNotZero) {
  const StatOutput output = count("-D -1 --strict", "store 5");
  EXPECT_EQ(output.only(stores_)["status"], "not_counted");
  EXPECT_THAT(output.err, testing::HasSubstr("never enabled"));
  EXPECT_EQ(output.status, 125);
}

TEST_F(StatControl, ABadChannelIsRefusedBeforeTheCommandRuns) {
  for (const std::string channel : {"fifo:absent", "fd:55", "fd:7,7", "ctl"}) {
    const StatOutput output = count("--control " + channel, "echo ran");
    EXPECT_EQ(output.status, 125) << channel;
    EXPECT_EQ(output.out, "") << channel;
  }
}

TEST_F(StatControl, TheCommandMarksItsOwnPhases) {
  const std::string phases = build_path("tests/stat/phases");
  EXPECT_EQ(count("-D -1", "store 1000; " + phases + "; store 1000").value(stores_), 2 + 4 + 8 + 32);
  EXPECT_EQ(count("", phases).value(stores_), 127);
}

}  // namespace
}  // namespace pmukit::test
