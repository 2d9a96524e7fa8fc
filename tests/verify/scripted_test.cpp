// A Haswell on the scripted kernel: sound at first, and then with one fault after another.
#include <gmock/gmock.h>

#include "base/format.hpp"
#include "events/catalog/writer.hpp"
#include "scripted/kernel.hpp"
#include "support/result.hpp"
#include "tools/import/toml.hpp"
#include "tools/verify/verify.hpp"

namespace pmukit::verify {
namespace {

using test::must;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;
using workload::Quantity;

Platform described(std::string_view cpu, std::string_view toml = {}) {
  Catalogs catalogs = {must(catalog::Catalog::installed())};
  if (!toml.empty()) {
    catalog::Draft draft;
    must(catalog::parse_toml(draft, toml, "mine.toml"));
    must(import::finish_toml(draft));
    catalogs.insert(catalogs.begin(),
                    must(catalog::Catalog::from_bytes(must(catalog::write(draft)), "mine")));
  }
  return must(Platform::describe(std::move(catalogs), cpu));
}

// Haswell's codes, from Intel's manual.
constexpr std::uint64_t kInstructions = 0xc0, kCycles = 0x3c, kBranches = 0xc4, kConditional = 0x1c4,
                        kTaken = 0x20c4, kMispredicts = 0xc5, kLoads = 0x81d0, kStores = 0x82d0,
                        kL2Misses = 0x3f24, kL2Requests = 0xff24;

class ScriptedHaswell : public testing::Test {
 protected:
  ScriptedHaswell() {
    kernel_.counters = 7;
    kernel_.nanoseconds_per_read = 77 * kTicksPerStep;  // An overhead that only a slope cancels.
    kernel_.rate = [this](const test::ScriptedEvent& event) {
      return fault_(event, code_of(event)) / kTicksPerStep;
    };
    kernel_.refuse = [this](const test::ScriptedEvent& event) { return code_of(event) == 0 ? ENOENT : 0; };
  }

  /// What the driver programs; 0 for what this machine lacks.
  [[nodiscard]] std::uint64_t code_of(const test::ScriptedEvent& event) const {
    if (event.attr.type == PERF_TYPE_RAW) return event.attr.config;
    const auto found = generic_.find(event.attr.config);
    return event.attr.type == PERF_TYPE_HARDWARE && found != generic_.end() ? found->second : 0;
  }

  [[nodiscard]] double amount(Quantity quantity) const {
    const workload::Bounds bounds = facts_[quantity].value_or(workload::Bounds{});
    return bounds.low == 0 ? 0 : (bounds.low + bounds.high) / 2;
  }
  [[nodiscard]] double step_nanoseconds() const {
    return 2 + 80 * amount(Quantity::llc_misses) + 8 * amount(Quantity::mispredicts);
  }

  /// What a sound counter counts in one step of the workload under way.
  [[nodiscard]] double sound(std::uint64_t code) const {
    using enum Quantity;
    const std::map<std::uint64_t, Quantity> plain = {{kInstructions, instructions},
                                                     {kBranches, branches},
                                                     {kConditional, conditional_branches},
                                                     {kTaken, taken_branches},
                                                     {kMispredicts, mispredicts},
                                                     {kLoads, loads},
                                                     {kStores, stores},
                                                     {0x8d1, l1d_misses},
                                                     {0x10d1, l2_misses},
                                                     {0x20d1, llc_misses},
                                                     {0xe08, dtlb_misses},
                                                     {kL2Misses, l2_misses}};
    if (const auto found = plain.find(code); found != plain.end()) return amount(found->second);
    if (code == 0x10c4) return amount(branches) - amount(taken_branches);
    if (code == kL2Requests) return 2 * amount(l1d_misses);
    return code == kCycles || code == 0x300 ? 3 * step_nanoseconds() : 0;
  }

  /// The first of a group's copies of an event is the one that the driver puts on the fixed counter.
  [[nodiscard]] bool is_on_fixed_counter(const test::ScriptedEvent& event) const {
    for (std::size_t id = event.leader; id < event.id; ++id) {
      if (kernel_.events[id].leader == event.leader && code_of(kernel_.events[id]) == code_of(event))
        return false;
    }
    return true;
  }

  std::vector<workload::Workload> workloads() {
    constexpr std::array<std::size_t, 3> kCaches = {32 << 10, 256 << 10, 8 << 20};
    std::vector<workload::Workload> all = workload::make_workloads(kCaches);
    for (workload::Workload& work : all) {
      work.prepare = [this, facts = work.facts] {
        facts_ = facts;
        return Result<void>();
      };
      work.run = [this](std::uint64_t steps) {
        kernel_.run(steps * kTicksPerStep);
        clock_ += static_cast<std::uint64_t>(static_cast<double>(steps) * step_nanoseconds());
      };
    }
    return all;
  }

