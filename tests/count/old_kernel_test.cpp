// Kernels back to 4.18, scripted from the history of include/uapi/linux/perf_event.h and perf_copy_attr.
#include <gmock/gmock.h>

#include <cerrno>

#include "events/encode/encode.hpp"
#include "os/diagnose/diagnose.hpp"
#include "scripted/kernel.hpp"
#include "scripted/sysroot.hpp"
#include "support/result.hpp"

namespace pmukit::kernel {
namespace {

using test::must;
using testing::HasSubstr;

class OldKernel : public testing::Test {
 protected:
  void SetUp() override {
    root_.make_broadwell_ep();
    root_.write_pmu_file("cpu", "type", "4");
    root_.write_pmu_file("cpu", "format/filter", "config3:0-7");
    platform_ = must(Platform::open({.sysroot = root_.path(), .counting = true}));
  }

  /// 418 is Linux 4.18. Its CPU is precise up to level 2.
  void boot(int release) {
    kernel_.refuse = [release](const test::ScriptedEvent& event) {
      const Attr& attr = event.attr;
      if (release < 603 && attr.third_config() != 0) return E2BIG;
      const bool reserved = (release < 600 && (attr.read_format & PERF_FORMAT_LOST) != 0) ||
                            (release < 513 && attr.inherit_thread != 0) ||
                            (release < 512 && attr.build_id != 0) || (release < 509 && attr.text_poke != 0) ||
                            (release < 507 && attr.cgroup != 0) ||
                            (release < 501 && (attr.ksymbol != 0 || attr.bpf_event != 0));
      if (reserved) return EINVAL;
      if (release < 513 && attr.type == PERF_TYPE_SOFTWARE && attr.config > PERF_COUNT_SW_BPF_OUTPUT)
        return ENOENT;
      return attr.precise_ip > 2 ? EOPNOTSUPP : 0;
    };
  }

  /// Asks for everything that is newer than 4.18.
  Result<Opened> open(std::string_view spec) {
    const Event event = must(encode(platform_.value(), spec)).front();
    attr_ = attr_of(event);
    attr_.read_format = PERF_FORMAT_LOST;
    attr_.inherit_thread = attr_.build_id = attr_.text_poke = attr_.cgroup = attr_.ksymbol = attr_.bpf_event =
        1;
    return diagnose::open(kernel_, platform_.value(), event, attr_, {});
  }

  test::MadeUpSysroot root_;
  test::ScriptedKernel kernel_;
  std::optional<Platform> platform_;
  Attr attr_;
};

TEST_F(OldKernel, GivesUpOnlyWhatItsReleaseLacks) {
  for (const auto& [release, lacking] :
       {std::pair(600, 0U), {515, 1U}, {512, 2U}, {510, 3U}, {508, 4U}, {504, 5U}, {418, 7U}}) {
    boot(release);
    EXPECT_EQ(must(open("r3c")).given_up.size(), lacking) << release;
    EXPECT_EQ(attr_.config, 0x3cU);
    EXPECT_LE(attr_.size, 112U);  // All that 4.18 knows.
  }
}

TEST_F(OldKernel, KeepsAllThePrecisionThatItHas) {
  boot(418);
  must(open("r3c:P"));
  EXPECT_EQ(attr_.precise_ip, 2U);
}

TEST_F(OldKernel, NamesTheReleaseThatAnEventNeeds) {
  boot(418);
  EXPECT_THAT(open("cpu/event=1,filter=1/").error().message(), HasSubstr("Linux 6.3"));
  EXPECT_THAT(open("cgroup-switches").error().message(), HasSubstr("Linux 5.13"));
}

TEST_F(OldKernel, DoesNotAdviseACapabilityThatItLacks) {
  const std::string advice = diagnose::user_only(platform_.value(), {.old_kernel = true}).remedy;
  EXPECT_THAT(advice, HasSubstr("before Linux 5.8"));
  EXPECT_THAT(advice, testing::Not(HasSubstr("setcap")));
}

}  // namespace
}  // namespace pmukit::kernel
