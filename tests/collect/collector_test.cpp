#include <set>

#include "events/encode/encode.hpp"
#include "scrape.hpp"
#include "scripted/kernel.hpp"
#include "tools/monitor/prometheus.hpp"

namespace pmukit::monitor {
namespace {

/// A described CPU whose PMUs are all present: one socket of two CPUs.
Platform present(const std::string& cpu, bool watchdog = false) {
  const Platform described = must(Platform::open({.cpu = cpu}));
  MachineFacts facts{.topology = {{{.cpu = 0}, {.cpu = 1, .core = 1}}}, .settings = {0, watchdog, true}};
  for (const Pmu* pmu : described.all_pmus()) {
    Pmu& copy = facts.pmus.emplace_back(*pmu);
    if (!copy.type) copy.type = copy.name == "cpu" ? std::size_t{PERF_TYPE_RAW} : 10 + facts.pmus.size();
    if (copy.kind == PmuKind::uncore) copy.cpus = {0};
  }
  return must(Platform::make(Machine(std::move(facts)), described.model()->catalogs(), cpu));
}

Config config_of(const std::string& toml) {
  Settings settings = must(parse_settings(toml, "test.toml", Dialect::automatic));
  if (settings.defaults) settings.config.selections.push_back(default_selection());
  return settings.config;
}

std::set<std::string> names_in(const Collections& layout) {
  std::set<std::string> names;
  for (const Collection& collection : layout.all) {
    for (const Export& subject : collection.exports) names.insert(subject.name);
  }
  return names;
}

TEST(Defaults, NeedNoMultiplexingAndLeaveTwoCounters) {
  struct Case {
    const char* cpu;
    const char* two_more;  // A user's events, which need general counters.
    std::vector<std::string> expected;
  };
  for (const Case& each : std::vector<Case>{
           {"broadwellx", "r1c4,r2c4", {"ipc", "memory_bytes", "package_energy", "dram_energy"}},
           {"sapphirerapids", "r1c4,r2c4", {"ipc", "memory_bytes", "cache_miss_rate", "branch_miss_rate"}},
           {"amdzen4", "rc4,rc8", {"ipc", "memory_bytes", "package_energy", "cache_miss_rate"}},
           {"neoverse-n1", "r3,r4", {"ipc", "cache_miss_rate"}},
           {"power9", "r4080,r4084", {"ipc"}}}) {
    for (const bool watchdog : {false, true}) {
      const Platform platform = present(each.cpu, watchdog);
      const Collections layout = must(resolve_config(platform, config_of("")));
      EXPECT_THAT(names_in(layout), testing::IsSupersetOf(each.expected)) << each.cpu << watchdog;
      EXPECT_EQ(layout.all.at(0).resolved->plan.turns, 1U) << each.cpu;
      Events with_users = layout.all[0].resolved->plan.events;
      must(encode_into(with_users, platform, each.two_more));
      EXPECT_EQ(must(plan::make_plan(platform, with_users)).turns, 1U) << each.cpu;
    }
  }
}

TEST(Defaults, GiveWayToWhatIsChosen) {
  const Platform platform = present("broadwellx");
  const Collections layout =
      must(resolve_config(platform, config_of("[collect.a]\nevents = 'r1c4,r2c4,r4c4'")));
  EXPECT_THAT(names_in(layout), testing::IsSupersetOf({"r1c4", "r2c4", "r4c4", "ipc"}));
  EXPECT_FALSE(names_in(layout).contains("cache_miss_rate"));
  EXPECT_EQ(layout.all.at(0).resolved->plan.turns, 1U);
}

TEST(Settings, AMistakeNamesItsLine) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"[collect.a]\nevent = 'cycles'", "test.toml:2"},
      {"[collect.a]\nevents = 'cycles'\nper = 'rack'", "test.toml:3: can't count per 'rack'"},
      {"[collect.a]\nevents = [1]", "test.toml:2"},
      {"[collect]\nevents = ['cycles']", "[collect.main]"},
      {"[collect.a]\nper = 'cpu'", "nothing is chosen"},
      {"[collect.a]\ncgroups = '../x'", "can't name cgroups"},
      {"[collect.a]\ncgroups = '{0,1}{0,1}{0,1}{0,1}{0,1}{0,1}{0,1}{0,1}{0,1}{0,1}{0,1}{0,1}{0,1}{0,1}'",
       "10000 names"},
      {"[serve]\ndefaults = 'no'", "true or false"},
      {"[server]", "'serve'"},
      {"[collect.a", "test.toml:1"}};
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(test::refusal(parse_settings(text, "test.toml", Dialect::automatic)).message(),
                HasSubstr(message));
  }
}