  /// Runs the checks, and returns a line for each failure.
  std::vector<std::string> failures(const std::vector<std::string>& specs = {}) {
    const Rig rig{[this](auto /*caches*/) { return workloads(); },
                  [this] {
                    return workload::Witness{clock_, 0};
                  }};
    findings_ =
        must(run_checks(kernel_, platform_, must(choose_checks(platform_, specs, Dialect::automatic)), rig));
    std::vector<std::string> lines;
    for (const Finding& finding : findings_) {
      if (is_failure(finding.judgement.verdict))
        lines.push_back(format("{}: {}", title(finding), to_string(finding.judgement.verdict)));
    }
    EXPECT_EQ(is_accepted(findings_), lines.empty());
    EXPECT_EQ(kernel_.open_count(), 0);
    return lines;
  }

  static std::string title(const Finding& finding) {
    std::string text(to_string(finding.check.kind));
    for (const Event& event : finding.check.events) text += " " + event.label;
    return text;
  }

  [[nodiscard]] const Judgement& judgement(const std::string& of) const {
    const auto found = std::ranges::find(findings_, of, title);
    if (found == findings_.end()) throw std::runtime_error("there is no check " + of);
    return found->judgement;
  }

  static constexpr std::uint64_t kTicksPerStep = 1000;
  test::ScriptedKernel kernel_;
  Platform platform_ = described("haswell");
  std::map<std::uint64_t, std::uint64_t> generic_ = {{PERF_COUNT_HW_CPU_CYCLES, kCycles},
                                                     {PERF_COUNT_HW_INSTRUCTIONS, kInstructions},
                                                     {PERF_COUNT_HW_BRANCH_INSTRUCTIONS, kBranches},
                                                     {PERF_COUNT_HW_BRANCH_MISSES, kMispredicts}};
  std::function<double(const test::ScriptedEvent&, std::uint64_t)> fault_ =
      [this](const auto& /*event*/, auto code) { return sound(code); };
  std::vector<Finding> findings_;

