// Rates that change with the program's phase and stop when a CPU idles; and sampling.
#include "script.hpp"

namespace pmukit::x86 {
namespace {

TEST(GuestTime, CountsFollowPhasesAndStopWhileTheCpuIdles) {
  const Model model("skylakex");
  Script script("skylakex");
  script.run("$STAT -e instructions:u,L2_RQSTS.MISS:u steps spin 10000000 name second spin 30000000",
             [&](const Output& output) {
               const auto truth = [&](std::uint64_t code) {
                 return 20e6 * model.rate(code) + 60e6 * model.rate(code, {.second_phase = true});
               };
               expect_exact(output.only("instructions:u"), truth(0xc0));
               expect_exact(output.only("L2_RQSTS.MISS:u"), truth(0x3f24));
             });
  script.run("$STAT -a -e cycles,msr/tsc/,cstate_core/c6-residency/ sh -c 'loop 100000000; sleep 0.8'",
             [](const Output& output) {
               expect_exact(output.only("cycles"), 0.2 * kTicksASecond, 0.05);
               expect_exact(output.only("cstate_core/c6-residency/"), 0.8 * kTicksASecond);
               expect_exact(output.only("msr/tsc/"), kTicksASecond);
             });
  script.play();
}

// Eight events take turns on four counters, so user-mode reads and system calls alternate.
TEST(GuestLibrary, ScalesWhatTakesTurns) {
  std::vector<std::string> specs;
  for (std::uint64_t code = 0x124; code <= 0x824; code += 0x100) specs.push_back(format("r{:x}:u", code));
  Script script("haswell");
  script.install({"region"});
  script.run(format("region {} 40000000", join(specs, ",")), [&](const Output& output) {
    const Model model("haswell");
    for (const std::string& spec : specs) {
      EXPECT_EQ(output.only(spec)["status"], "inexact");
      expect_value(output.only(spec), 80e6 * model.rate(std::stoull(spec.substr(1), nullptr, 16)), 0.01);
    }
  });
  script.play();
}

class Sampling : public testing::TestWithParam<std::string> {};

TEST_P(Sampling, TakesOneSampleAPeriod) {
  const Model model(GetParam());
  Script script(GetParam());
  script.install({"pmukit-record", "pmukit-report"});
  const std::map<std::string, std::uint64_t> events = {{"cycles:u", 0x3c},
                                                       {"cycles:uppp", 0x3c},
                                                       {"instructions:upp", 0xc0},
                                                       {"BR_INST_RETIRED.ALL_BRANCHES:u", 0xc4}};
  for (const auto& [spec, code] : events) {
    const double samples = 40e6 * model.rate(code) / 100'003;
    script.run(
        format("pmukit record -e {} -c 100003 steps spin 20000000 && pmukit report --format json", spec),
        [samples](const Output& output) {
          expect_near(output.where("symbol", "inner").at(0).at("samples"), samples, 0.01);
        });
  }
  script.play();
}

INSTANTIATE_TEST_SUITE_P(Guest, Sampling, testing::Values("haswell", "sapphirerapids"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace pmukit::x86
