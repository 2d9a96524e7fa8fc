// uprobe:, uretprobe: and mem:SYMBOL, on a program that does its work three times: see probed/probed.cpp.
#include <unistd.h>

#include "records.hpp"
#include "support/probe.hpp"

namespace pmukit::test {
namespace {

/// The program is `./my app`. `probes` prints the uprobes that are set in it or in any other.
StatOutput run_probed(const std::string& script) {
  return run_stat("cp '" + build_path("tests/stat/probed") + "' 'my app'\n" +
                  "probes() { unshare -m sh -c 'mount -t tracefs none /mnt && cat /mnt/uprobe_events'; }\n" +
                  script);
}

class Uprobes : public testing::Test {
 protected:
  void SetUp() override {
    PMUKIT_NEEDS(tracepoints);
    if (run_probed("probes").status != 0) GTEST_SKIP() << "it needs root, and a kernel with uprobes";
  }
};

TEST_F(Uprobes, CountCallsInThreadsAndChildren) {
  const StatOutput output = run_probed(
      "stat -e 'uprobe:./my app:plain,{uprobe:./my app:shapes::area(int, int),page-faults}' "
      "-e 'uretprobe:./my app:shapes::area(double)/name=returns/' -e 'uprobe:./my app:_ZN6shapes4areaEd:u' "
      "-e uprobe:libc:fork './my app'");
  ASSERT_EQ(output.status, 0) << output.err;
  EXPECT_EQ(output.value("uprobe:./my app:plain"), 3);
  EXPECT_EQ(output.value("uprobe:./my app:shapes::area(int, int)"), 300);
  EXPECT_EQ(output.value("returns"), 30);
  EXPECT_EQ(output.value("uprobe:./my app:_ZN6shapes4areaEd:u"), 30);
  EXPECT_EQ(output.value("uprobe:libc:fork"), 1);
}

TEST_F(Uprobes, OutlastThreadsThatEnd) {
  const StatOutput output = run_probed("stat -r 5 -e 'uprobe:./my app:plain' './my app' turns");
  EXPECT_EQ(output.value("uprobe:./my app:plain"), 40);
}

TEST_F(Uprobes, AreDifferentInputsOfAMetric) {
  const StatOutput output = run_probed(
      "cp 'my app' app; stat -M 'ratio=uprobe\\:app\\:_ZN6shapes4areaEii / uprobe\\:app\\:plain' ./app");
  EXPECT_EQ(output.value("ratio"), 100);
}

TEST_F(Uprobes, AreSampled) {
  const StatOutput output = run_probed(
      "export HOME=$PWD; $PMUKIT record -q -e 'uprobe:./my app:shapes::area(double)' './my app' &&"
      "$PMUKIT script -F ip,sym | grep -c shapes::area");
  EXPECT_EQ(output.out, "30\n") << output.err;
}

TEST_F(Uprobes, LeaveNothingBehindEvenAfterAKill) {
  // No other test probes `main`.
  const StatOutput output = run_probed(R"(
    stat -e 'uprobe:./my app:main' './my app'; probes | grep -c 'pmukit.*/main '
    "$PMUKIT" stat -e 'uprobe:./my app:main' sh -c 'touch ready; until [ -e end ]; do sleep 0.05; done' & victim=$!
    until [ -e ready ]; do sleep 0.05; done
    probes | grep -c 'pmukit.*/main '; kill -9 $victim; touch end
    for i in $(seq 600); do probes | grep -q 'pmukit.*/main ' || break; sleep 0.1; done
    probes | grep -c 'pmukit.*/main '; sleep 0.2)");
  EXPECT_EQ(output.out, "0\n1\n0\n") << output.err;
}

TEST(SymbolEvents, RefusalsNameTheCause) {
  const std::pair<std::string, std::string> cases[] = {
      {"uprobe:./my app:shapes::area", "shapes::area(double) or shapes::area(int, int)"},
      {"uprobe:./my app:plai", "did you mean 'plain'"},
      {"uprobe:./my app:counter", "mem:SYMBOL"},
      {"uprobe:./my app:plain+4096", "has only"},
      {"uprobe:./absent:plain", "can't read ./absent"},
      {"uprobe:./my app", "the symbol is missing"},
      {"uretprobe:./my app:plain+1", "drop the offset"},
      {"mem:table", "a breakpoint watches 1, 2, 4 or 8"},
      {"mem:countr", "did you mean 'counter'"}};
  for (const auto& [spec, cause] : cases) {
    const StatOutput output = run_probed("stat -e '" + spec + "' './my app'");
    EXPECT_NE(output.status, 0) << spec;
    EXPECT_THAT(output.err, testing::HasSubstr(cause));
  }
  EXPECT_THAT(run_pmukit({"encode", "mem:counter"}).err, testing::HasSubstr("only as it is counted"));
}

TEST(SymbolEvents, BreakpointsFindTheirAddressInEachRun) {
  PMUKIT_NEEDS(breakpoints);
  const StatOutput output =
      run_probed("stat -r 2 -e 'mem:counter:w:u,mem:table+8/4:w:u,mem:shapes::area(double):x:u' './my app'");
  ASSERT_EQ(output.status, 0) << output.err;
  EXPECT_EQ(output.value("mem:counter:w:u"), 300);
  EXPECT_EQ(output.value("mem:table+8/4:w:u"), 30);
  EXPECT_EQ(output.value("mem:shapes::area(double):x:u"), 30);
}

TEST(SymbolEvents, BreakpointsAreSampled) {
  PMUKIT_NEEDS(breakpoints);
  const StatOutput output = run_probed(
      "export HOME=$PWD; $PMUKIT record -q -e mem:counter:w:u './my app' &&"
      "$PMUKIT script -F ip,sym | grep -c shapes::area");
  EXPECT_EQ(output.out, "300\n") << output.err;
}

}  // namespace
}  // namespace pmukit::test
