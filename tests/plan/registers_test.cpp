// Expected values are worked out from the vendors' register layouts, as Linux's drivers program them.
#include "events/plan/registers.hpp"

#include <gmock/gmock.h>

#include "base/format.hpp"
#include "requests.hpp"

namespace pmukit::plan {
namespace {

Result<std::vector<RegisterProgram>> programs_of(const Platform& platform, const std::string& specs) {
  constexpr Options kBareMetal{.watchdog = false, .obey_tables = true};
  return program_registers(platform, must(make_plan(platform, must(encode(platform, specs)), {}, kBareMetal)),
                           kBareMetal);
}

/// "address=value" for a write, and "address" for a read.
std::string accesses(const std::string& model, const std::string& specs, Phase phase) {
  const Platform platform = cpu(model);
  const std::vector<RegisterProgram> programs = must(programs_of(platform, specs));
  std::vector<std::string> words;
  for (const RegisterAccess& access : programs.at(0).accesses) {
    if (access.phase != phase) continue;
    words.push_back(access.value ? format("{:x}={:x}", access.address, *access.value)
                                 : format("{:x}", access.address));
  }
  return join(words, " ");
}

TEST(Registers, OfKnightsCorner) {
  const std::string specs = "L2_READ_MISS:u,CPU_CLK_UNHALTED";
  EXPECT_EQ(accesses("knc", specs, Phase::prepare), "2f=0 20=0 28=4110cb 21=0 29=43002a 2e=3");
  EXPECT_EQ(accesses("knc", specs, Phase::enable), "2f=3");
  EXPECT_EQ(accesses("knc", specs, Phase::disable), "2f=0");
  EXPECT_EQ(accesses("knc", specs, Phase::read), "20 21 2d");
  EXPECT_EQ(accesses("knc", specs, Phase::release), "28=0 29=0");

  const Platform platform = cpu("knc");
  const auto programs = must(programs_of(platform, "L2_READ_MISS,L2_DATA_PF2"));
  ASSERT_EQ(programs.size(), 2U);
  EXPECT_EQ(programs[1].width, 40U);
  EXPECT_EQ(programs[1].largest_period, 0x7f'ffff'ffffU);
  EXPECT_THAT(std::string(programs[1].note), testing::HasSubstr("32-bit"));
}

TEST(Registers, StartAPeriodBelowZeroAndInterrupt) {
  EXPECT_EQ(accesses("knc", "cpu/event=0x2a,period=0x1000/k", Phase::prepare),
            "2f=0 20=fffffff000 28=52002a 2e=1");
}

TEST(Registers, OfIntelsFixedCounters) {
  const std::string specs = "instructions:u,cycles:k,ref-cycles,branches";
  EXPECT_EQ(accesses("haswell", specs, Phase::prepare),
            "38f=0 309=0 30a=0 30b=0 c1=0 186=4300c4 38d=312 390=700000001");
  EXPECT_EQ(accesses("haswell", specs, Phase::enable), "38f=700000001");
}

TEST(Registers, MoveASecondOffcoreValueToTheOtherEvent) {
  EXPECT_EQ(
      accesses("haswell",
               "cpu/event=0xb7,umask=1,offcore_rsp=0x10001/,cpu/event=0xb7,umask=1,offcore_rsp=0x10002/",
               Phase::prepare),
      "38f=0 1a6=10001 c1=0 186=4301b7 1a7=10002 c2=0 187=4301bb 390=3");
}

TEST(Registers, OfTopDownMetrics) {
  EXPECT_EQ(accesses("icelake", "topdown-retiring", Phase::enable), "38f=1000800000000");
  EXPECT_EQ(accesses("icelake", "topdown-retiring", Phase::read), "30c 329 38e");
}

TEST(Registers, OfAmd) {
  EXPECT_EQ(accesses("amdzen2", "r10000008e:u,cycles", Phase::enable), "c0010200=10041008e c0010202=430076");
  EXPECT_EQ(accesses("amdzen2", "r10000008e:u,cycles", Phase::disable), "c0010200=10001008e c0010202=30076");
  EXPECT_EQ(accesses("amdzen2", "rff03", Phase::prepare),
            "c0010201=0 c0010203=0 c0010202=f004000ff c0010200=3ff03");
  EXPECT_EQ(accesses("amdzen4", "cycles,instructions", Phase::enable), "c0000301=3");
}

TEST(Registers, RefuseWhatTheyCannotExpress) {
  const auto cause = [](const std::string& model, const std::string& specs) {
    return test::refusal(programs_of(cpu(model), specs)).cause;
  };
  EXPECT_THAT(cause("power9", "cycles"), testing::HasSubstr("aren't described"));
  EXPECT_THAT(cause("haswell", "branches:p"), testing::HasSubstr("precise"));
  EXPECT_THAT(cause("haswell", "cpu/event=0xc4,period=0x80000000/"), testing::HasSubstr("0x7fffffff"));
  EXPECT_THAT(cause("haswell", "mem-loads"), testing::HasSubstr("precise"));
  EXPECT_THAT(cause("knc", "r10000002a"), testing::HasSubstr("0x100000000"));
  EXPECT_THAT(cause("haswell", "cycles:G"), testing::HasSubstr("guests"));
}

}  // namespace
}  // namespace pmukit::plan
