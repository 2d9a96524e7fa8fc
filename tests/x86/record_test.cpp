// What `record` asks of a real x86 driver.
#include "script.hpp"

namespace pmukit::x86 {
namespace {

/// Of folded stacks, those that end in `steps`' loop and show its caller.
double samples_in_inner(const Output& output) {
  double samples = 0;
  for (const std::string_view line : lines(output.out)) {
    if (line.find(";outer;inner ") != std::string_view::npos)
      samples += std::stod(std::string(line.substr(line.rfind(' '))));
  }
  return samples;
}

TEST(GuestSampling, AHybridProfileHasTheSamplesOfBothTypes) {
  Script script("alderlake", 2);
  script.install({"pmukit-record", "pmukit-report"});
  script.run("taskset -c 0 pmukit record -g -e cycles:u -c 100000 steps spin 15000000 cpu 1 spin 30000000");
  for (const char* const flags : {"", "-e cycles:u"}) {
    script.run(format("pmukit report --format folded {}", flags),
               [](const Output& output) { expect_near(samples_in_inner(output), 900); });
  }
  script.play();
}

TEST(GuestSampling, TheDefaultEventIsPrecise) {
  Script script("sapphirerapids");
  script.install({"pmukit-record"});
  script.run("pmukit record -q steps rdmsr 0x3f1",  // PEBS_ENABLE
             [](const Output& output) { EXPECT_NE(std::stoull(output.out), 0U); });
  script.play();
}

// Haswell has the older LBR, and Sapphire Rapids the architectural one.
TEST(GuestSampling, StacksComeFromTheLbr) {
  for (const char* const model : {"haswell", "sapphirerapids"}) {
    Script script(model);
    script.install({"pmukit-record", "pmukit-report"});
    script.run(
        "pmukit record -q --call-graph lbr -e cycles:u -c 100000 steps spin 15000000 && pmukit report "
        "--format folded",
        [](const Output& output) { expect_near(samples_in_inner(output), 300); });
    script.play();
  }
}

}  // namespace
}  // namespace pmukit::x86
