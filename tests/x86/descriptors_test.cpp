// The catalog's descriptors beside the driver's own sysfs and generic events, and its retirement latencies;
// and CPUs newer than the driver.
#include "events/encode/encode.hpp"
#include "events/encode/generic.hpp"
#include "events/encode/symbols.hpp"
#include "script.hpp"
#include "support/result.hpp"

namespace pmukit::x86 {
namespace {

std::vector<std::string> described_models() {
  std::vector<std::string> models = {"skylakex",   "icelakex",     "sapphirerapids", "graniterapids",
                                     "alderlaken", "sierraforest", "alderlake",      "meteorlake",
                                     "lunarlake",  "arrowlake",    "amdzen4",        "amdzen6"};
  if (has_later_linux())
    models.insert(models.end(), {"pantherlake", "novalake", "clearwaterforest", "diamondrapids"});
  return models;
}

std::vector<std::string> generic_names() {
  std::vector<std::string> names = {"cycles",   "instructions",  "cache-references", "cache-misses",
                                    "branches", "branch-misses", "bus-cycles",       "ref-cycles"};
  for (const std::uint64_t config : cache_events()) names.emplace_back(cache_event_name(config));
  return names;
}

/// Each of the driver's fields is in the descriptor, and each of its names has the descriptor's bits.
void compare_sysfs(Script& script, const Platform& platform, const Pmu& pmu) {
  script.run(format("cd /sys/devices/{}/format && grep . *", pmu.name), [&](const Output& output) {
    EXPECT_GT(lines(output.out).size(), 4U);
    for (const std::string_view line : lines(output.out)) {
      const auto [name, bits] = cut(line, ':');
      EXPECT_EQ(platform.model()->descriptor_of(pmu)["format"][name].text(), bits) << name;
    }
  });
  // The hybrid driver pads some with NULs.
  script.run(format(R"(cd /sys/devices/{}/events && grep event= * | tr -d '\0')", pmu.name),
             [&](const Output& output) {
               const auto bits_of = [&](std::string_view terms) {
                 const Event event =
                     test::must(encode(platform, format("{}/{}/", pmu.name, terms), Dialect::perf))[0];
                 return native_config(platform, event);
               };
               EXPECT_GT(lines(output.out).size(), 4U);
               for (const std::string_view line : lines(output.out)) {
                 const auto [name, terms] = cut(line, ':');
                 EXPECT_EQ(bits_of(name), bits_of(terms)) << name;
               }
             });
}

/// A generic event counts at the rate of the code and offcore response that the descriptor gives it.
void compare_generic_events(Script& script, const Platform& platform, const Pmu& pmu, const Model& model) {
  const bool small = pmu.name == "cpu_atom";
  for (const std::string& name : generic_names()) {
    // With a PMU before it, a name is the driver's own where sysfs has it.
    const std::string spec =
        platform.core_pmus().size() > 1 ? format("{}/{}/u", pmu.name, name) : name + ":u";
    const auto events = encode(platform, spec, Dialect::perf);
    if (!events || events->front().kind != EventKind::generic) continue;
    const GenericMapping mapping = generic_mapping(platform, events->front());
    if (!has_later_linux() && mapping.note.starts_with("Linux 6.12")) continue;
    script.run(format("taskset -c {} $STAT -e {}/cycles/u,{} loop 1000000", small ? 1 : 0, pmu.name, spec),
               [&model, mapping, small](const Output& output) {
                 if (mapping.support != GenericSupport::mapped) return expect_no_value(output.records.at(1));
                 const double rate = model.rate(mapping.config[0], {mapping.config[1], false, small});
                 expect_exact(output.records.at(1), output.records.at(0).at("value").get<double>() * rate,
                              1e-3);
               });
  }
}

class Descriptors : public testing::TestWithParam<std::string> {};

TEST_P(Descriptors, AreTheDrivers) {
  PMUKIT_NEEDS_ALL_MODELS();
  const Platform platform = test::must(Platform::open({.cpu = GetParam()}));
  const Model model(GetParam());
  Script script(GetParam(), platform.core_pmus().size() > 1 ? 2 : 1);
  script.set_watchdog(false);
  for (const Pmu* pmu : platform.core_pmus()) {
    if (pmu->name == "cpu_lowpower") continue;  // The model has two types of core.
    compare_sysfs(script, platform, *pmu);
    compare_generic_events(script, platform, *pmu, model);
  }
  script.play();
}

INSTANTIATE_TEST_SUITE_P(Guest, Descriptors, testing::ValuesIn(described_models()),
                         [](const auto& test) { return test.param; });

// The model puts a latency in each precise record, and a greater one in a program's second phase.
TEST(GuestLatencies, AreSampledThroughTheDriver) {
  PMUKIT_NEEDS_ALL_MODELS();
  constexpr std::uint64_t kL2Hit = 0x2d1;
  for (const std::string name : {"graniterapids", "lunarlake"}) {
    const std::string event =
        name == "lunarlake" ? "cpu_core@MEM_LOAD_RETIRED.L2_HIT@" : "MEM_LOAD_RETIRED.L2_HIT:";
    const double first = Model(name).rate(kL2Hit), second = Model(name).rate(kL2Hit, {.second_phase = true});
    const auto latency = [](unsigned phase) { return static_cast<double>(retire_latency(kL2Hit, phase)); };
    const double mean = (first * latency(0) + second * latency(1)) / (first + second);
    Script script(name, 2);
    for (const char* user : {"root", "nobody"}) {
      script.run(
          format("taskset -c 0 su {} -c '$STAT -M x={}R steps spin 200000000 name second spin 200000000'",
                 user, event),
          [=](const Output& output) {
            expect_value(output.only("x"), mean);
            EXPECT_EQ(output.only("x").at("status"), "estimated");
          });
    }
    script.play();
  }
}

class OlderDriver : public testing::TestWithParam<std::string> {};

// Linux 6.12 knows none of these, so it offers the architectural events on one PMU.
TEST_P(OlderDriver, CountsWhatMeansTheSameOnEveryCore) {
  if (GetParam() != "pantherlake") {
    PMUKIT_NEEDS_ALL_MODELS();
  }
  if (has_later_linux()) GTEST_SKIP() << "this kernel knows the model";
  const bool hybrid = GetParam() != "clearwaterforest";
  const Model model(GetParam());
  Script script(GetParam(), hybrid ? 2 : 1);
  const std::string stat = format("taskset -c {} $STAT --all-user", hybrid ? 1 : 0);
  const Circumstances where{.small_core = hybrid};
  script.run(stat + " -e instructions,branch-misses,LLC-loads -M ipc loop 20000000",
             [&](const Output& output) {
               expect_exact(output.only("instructions"), 40e6 * model.rate(0xc0, where));
               expect_exact(output.only("branch-misses"), 40e6 * model.rate(0xc5, where));
               expect_exact(output.only("ipc"), model.rate(0xc0, where));
               expect_no_value(output.only("LLC-loads"));
             });
  // On a big core of Panther Lake this is 0x10009b0, and on a small one 0x10003cd.
  script.run(stat + " -e cycles,ARITH.DIV_ACTIVE loop 20000000", [&](const Output& output) {
    if (hybrid) return expect_no_value(output.only("ARITH.DIV_ACTIVE"));
    expect_exact(output.only("ARITH.DIV_ACTIVE"), 40e6 * model.rate(0x10003cd));
  });
  script.run("pmukit doctor --format json", [&](const Output& output) {
    const Record cpu = output.where("check", "cpu").at(0);
    EXPECT_EQ(cpu.at("status"), hybrid ? "limited" : "ok");
    EXPECT_THAT(cpu.dump(), HasSubstr(hybrid ? "newer kernel" : "clearwaterforest"));
  });
  script.play();
}

INSTANTIATE_TEST_SUITE_P(Guest, OlderDriver, testing::Values("pantherlake", "novalake", "clearwaterforest"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace pmukit::x86
