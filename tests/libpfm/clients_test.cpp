// Debian's PAPI and PCP, unmodified, on the drop-in library.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "collect/pcp.hpp"
#include "collect/tools.hpp"
#include "libpfm/dropin.hpp"
#include "scripted/sysroot.hpp"

namespace pmukit::test {
namespace {

constexpr const char* kSanitized = "Debian's programs can't load a sanitized library";

std::string with_drop_in() { return "LD_LIBRARY_PATH=" + build_path(kDropInFolder); }

class Papi : public testing::Test {
 protected:
  void SetUp() override {
    if (PMUKIT_SANITIZED) GTEST_SKIP() << kSanitized;
    if (!has_program("papi_native_avail")) GTEST_SKIP() << "papi-tools isn't installed";
    if (!exists("/proc/sys/kernel/perf_event_paranoid")) GTEST_SKIP() << "this kernel has no perf events";
#ifndef __x86_64__
    GTEST_SKIP() << "the original has x86 PMUs only on x86";
#endif
  }

  static std::string output(std::vector<std::string> words) {
    words.insert(words.begin(), "env");
    const Outcome outcome = run(words);
    return outcome.out + outcome.err;
  }

  /// The number after "NAME : ".
  static std::uint64_t count_of(const std::string& text, const std::string& name) {
    const std::size_t at = text.find("\n" + name + " : ");
    if (at == std::string::npos) throw std::runtime_error(text);
    return std::stoull(text.substr(at + name.size() + 4));
  }
};

TEST_F(Papi, ListsAllThatItListsWithTheOriginal) {
  const std::string theirs = output({"LIBPFM_FORCE_PMU=hsw", "papi_native_avail"});
  if (theirs.find("L2_RQSTS") == std::string::npos) GTEST_SKIP() << "PAPI may not use perf events here";
  const std::string ours = output({with_drop_in(), "LIBPFM_FORCE_PMU=hsw", "papi_native_avail"});
  // Each of the original's lines is among ours, in the same order.
  std::size_t at = 0;
  std::size_t compared = 0;
  for (const std::string_view line : lines(theirs)) {
    if (!line.starts_with('|')) continue;
    at = ours.find(line, at);
    ASSERT_NE(at, std::string::npos) << line;
    ++compared;
  }
  EXPECT_GT(compared, 2000U);
  EXPECT_THAT(ours, testing::HasSubstr(":LOAD_LATENCY_GT_32 "));
  EXPECT_THAT(theirs, testing::Not(testing::HasSubstr(":LOAD_LATENCY_GT_32 ")));
}

TEST_F(Papi, GetsPresetsForCpusNewerThanItself) {
  // papi_decode prints each preset on a line, with its native events.
  const auto preset = [](const std::string& pmu, const std::string& name) {
    const std::string all = output({with_drop_in(), "LIBPFM_FORCE_PMU=" + pmu, "papi_decode", "-a"});
    return std::string(cut(std::string_view(all).substr(std::min(all.find(name), all.size())), '\n').first);
  };
  if (output({"LIBPFM_FORCE_PMU=hsw", "papi_native_avail"}).find("L2_RQSTS") == std::string::npos)
    GTEST_SKIP() << "PAPI may not use perf events here";
  EXPECT_THAT(preset("hsw", "PAPI_L1_DCM"), testing::HasSubstr("L1D:REPLACEMENT"));
  EXPECT_THAT(preset("amd64_fam1ah_zen5", "PAPI_TOT_CYC"), testing::HasSubstr("CYCLES_NOT_IN_HALT"));
  EXPECT_THAT(preset("gnr", "PAPI_DP_OPS"), testing::HasSubstr("512B_PACKED_DOUBLE"));
  EXPECT_THAT(preset("sierraforest", "PAPI_TOT_INS"), testing::HasSubstr("INST_RETIRED:ANY_P"));
  EXPECT_THAT(preset("arm_n1", "PAPI_L1_DCM"), testing::HasSubstr("L1D_CACHE_REFILL"));
}

// On the made-up Alder Lake, every event counts nanoseconds.
TEST_F(Papi, CountsAnEventThatTheOriginalDoesNotKnow) {
  if (const std::string why = MadeUpSysroot::obstacle(); !why.empty()) GTEST_SKIP() << why;
  MadeUpSysroot machine;
  machine.make_hybrid();
  const std::string event = "adl_grt::TOPDOWN_FE_BOUND:ALL";
  const std::string ours = output({with_drop_in(), "PMUKIT_SYSROOT=" + machine.path(), "papi_command_line",
                                   event, "perf::TASK-CLOCK", "page-faults"});
  const auto nanoseconds = static_cast<double>(count_of(ours, "perf::TASK-CLOCK"));
  EXPECT_GT(nanoseconds, 1e5);
  EXPECT_NEAR(static_cast<double>(count_of(ours, event)), nanoseconds, nanoseconds / 2);
  EXPECT_GT(count_of(ours, "page-faults"), 0U);
  EXPECT_THAT(output({"LIBPFM_ENCODE_INACTIVE=1", "papi_command_line", event}),
              testing::HasSubstr("Failed adding"));
}

TEST(Pmdaperfevent, CountsThroughTheDropIn) {
  if (PMUKIT_SANITIZED) GTEST_SKIP() << kSanitized;
  if (const std::string why = MadeUpSysroot::obstacle(); !why.empty()) GTEST_SKIP() << why;
  const std::string package = monitor::unpacked("pcp");
  if (package.empty()) GTEST_SKIP() << "Debian's pcp can't be downloaded";
  MadeUpSysroot machine;
  machine.make_broadwell_ep();
  const Scratch folder;
  // The second is only in Linux's table.
  folder.write(
      "perfevent/perfevent.conf",
      "[hsw]\nL2_RQSTS:REFERENCES\n[bdw_ep]\nL2_RQSTS:MISS\nOFFCORE_RESPONSE:ALL_READS:LLC_MISS:REMOTE_HITM\n"
      "bdx_unc_imc1::UNC_M_CAS_COUNT:RD node\nperf::page-faults\n");
  const Pmcd pmcd(
      package, folder.path(),
      format("env {}:$LD_LIBRARY_PATH PMUKIT_SYSROOT={} {}/usr/lib/pcp/pmdas/perfevent/pmdaperfevent",
             with_drop_in(), machine.path(), package));
  for (const char* metric : {"L2_RQSTS_MISS", "OFFCORE_RESPONSE_ALL_READS_LLC_MISS_REMOTE_HITM",
                             "bdx_unc_imc1__UNC_M_CAS_COUNT_RD", "perf__page_faults"}) {
    std::string text;
    const auto has_counted = [&] {
      text = run(pmcd.client("pminfo", {"-f", format("perfevent.hwcounters.{}.value", metric)})).out;
      return matches_glob("*value [1-9]*", text);
    };
    EXPECT_TRUE(eventually(has_counted)) << metric << text << pmcd.agent_log();
  }
}

}  // namespace
}  // namespace pmukit::test
