// The agent under Debian's pmcd, asked by PCP's own clients, and beside pmdaperfevent.
#include "pcp.hpp"

#include <cstring>
#include <set>

#include "compat/pcp/perfevent/conf.hpp"
#include "scrape.hpp"
#include "scripted/sysroot.hpp"
#include "tools.hpp"

namespace pmukit::monitor {
namespace {

TEST(PerfeventConf, ReadsEveryKindOfLine) {
  const perfevent::Conf conf = must(
      perfevent::parse_conf("[Sum:Derived]\r\na node 64.0 # bytes\r\nb NODE perf_scale\r\n||\r\nc\r\n\r\n"
                            "[ bdx, \"two words\" hsw ]\nRAW:X rawcode=0x1A8 3\nd cpu_rr\ne nod\n"
                            "[dynamic]\nhv_24x7.PM_PB_CYC\tchip:1\n",
                            "f"));
  using Rule = perfevent::Placement::Rule;
  const auto& alternatives = conf.derived.at(0).alternatives;
  ASSERT_EQ(alternatives.size(), 2U);
  EXPECT_EQ(alternatives[0].at(0).scale, 64);
  EXPECT_TRUE(alternatives[0].at(1).perf_scale);
  EXPECT_EQ(alternatives[0][1].placement.rule, Rule::node);
  EXPECT_THAT(conf.sections.at(0).pmus, testing::ElementsAre("bdx", "two words", "hsw"));
  const auto& listed = conf.sections[0].lines;
  EXPECT_EQ(listed.at(0).raw_code, 0x1a8U);
  EXPECT_EQ(listed[0].placement, (perfevent::Placement{Rule::numbered, 3}));
  EXPECT_EQ(listed.at(1).placement.rule, Rule::cpu_rr);
  EXPECT_THAT(listed.at(2).fault.value_or(Error()).message(), HasSubstr("'node'"));
  EXPECT_THAT(conf.dynamic.at(0).parameters, testing::ElementsAre(testing::Pair("chip", 1)));
}

TEST(PerfeventConf, RefusesAFileWithoutClearSections) {
  for (const char* text : {"\ncycles", "[a]\n[b", "\n[]", "[a]\n||", "\n[a:derive]", "\n# old Mac\r[perf]",
                           "\n[cgroups]\ncycles", "[cgroups]\n/my job"}) {
    EXPECT_EQ(test::refusal(perfevent::parse_conf(text, "f")).place, "f:2") << text;
  }
}

class Pcp : public testing::Test {
 protected:
  void SetUp() override {
    if (const std::string why = test::MadeUpSysroot::obstacle(); !why.empty()) GTEST_SKIP() << why;
    package = unpacked("pcp");
    if (package.empty()) GTEST_SKIP() << "Debian's pcp can't be downloaded";
    sysroot.make_broadwell_ep();
  }

  void start(const std::string& conf, const std::string& agent) {
    pmcd.reset();
    scratch.write("perfevent/perfevent.conf", conf);
    pmcd.emplace(package, scratch.path(), agent);
  }
  void start_on_broadwell(const std::string& conf) { start(conf, ours + " --sysroot " + sysroot.path()); }

  [[nodiscard]] std::string pminfo(const std::string& flags, const std::string& name) const {
    const test::Outcome outcome = test::run(pmcd->client("pminfo", {flags, name}));
    return outcome.out + outcome.err;
  }

  /// Metric and instance, as in "a.value cpu0", from one fetch.
  [[nodiscard]] std::map<std::string, double> fetch(const std::string& name = "perfevent") const {
    std::map<std::string, double> values;
    std::string metric;
    const std::string text = test::run(pmcd->client("pminfo", {"-b1000", "-f", name})).out;
    for (const std::string_view line : lines(text)) {
      if (line.starts_with("perfevent.")) metric = line.substr(10);
      const auto words = split(line, ' ');
      if (words.size() == 6 && words[0] == "inst")
        values[format("{} {}", metric, split(words[3], '"')[0])] = std::stod(std::string(words[5]));
    }
    return values;
  }