class Scripted : public testing::Test {
 protected:
  Result<void> configure(const std::string& selection, const std::string& settings = {}) {
    return collector.configure(
        [config = config_of("[serve]\ndefaults = false\n" + settings + "\n[collect.a]\n" + selection)](
            const Platform&) { return config; });
  }
  Scrape scrape(std::chrono::nanoseconds later = std::chrono::seconds(10)) {
    now += later;
    collector.read();
    return {std::string(exposition.render(collector, true))};
  }
  Scrape run_and_scrape(std::uint64_t nanoseconds) {
    kernel.run(nanoseconds);
    return scrape(std::chrono::nanoseconds(nanoseconds));
  }
  void advance(std::uint64_t config, std::uint64_t value, std::uint64_t enabled, std::uint64_t running) {
    test::ScriptedEvent& event = kernel.find(config);
    event.value += value;
    event.enabled += enabled;
    event.running += running;
  }

  test::ScriptedKernel kernel;
  Collector::Clock::time_point now;
  std::function<Result<Platform>()> platform = [] { return present("broadwellx"); };
  Collector collector{{&kernel, [this] { return platform(); }, [this] { return now; }}};
  Exposition exposition;
  const std::string count = R"(pmukit_event_total{event="rc4"})";
  const std::string duty = R"(pmukit_event_duty_cycle_ratio{event="rc4"})";
  const std::string one_counter = "events = 'rc4'\ncpus = '0'\nper = 'machine'";
};

// Scaling the totals would give 200 * 2000 / 1250 = 320, and then 201 * 12000 / 11250 = 214: a counter that
// falls.
TEST_F(Scripted, ScalesEachIntervalByItself) {
  must(configure(one_counter));
  advance(0xc4, 100, 1000, 1000);
  EXPECT_EQ(scrape()[count], 100);
  advance(0xc4, 100, 1000, 250);
  const Scrape second = scrape();
  EXPECT_EQ(second[count], 500);
  EXPECT_EQ(second[duty], 0.25);
  advance(0xc4, 1, 10000, 10000);
  const Scrape third = scrape();
  EXPECT_EQ(third[count], 501);
  EXPECT_EQ(third[duty], 1);
}

TEST_F(Scripted, AStarvedCounterHasNoValueAndAQuickScrapeLosesNothing) {
  must(configure(one_counter));
  advance(0xc4, 0, 1000, 0);
  EXPECT_EQ(scrape(std::chrono::milliseconds(1))[count], 0);
  advance(0xc4, 30, 1000, 1000);
  EXPECT_EQ(scrape(std::chrono::milliseconds(1))[count], 60);
  advance(0xc4, 0, 1000, 0);
  const Scrape starved = scrape();
  EXPECT_FALSE(starved.has(count));
  EXPECT_EQ(starved[duty], 0);
}