 private:
  workload::Facts facts_;
  std::uint64_t clock_ = 0;
};

TEST_F(ScriptedHaswell, ASoundCpuPasses) {
  EXPECT_THAT(failures(), IsEmpty());
  EXPECT_EQ(judgement("counts INST_RETIRED.ANY").verdict, Verdict::exact);
  EXPECT_EQ(judgement("counts MEM_UOPS_RETIRED.ALL_LOADS").telling->observed, 4);
  EXPECT_EQ(judgement("counts BR_MISP_RETIRED.ALL_BRANCHES").verdict, Verdict::within_tolerance);
  EXPECT_EQ(judgement("fixed instructions instructions").verdict, Verdict::exact);
  EXPECT_EQ(judgement("generic branches BR_INST_RETIRED.ALL_BRANCHES").verdict, Verdict::exact);
  EXPECT_EQ(judgement("distinct L2_RQSTS.MISS L2_RQSTS.REFERENCES").verdict, Verdict::distinct);
  EXPECT_EQ(judgement("counts page-faults").verdict, Verdict::unavailable);
}

TEST_F(ScriptedHaswell, CatchesADeadFixedCounter) {
  fault_ = [this](const auto& event, auto code) {
    return code == kInstructions && is_on_fixed_counter(event) ? 0 : sound(code);
  };
  EXPECT_THAT(failures(), testing::Contains("fixed instructions instructions: dead"));
  const Observation& seen = *judgement("fixed instructions instructions").telling;
  EXPECT_EQ(seen.observed, 0);
  EXPECT_EQ(seen.expected->low, 11);
  EXPECT_EQ(judgement("fixed cycles cycles").verdict, Verdict::exact);
}

TEST_F(ScriptedHaswell, AFixedCounterThatTheWatchdogHoldsIsNotPassed) {
  const Machine machine(
      MachineFacts{.settings = {.nmi_watchdog = true}, .pmus = {*platform_.core_pmus().front()}});
  platform_ = must(Platform::make(machine, platform_.model()->catalogs(), "haswell"));
  EXPECT_THAT(failures({"cycles,instructions"}), IsEmpty());
  EXPECT_EQ(judgement("fixed cycles cycles").verdict, Verdict::no_test);
  EXPECT_EQ(judgement("fixed instructions instructions").verdict, Verdict::exact);
}

TEST_F(ScriptedHaswell, CatchesADeadProgrammableTwin) {
  fault_ = [this](const auto& event, auto code) { return is_on_fixed_counter(event) ? sound(code) : 0; };
  EXPECT_THAT(failures({"instructions"}), testing::Contains("fixed instructions instructions: dead"));
  EXPECT_THAT(judgement("fixed instructions instructions").reason, HasSubstr("the second"));
}

TEST_F(ScriptedHaswell, CatchesSwappedCodes) {
  fault_ = [this](const auto& /*event*/, auto code) {
    return sound(code == kLoads ? kStores : code == kStores ? kLoads : code);
  };
  EXPECT_THAT(failures(), UnorderedElementsAre("counts MEM_UOPS_RETIRED.ALL_LOADS: wrong",
                                               "counts MEM_UOPS_RETIRED.ALL_STORES: wrong"));
  EXPECT_EQ(judgement("counts MEM_UOPS_RETIRED.ALL_LOADS").reason, "it counts stores instead");
  EXPECT_EQ(judgement("counts MEM_UOPS_RETIRED.ALL_STORES").reason, "it counts loads instead");
}

TEST_F(ScriptedHaswell, CatchesAnAliasedEvent) {
  fault_ = [this](const auto& /*event*/, auto code) {
    return sound(code == kConditional ? kBranches : code);
  };
  EXPECT_THAT(failures({"BR_INST_RETIRED.CONDITIONAL,BR_INST_RETIRED.ALL_BRANCHES"}),
              ElementsAre("counts BR_INST_RETIRED.CONDITIONAL: wrong",
                          "distinct BR_INST_RETIRED.CONDITIONAL BR_INST_RETIRED.ALL_BRANCHES: aliased"));
}

TEST_F(ScriptedHaswell, CatchesAnAliasAmongEventsWithNoKnownCount) {
  fault_ = [this](const auto& /*event*/, auto code) { return sound(code == kL2Misses ? kL2Requests : code); };
  EXPECT_THAT(failures(), ElementsAre("distinct L2_RQSTS.MISS L2_RQSTS.REFERENCES: aliased"));
}

TEST_F(ScriptedHaswell, CatchesADoubleCount) {
  fault_ = [this](const auto& /*event*/, auto code) { return sound(code) * (code == kStores ? 2 : 1); };
  EXPECT_THAT(failures(), ElementsAre("counts MEM_UOPS_RETIRED.ALL_STORES: off_by_factor"));
  EXPECT_EQ(judgement("counts MEM_UOPS_RETIRED.ALL_STORES").factor, 2);
}

TEST_F(ScriptedHaswell, CatchesADriverThatMapsAGenericEventWrongly) {
  generic_[PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = kTaken;
  EXPECT_THAT(failures({"branches"}),
              ElementsAre("counts branches: wrong", "generic branches BR_INST_RETIRED.ALL_BRANCHES: wrong"));
  EXPECT_EQ(judgement("counts branches").reason, "it counts taken_branches instead");
}

TEST_F(ScriptedHaswell, ComparesEventsThatNeedTheSameCounterInSeparateRuns) {
  generic_[PERF_COUNT_HW_REF_CPU_CYCLES] = 0x300;  // Only one fixed counter has it.
  EXPECT_THAT(failures({"ref-cycles"}), IsEmpty());
  EXPECT_EQ(judgement("generic ref-cycles CPU_CLK_UNHALTED.REF_TSC").verdict, Verdict::within_tolerance);
  fault_ = [this](const auto& event, auto code) {
    return sound(code) / (event.attr.type == PERF_TYPE_RAW ? 1 : 2);
  };
  EXPECT_THAT(failures({"ref-cycles"}), testing::Contains(testing::StartsWith("generic ref-cycles")));
}

TEST_F(ScriptedHaswell, TellsASmallErrorFromALargeOne) {
  double excess = 1.005;
  fault_ = [&](const auto& /*event*/, auto code) { return sound(code) * excess; };
  EXPECT_THAT(failures({"INST_RETIRED.ANY"}), IsEmpty());
  EXPECT_EQ(judgement("counts INST_RETIRED.ANY").verdict, Verdict::within_tolerance);
  excess = 1.03;
  EXPECT_THAT(failures({"INST_RETIRED.ANY"}), ElementsAre("counts INST_RETIRED.ANY: off_by_factor"));
}

TEST_F(ScriptedHaswell, ADisturbanceThatPassesIsNoFailure) {
  fault_ = [this](const auto& /*event*/, auto code) { return sound(code) * (kernel_.reads < 100 ? 1.5 : 1); };
  EXPECT_THAT(failures({"MEM_UOPS_RETIRED.ALL_LOADS"}), IsEmpty());
}

TEST_F(ScriptedHaswell, CountersThatOthersHoldCostRunsButNoAccuracy) {
  kernel_.taken = 5;
  EXPECT_THAT(failures(), IsEmpty());
  EXPECT_EQ(judgement("counts MEM_UOPS_RETIRED.ALL_STORES").verdict, Verdict::exact);
}

TEST_F(ScriptedHaswell, AnEventThatNeverGetsACounterIsNotCalledDead) {
  kernel_.taken = 7;
  EXPECT_THAT(failures({"MEM_UOPS_RETIRED.ALL_STORES"}),
              ElementsAre("counts MEM_UOPS_RETIRED.ALL_STORES: refused"));
  EXPECT_THAT(judgement("counts MEM_UOPS_RETIRED.ALL_STORES").reason, HasSubstr("never had a counter"));
}

TEST_F(ScriptedHaswell, ARawCodeTakesItsEventsRuleOrIsDescribed) {
  fault_ = [this](const auto& /*event*/, auto code) { return sound(code == 0x1234 ? kTaken : code); };
  EXPECT_THAT(failures({"r82d0,r1234,r81d0:k"}), IsEmpty());
  EXPECT_EQ(judgement("counts r82d0").verdict, Verdict::exact);
  EXPECT_EQ(judgement("counts r1234").verdict, Verdict::no_test);
  EXPECT_THAT(judgement("counts r1234").reason, HasSubstr("looks like taken_branches"));
  EXPECT_EQ(judgement("counts r81d0:k").verdict, Verdict::no_test);
}

TEST_F(ScriptedHaswell, AUsersRulesComeFirst) {
  platform_ = described("haswell", R"([verify.mine.events]
"MEM_UOPS_RETIRED.ALL_STORES" = { counts = "stores", factor = 2 }
"MEM_UOPS_RETIRED.ALL_LOADS" = false)");
  fault_ = [this](const auto& /*event*/, auto code) {
    return sound(code) * (code == kStores || code == kLoads ? 2 : 1);
  };
  EXPECT_THAT(failures(), IsEmpty());
  EXPECT_EQ(judgement("counts MEM_UOPS_RETIRED.ALL_STORES").verdict, Verdict::exact);
}

TEST_F(ScriptedHaswell, AllOpensEachCatalogEventAndExplainsRefusals) {
  kernel_.refuse = [](const test::ScriptedEvent& event) { return event.attr.config == kStores ? EINVAL : 0; };
  findings_ = must(run_checks(kernel_, platform_, must(catalog_checks(platform_))));
  EXPECT_GT(findings_.size(), 300);
  EXPECT_EQ(judgement("opens MEM_UOPS_RETIRED.ALL_LOADS").verdict, Verdict::opens);
  EXPECT_EQ(judgement("opens MEM_UOPS_RETIRED.ALL_STORES").verdict, Verdict::refused);
  EXPECT_THAT(judgement("opens MEM_UOPS_RETIRED.ALL_STORES").reason, HasSubstr("rejects config 0x82d0"));
  EXPECT_THAT(judgement("opens UNC_ARB_TRK_REQUESTS.ALL").reason, HasSubstr("no 'uncore_arb' PMU"));
}

TEST(Rules, MistakesNameTheirPlaceAndRemedy) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"(events.X = "lodas")", "did you mean 'loads'"},
      {R"(events.X = { counts = "loads", on = ["chase"] })", "is not a workload"},
      {R"(events.X = { counts = "loads", tolerence = 0.1 })", "did you mean 'tolerance'"},
      {R"(events.X = { counts = "loads", tolerance = 5 })", "write 0.05 for 5%"},
      {R"(events.X = { counts = "loads", factor = [2, 1] })", "rising order"},
      {R"(events.X = { counts = "loads", factor = nan })", "above 0"},
      {R"(events.X = { counts = ["loads"] })", "needs a weight"},
      {R"(events.A.B = "loads")", "in quotes"},
      {R"(twins.X = 3)", "needs a second event"},
      {R"(event.X = "loads")", "did you mean 'events'"},
      {R"(events.INST_RETIRED_ANNY = "loads")", "INST_RETIRED_ANNY"},
      {R"(twins.cycles = "cylces")", "cylces"},
  };
  for (const auto& [line, message] : cases) {
    const Platform platform = described("haswell", "[verify.mine]\nmodels = [\"hasw*\"]\n" + line);
    const Error error = test::refusal(choose_checks(platform, {}, Dialect::automatic));
    EXPECT_EQ(error.place, "mine.toml:3") << line;
    EXPECT_THAT(error.message(), HasSubstr(message));
  }
}

TEST(Rules, EveryInstalledRuleNamesAnEventOfSomeModel) {
  const Catalogs catalogs = {must(catalog::Catalog::installed())};
  std::map<std::string_view, bool> found;
  for (const std::string& name : model_names(catalogs)) {
    const Model model(catalogs, name);
    for (const Rule& rule : must(read_rules(model)).events) {
      if (rule.origin.find("kernel.toml") == std::string::npos && rule.spec != "branches")
        found[rule.spec] |= model.find_event(rule.spec).has_value();
    }
  }
  EXPECT_GT(found.size(), 50);
  for (const auto& [spec, exists] : found) EXPECT_TRUE(exists) << spec;
}

}  // namespace
}  // namespace pmukit::verify