  const std::string ours = test::build_path("libexec/pmukit/pmukit-pmda");
  std::string package;
  test::Scratch scratch;
  test::MadeUpSysroot sysroot;
  std::optional<test::Pmcd> pmcd;
};

TEST_F(Pcp, HasPmdaperfeventsNamesTypesAndIdentifiers) {
  const std::string conf =
      "[no_such_pmu]\nmajor-faults\n"
      "[perf]\npage-faults\nperf::CONTEXT-SWITCHES node\ncpu-clock cpu_rr\ntask-clock cpu_rr\nminor-faults "
      "1\n"
      "[dynamic]\nsoftware.page-faults\n";
  const auto describe = [&](const std::string& agent) {
    start(conf, agent);
    std::set<std::string> facts;
    for (const auto& [instance, value] : fetch()) facts.insert(instance);
    // Discovered events are left out: what a host has in sysfs moves their PMIDs.
    for (const char* name : {"version", "active", "derived.active", "hwcounters.page_faults.value",
                             "hwcounters.task_clock.dutycycle", "hwcounters.perf__CONTEXT_SWITCHES.value",
                             "hwcounters.minor_faults.value"}) {
      facts.insert(pminfo("-md", std::string("perfevent.") + name));
    }
    return facts;
  };
  const auto theirs = describe(package + "/usr/lib/pcp/pmdas/perfevent/pmdaperfevent");
  EXPECT_GE(theirs.size(), 20U);
  EXPECT_EQ(describe(ours + " --no-defaults"), theirs);
}

TEST_F(Pcp, GivesListedDiscoveredAndDerivedEventsOnBroadwell) {
  start_on_broadwell(R"([traffic:derived]
snbep_unc_imc0::UNC_M_CAS_COUNT:RD node
||
bdx_unc_imc0::UNC_M_CAS_COUNT:RD node perf_scale
uncore_imc_1.faults 0.5
[snb_ep]
UOPS_ISSUED:ANY
[bdw_ep]
bdx_unc_imc0::UNC_M_CAS_COUNT:RD node
RAPL:PACKAGE_ENERGY node
power_of_two
bdx_unc_imc0::UNC_M_CAS_CUONT:WR node
RAPL:DRAM_ENERGY 9
[dynamic]
uncore_imc_1.faults
uncore_imc_1.cas_count_raed
)");
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  auto values = fetch();
  for (const std::string cpu : {" cpu0", " cpu1"}) {
    // Each event counts nanoseconds since the start, so they all read about the same.
    const double reads = values["hwcounters.bdx_unc_imc0__UNC_M_CAS_COUNT_RD.value" + cpu];
    EXPECT_GT(reads, 1e8);
    EXPECT_EQ(values["hwcounters.bdx_unc_imc0__UNC_M_CAS_COUNT_RD.dutycycle" + cpu], 1);
    EXPECT_GT(values["hwcounters.uncore_imc_0.cas_count_read.value" + cpu], 1e8);
    EXPECT_NEAR(values["hwcounters.RAPL_PACKAGE_ENERGY.value" + cpu], reads / 1e6, reads / 2e6);
    EXPECT_NEAR(values["derived.traffic.value" + cpu],
                reads * 64 / 1048576 + values["hwcounters.uncore_imc_1.faults.value" + cpu] / 2, 0.01);
    double lines_read = 0;
    for (int box = 0; box < 4; ++box)
      lines_read += values[format("hwcounters.uncore_imc_{}.cas_count_read.value{}", box, cpu)];
    EXPECT_DOUBLE_EQ(values["derived.memory_read_bytes.value" + cpu], 64 * lines_read);
  }
  EXPECT_THAT(pminfo("-f", "perfevent.hwcounters.uncore_imc_0.faults.value"), HasSubstr("No value"));
  EXPECT_THAT(pminfo("-f", "perfevent.hwcounters.UOPS_ISSUED_ANY"), HasSubstr("Unknown metric name"));
  EXPECT_THAT(pminfo("-f", "perfevent.hwcounters.bdx_unc_imc0__UNC_M_CAS_CUONT_WR.error"),
              HasSubstr("perfevent.conf:12"));
  const std::string log = pmcd->agent_log();
  EXPECT_THAT(log, testing::ContainsRegex("perfevent.conf:12: [^\n]*did you mean [^\n]*UNC_M_CAS_COUNT"));
  EXPECT_THAT(log, testing::ContainsRegex("perfevent.conf:13: [^\n]*there is no CPU 9"));
  EXPECT_THAT(log,
              testing::ContainsRegex("perfevent.conf:16: [^\n]*did you mean 'uncore_imc_1.cas_count_read'"));

  const auto chosen = test::run(pmcd->client(
      "pmval", {"-r", "-s1", "-icpu1", "perfevent.hwcounters.uncore_imc_0.cas_count_read.value"}));
  EXPECT_THAT(chosen.out, testing::AllOf(HasSubstr("cpu1"), Not(HasSubstr("cpu0")))) << chosen.err;
}

TEST_F(Pcp, ReadsPowerLimitsAndNamesParameters) {
  // Units of 1/8 W; a design power of 145 W, between 60 W and 290 W.
  std::string registers(0x620, '\0');
  const std::uint64_t info = 1160 | (480ULL << 16) | (2320ULL << 32);
  registers[0x606] = 3;
  std::memcpy(&registers[0x614], &info, sizeof info);
  ASSERT_EQ(test::run({"mkdir", "-p", sysroot.path() + "/dev/cpu/0"}).status, 0);
  must(replace_file(sysroot.path() + "/dev/cpu/0/msr", registers));
  sysroot.write_pmu_file("uncore_cbox_0", "format/chip", "config2:0-7");
  sysroot.write_pmu_file("uncore_cbox_0", "events/ticks", "event=1,chip=?");
  start_on_broadwell(
      "[bdw_ep]\nRAPL:THERMAL_SPEC 0\nRAPL:MINIMUM_POWER 0\nRAPL:MAXIMUM_POWER 0\n"
      "[dynamic]\nuncore_cbox_0.ticks chip:1\nuncore_cbox_0.ticks chip:2\n");
  auto values = fetch();
  EXPECT_EQ(values["hwcounters.RAPL_THERMAL_SPEC.value cpu0"], 145000);
  EXPECT_EQ(values["hwcounters.RAPL_MINIMUM_POWER.value cpu0"], 60000);
  EXPECT_EQ(values["hwcounters.RAPL_MAXIMUM_POWER.value cpu0"], 290000);
  EXPECT_GT(values["hwcounters.uncore_cbox_0.ticks_chip_1.value cpu0"], 0);
  EXPECT_GT(values["hwcounters.uncore_cbox_0.ticks_chip_2.value cpu1"], 0);
}

TEST_F(Pcp, HonoursPerfallocAndKeepsIdentifiersOnReload) {
  start("[perf]\ncpu-clock\n", ours + " --no-defaults");
  const std::string clock = "hwcounters.cpu_clock.value cpu0";
  const double before = fetch()[clock];
  const std::string identifier = pminfo("-md", "perfevent.hwcounters.cpu_clock.value");
  {
    const test::Background perfalloc(
        pmcd->with_environment({package + "/usr/lib/pcp/pmdas/perfevent/perfalloc"}),
        scratch.path("perfalloc.log"));
    EXPECT_TRUE(test::eventually(
        [&] { return pminfo("-f", "perfevent.active").find("value 0") != std::string::npos; }));
    EXPECT_FALSE(fetch().contains(clock));
  }
  EXPECT_TRUE(test::eventually([&] { return fetch()[clock] > before; }));

  scratch.write("perfevent/perfevent.conf", "[perf]\ncpu-clock\npage-faults\n");
  kill(pmcd->agent_pid(), SIGHUP);
  EXPECT_TRUE(test::eventually([&] { return fetch().contains("hwcounters.page_faults.value cpu1"); }));
  EXPECT_EQ(pminfo("-md", "perfevent.hwcounters.cpu_clock.value"), identifier);

  scratch.write("perfevent/perfevent.conf", "[perf");
  kill(pmcd->agent_pid(), SIGHUP);
  EXPECT_TRUE(test::eventually(
      [&] { return pmcd->agent_log().find("old configuration stays") != std::string::npos; }));
  EXPECT_GT(fetch()[clock], before);
}

}  // namespace
}  // namespace pmukit::monitor
