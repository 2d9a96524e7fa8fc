// The rules of the models that only Linux 7.3's drivers know, on cases worked out from their source.
#include <gmock/gmock.h>

#include "base/format.hpp"
#include "requests.hpp"

namespace pmukit::plan {
namespace {

std::string allowed(const std::string& model, const std::string& spec) {
  const Platform platform = cpu(model);
  return join(must(allowed_counters(platform, must(encode(platform, spec)).front())), " ");
}

TEST(NewerModels, HaveTheDriversCounters) {
  EXPECT_EQ(allowed("lunarlake", "cpu_atom/mem-loads/p"), "gp0 gp1");
  EXPECT_EQ(allowed("pantherlake", "cpu_atom/mem-loads/p"), "gp0 gp1 gp2 gp3 gp4 gp5 gp6 gp7");
  EXPECT_EQ(allowed("pantherlake", "cpu_core/LLC-loads/"), "gp0 gp1 gp2 gp3 gp4 gp5 gp6 gp7 gp8 gp9");
  EXPECT_EQ(allowed("clearwaterforest", "r0600"), "fixed5");
  EXPECT_EQ(allowed("novalake", "cpu_atom/r04b7/"), "gp2");
  EXPECT_EQ(allowed("diamondrapids", "r02cd"), "gp0 gp1");
  EXPECT_EQ(allowed("t410", "cycles"), "gp0 gp1 gp2 gp3 gp4 gp5");
}

TEST(NewerModels, HoldFourOffModuleResponses) {
  const Platform platform = cpu("novalake");
  std::vector<std::string> specs;
  for (int value = 1; value <= 5; ++value) {
    specs.push_back(format("cpu_core/event=0x2a,umask=2,offmodule_rsp={}/", value));
    EXPECT_EQ(must(make_plan(platform, must(encode(platform, join(specs, ","))))).turns,
              value <= 4 ? 1U : 2U);
  }
}

}  // namespace
}  // namespace pmukit::plan