TEST_F(Scripted, MetricsComeInBaseUnits) {
  kernel.rate = [](const test::ScriptedEvent& event) {
    return event.attr.config == PERF_COUNT_HW_BRANCH_MISSES && event.attr.type == 0 ? 0.25 : 1;
  };
  must(
      configure("metrics = 'branch_miss_rate,memory_read_bytes,memory_read_bandwidth'\nevents = "
                "'task-clock,uncore_imc/cas_count_read/'"));
  run_and_scrape(1'000'000'000);
  const Scrape page = run_and_scrape(1'000'000'000);
  EXPECT_EQ(page[R"(pmukit_metric_value_ratio{metric="branch_miss_rate",socket="0"})"], 0.25);
  EXPECT_EQ(page[R"(pmukit_metric_bytes_total{metric="memory_read_bytes",socket="0"})"], 128e9);
  EXPECT_DOUBLE_EQ(page[R"(pmukit_metric_value_bytes_per_second{metric="memory_read_bandwidth",socket="0"})"],
                   64e9);
  EXPECT_EQ(page[R"(pmukit_event_bytes_total{event="uncore_imc/cas_count_read/",socket="0"})"], 128e9);
  EXPECT_DOUBLE_EQ(page[R"(pmukit_event_seconds_total{event="task-clock",socket="0"})"], 4);
}

TEST_F(Scripted, AFailureIsASeriesAndTheRestGoesOn) {
  kernel.refuse = [](const test::ScriptedEvent& event) {
    return event.attr.config == 0xc5 && event.target.cpu == 1 ? EBUSY : 0;
  };
  must(configure("events = 'rc5,rc4,instrucions,ex_ret_brn'\nmetrics = 'no_such'\nper = 'machine'"));
  const Scrape page = run_and_scrape(1000);
  EXPECT_EQ(page[count], 2000);
  EXPECT_FALSE(page.has(R"(pmukit_event_total{event="rc5")")) << "half a sum would pass for the whole";
  for (const char* name : {"rc5", "instrucions", "ex_ret_brn"})
    EXPECT_THAT(page.text, HasSubstr(std::string("pmukit_event_error{event=\"") + name));
  EXPECT_THAT(page.text, HasSubstr("did you mean 'instructions'"));
  EXPECT_THAT(page.text, HasSubstr(R"(pmukit_metric_error{metric="no_such")"));
}

TEST_F(Scripted, TotalsOutliveReloadsAndReleases) {
  must(configure(one_counter));
  kernel.run(100);
  must(configure("events = 'rc5,rc4'\ncpus = '0'\nper = 'machine'"));
  EXPECT_EQ(run_and_scrape(10)[count], 110);
  EXPECT_THAT(test::refusal(configure("metrics = 'x=1 +'")).message(), HasSubstr("metric 'x'"));
  EXPECT_EQ(run_and_scrape(10)[count], 120);

  collector.set_released(true);
  EXPECT_EQ(kernel.open_count(), 0U);
  const Scrape released = run_and_scrape(5000);
  EXPECT_FALSE(released.has(count));
  EXPECT_EQ(released["pmukit_released"], 1);
  collector.set_released(false);
  EXPECT_EQ(run_and_scrape(1)[count], 121);
}

TEST_F(Scripted, APauseLowersTheDutyCycle) {
  must(configure(one_counter));
  const auto pass = [&](std::uint64_t seconds) {
    kernel.run(seconds * 1'000'000'000);
    now += std::chrono::seconds(seconds);
  };
  pass(1);
  collector.set_released(true);
  pass(6);
  collector.set_released(false);
  pass(1);
  EXPECT_DOUBLE_EQ(scrape({})[duty], 0.25);
  EXPECT_EQ(run_and_scrape(1000)[duty], 1);
}

TEST_F(Scripted, LeavesGuestsOutOfCoreEvents) {
  must(configure(one_counter));
  EXPECT_EQ(kernel.find(0xc4).attr.exclude_guest, 1U);
}

TEST_F(Scripted, StaysWithinItsSeries) {
  must(configure("events = 'rc4,rc5'\nper = 'cpu'", "max_series = 6"));
  const Scrape page = run_and_scrape(1);
  EXPECT_EQ(page[R"(pmukit_event_total{event="rc4",socket="0",cpu="1"})"], 1);
  EXPECT_FALSE(page.has(R"(pmukit_event_total{event="rc5")"));
  EXPECT_THAT(page.text, HasSubstr("the limit of 6 series"));
}

TEST_F(Scripted, OpensADeadCounterAgain) {
  must(configure(one_counter));
  run_and_scrape(7);
  kernel.find(0xc4).read_result = 0;
  EXPECT_FALSE(scrape().has(count));
  collector.maintain();
  const Scrape page = run_and_scrape(3);
  EXPECT_EQ(page[count], 10);
  EXPECT_EQ(page["pmukit_reopens_total"], 1);
}

TEST(Labels, AreEscapedAndValidUtf8) {
  std::string text;
  append_label(text, "cgroup", "a\"b\\c\nd é \xff\xc0\xaf\xed\xa0\x80\xe2\x82");
  EXPECT_EQ(text, R"(cgroup="a\"b\\c\nd é \\xff\\xc0\\xaf\\xed\\xa0\\x80\\xe2\\x82")");
}

}  // namespace
}  // namespace pmukit::monitor
