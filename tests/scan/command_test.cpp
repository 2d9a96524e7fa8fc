// The command on real kernels: this machine's, and a guest's with QEMU's PMU.
#include <gmock/gmock.h>

#include "base/text.hpp"
#include "guest/harness/guest.hpp"
#include "scripted/sysroot.hpp"
#include "support/probe.hpp"
#include "support/process.hpp"
#include "support/scratch.hpp"

namespace pmukit::scan {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;

/// A column of CSV whose fields up to there are not quoted.
std::vector<std::string> column(const std::string& csv, std::size_t index) {
  std::vector<std::string> cells;
  for (std::string_view line : split(cut(csv, '\n').second, '\n')) {
    for (std::size_t i = 0; i < index; ++i) line = cut(line, ',').second;
    cells.emplace_back(cut(line, ',').first);
  }
  return cells;
}
constexpr std::size_t kConfig = 1, kValue = 4;

class ScanCommand : public testing::Test {
 protected:
  void SetUp() override { PMUKIT_NEEDS(counting); }
  test::Outcome shell(const std::string& script) {
    return test::run_shell("cd " + folder_.path() + "\n" + script);
  }

 private:
  test::Scratch folder_;
};

TEST_F(ScanCommand, SweepsTheSoftwarePmuInOneRun) {
  const test::Outcome outcome = shell("$PMUKIT scan 'software/config=0..255/'");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, ContainsRegex("config=0x2 +0x2 +[0-9]+ +counted +page-faults"));
  EXPECT_THAT(outcome.out, ContainsRegex("but silent:[^:]*emulation-faults"));
  EXPECT_THAT(outcome.out, HasSubstr("to config=0xff"));
  EXPECT_THAT(outcome.out, HasSubstr("256 values in 1 run:"));
}

TEST_F(ScanCommand, KeepsTheCommandsOutputOutOfTheResults) {
  const test::Outcome outcome =
      shell("$PMUKIT scan 'software/config=2..2/' --format json -- sh -c 'echo noise; exit 3'");
  EXPECT_THAT(outcome.out,
              testing::MatchesRegex(R"(\{"terms":"config=0x2","config":"0x2","value":[1-9][0-9]*,[^{]*)"));
  EXPECT_THAT(outcome.err, HasSubstr("status 3"));
}

TEST_F(ScanCommand, FailsWhenThereIsNothingToShow) {
  EXPECT_EQ(shell("$PMUKIT scan 'software/config=200..201/'").status, 1);
  const test::Outcome missing = shell("$PMUKIT scan 'software/config=0..3/' -- no-such-command");
  EXPECT_EQ(missing.status, 2);
  EXPECT_THAT(missing.err, HasSubstr("command not found"));
}

TEST_F(ScanCommand, AnInterruptedRunIsDroppedAndTheRestShown) {
  // The sweep needs two runs, and the second interrupts it.
  const test::Outcome outcome = shell(
      "$PMUKIT scan 'software/config=2..2,config1=0..599/' --format csv -- sh -c 'mkdir once 2>&- || kill "
      "-TERM $PPID'");
  EXPECT_EQ(outcome.status, 143);
  EXPECT_EQ(column(outcome.out, kValue).size(), 512);
  EXPECT_THAT(outcome.err, HasSubstr("interrupted after 512 of 600"));
}

TEST_F(ScanCommand, DrawsABarAndAHeatMapOnATerminal) {
  if (!test::has_program("script")) GTEST_SKIP() << "script is not installed";
  const test::Outcome outcome =
      shell(R"(NO_COLOR=1 script -qec "$PMUKIT scan software/config=0..255/" /dev/null)");
  EXPECT_THAT(outcome.out, HasSubstr("] 0/256"));
  EXPECT_THAT(outcome.out, HasSubstr("config=0x0   ██ ██"));
  EXPECT_THAT(outcome.out, HasSubstr("config=0xf0   x  x  x"));
}

TEST_F(ScanCommand, ItsDraftCanBeImportedAndCounted) {
  const test::Outcome outcome = shell(R"(set -e
$PMUKIT scan 'software/config=0..15/' --draft draft.toml >/dev/null
$PMUKIT catalog import draft.toml -o draft.catalog >&2
$PMUKIT encode --catalog draft.catalog --format json SOFTWARE_CONFIG_02
$PMUKIT verify --catalog draft.catalog -e SOFTWARE_CONFIG_02 >&2)");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr(R"("type":1,"config":"0x2")"));
}

TEST_F(ScanCommand, AddsUpAnUncoresBoxes) {
  if (const std::string why = test::MadeUpSysroot::obstacle(); !why.empty()) GTEST_SKIP() << why;
  test::MadeUpSysroot machine;
  machine.make_broadwell_ep();
  const test::Outcome outcome = shell("$PMUKIT scan --sysroot " + machine.path() +
                                      " 'uncore_imc/event=4,umask=0..7/' --format csv -- sleep 0.02");
  ASSERT_EQ(column(outcome.out, kValue).size(), 8) << outcome.err;
  // Each box of each of two sockets counts nanoseconds.
  for (const std::string& value : column(outcome.out, kValue))
    EXPECT_GE(std::stod(value), 2 * test::MadeUpSysroot::kMemoryBoxes * 20e6);
  EXPECT_THAT(outcome.out, HasSubstr("UNC_M_CAS_COUNT.RD"));
}

TEST_F(ScanCommand, AHybridCpusCoreTypeMustBeNamed) {
  test::MadeUpSysroot machine;
  machine.make_hybrid();
  const test::Outcome outcome = shell("$PMUKIT scan --sysroot " + machine.path() + " 'cpu/event=0..3/'");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("name one of them"));
}

TEST_F(ScanCommand, TheDraftForAnUnknownCpuDescribesIt) {
  test::MadeUpSysroot machine;
  machine.make_broadwell_ep();
  const test::Outcome outcome = shell("set -e; root=" + machine.path() + R"(
sed -i 's/GenuineIntel/AcmeCores/' $root/proc/cpuinfo
$PMUKIT scan --sysroot $root 'cpu/event=0x3c,umask=0..1/' --draft draft.toml --as-cpu rocket -- true >/dev/null
$PMUKIT catalog import draft.toml -o draft.catalog >/dev/null
$PMUKIT encode --catalog draft.catalog --cpu rocket EVENT_3C_UMASK_01
$PMUKIT encode --catalog draft.catalog --sysroot $root EVENT_3C)");
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  EXPECT_THAT(outcome.err, testing::Not(HasSubstr("note")));
}

TEST(ScanInGuest, FindsTheEventsThatQemuImplements) {
  const auto run = PMUKIT_BOOT({
      .programs = {"pmukit", "loop"},
      .commands = {"pmukit scan 'cpu/event=0..63/u' --format csv -- loop 100000",
                   "pmukit scan 'armv8_pmuv3/config=0..0x3f/'"},
  });
  // QEMU's target/arm/helper.c counts INST_RETIRED and CPU_CYCLES, and leaves its other events at 0.
  EXPECT_THAT(column(run.commands[0].out, kConfig), ElementsAre("0x8", "0x11")) << run.commands[0].err;
  for (const std::string& value : column(run.commands[0].out, kValue))
    EXPECT_NEAR(std::stod(value), 220'000, 20'000);
  EXPECT_THAT(run.commands[1].out, ContainsRegex("0x8 +[0-9]+ +counted +INST_RETIRED"));
  EXPECT_THAT(run.commands[1].out, ContainsRegex("but silent:[^:]*STALL_BACKEND"));
  // One of the 64 goes on the cycle counter, and the driver keeps another for itself.
  EXPECT_THAT(run.commands[1].out, HasSubstr("64 values in 11 runs: 2 counted, 61 silent, 1 refused"));
}

}  // namespace
}  // namespace pmukit::scan
