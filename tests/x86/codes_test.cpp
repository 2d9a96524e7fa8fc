// A count's size shows which code the driver programmed.
#include <set>

#include "events/encode/encode.hpp"
#include "script.hpp"
#include "support/result.hpp"
#include "tables.hpp"

namespace pmukit::x86 {
namespace {

/// Two different codes have rates this close about once in a thousand times.
constexpr double kSameCode = 1e-3;

struct Code {
  std::uint64_t select = 0, qualifier = 0;
  std::string unit;  // Empty for the core.
};

Code code_of(const nlohmann::json& row) {
  const auto field = [&](const char* key) { return std::stoull(row.value(key, "0"), nullptr, 0); };
  Code code{.select = field("EventCode") | field("UMask") << 8 | field("EdgeDetect") << 18 |
                      field("AnyThread") << 21 | field("Invert") << 23 | field("CounterMask") << 24,
            .qualifier = field("MSRValue"),
            .unit = row.value("Unit", "")};
  // Fixed counters have no code of their own, and the model gives them those of their general twins.
  const std::map<std::uint64_t, std::uint64_t> twins = {{0x100, 0xc0}, {0x200, 0x3c}, {0x200200, 0x20003c}};
  if (twins.contains(code.select)) code.select = twins.at(code.select);
  return code;
}

/// Codes come from Linux's table. Only the names that it lacks take theirs from the catalog.
std::map<std::string, Code> all_events(const std::string& model) {
  std::map<std::string, Code> codes;
  for (const nlohmann::json& row : table_rows(PMUKIT_LINUX_TABLES, model, "EventName"))
    codes.emplace(row["EventName"], code_of(row));
  const Platform platform = test::must(Platform::open({.cpu = model}));
  for (const catalog::EventRow& row : platform.model()->events()) {
    const auto events = encode(platform, row.name(), Dialect::perf);
    if (!events) continue;
    const Event& event = events->front();
    const bool core = event.pmu->kind == PmuKind::core;
    // The model counts the second offcore code as the first, since the driver may choose either.
    const std::uint64_t select = event.config[0] == 0x1bb ? 0x1b7 : event.config[0];
    codes.emplace(row.name(), Code{select, event.config[1], core ? "" : event.pmu->name});
  }
  return codes;
}

TEST(GuestCodes, EveryHaswellEventCountsTheCodeOfItsTable) {
  const Model model("haswell");
  const std::map<std::string, Code> codes = all_events("haswell");
  ASSERT_EQ(codes.at("L2_RQSTS.MISS").select, 0x3f24U);
  ASSERT_GT(codes.size(), 500U);
  std::vector<std::string> core, uncore;
  for (const auto& [name, code] : codes) (code.unit.empty() ? core : uncore).push_back(name);
  ASSERT_GT(uncore.size(), 30U);

  // With a second CPU, its instructions would be among the first's ticks.
  Script script("haswell");
  script.set_watchdog(false);
  script.run(format("taskset -c 0 $STAT --exact --all-user -e ref-cycles,{} loop 1000000", join(core, ",")),
             [&](const Output& output) {
               const double ticks = output.value("ref-cycles");
               expect_near(ticks, 2e6, 0.1);
               for (const std::string& name : core) {
                 const Code& code = codes.at(name);
                 expect_exact(output.only(name), ticks * model.rate(code.select, {code.qualifier}),
                              kSameCode);
               }
             });
  script.play();

  constexpr int kCores = 2;
  script = Script("haswell", kCores);
  script.run(format("$STAT --exact -a -e {} sleep 10", join(uncore, ",")), [&](const Output& output) {
    for (const std::string& name : uncore) {
      const Code& code = codes.at(name);
      // Each core has a C-box. The clock is a fixed counter of the first.
      const bool each_core =
          (code.unit == "CBOX" || code.unit.starts_with("uncore_cbox")) && code.select != 0xff;
      expect_exact(output.only(name), 10 * kTicksASecond * box_rate(code.select) * (each_core ? kCores : 1),
                   kSameCode);
    }
  });
  script.play();
}

// Its code is 0, which is also what the driver takes for "no such event".
TEST(GuestCodes, KnightsCornerCountsDataRead) {
  Script script("knc");
  script.set_watchdog(false);
  script.run("$STAT -e DATA_READ:u,L2_READ_MISS:u loop 40000000", [](const Output& output) {
    const Model model("knc");
    expect_exact(output.only("DATA_READ:u"), 80e6 * model.rate(0x0), 0.005);
    expect_exact(output.only("L2_READ_MISS:u"), 80e6 * model.rate(0x10cb), 0.005);
  });
  script.play();
}

struct Request {
  std::string model;
  std::map<std::string, Code> events;  // From the vendors' manuals.
  bool quick = false;
};

void PrintTo(const Request& request, std::ostream* out) { *out << request.model; }

std::vector<Request> requests() {
  const std::map<std::string, Code> zen = {{"ls_not_halted_cyc:u", {0x76}},
                                           {"ex_ret_brn_misp:u", {0xc3}},
                                           {"ic_tag_hit_miss.instruction_cache_miss:u", {0x1'0000'188e}}};
  const auto intel = [](std::uint64_t offcore, std::uint64_t l2_miss) {
    return std::map<std::string, Code>{
        {"instructions:u", {0xc0}},
        {"ref-cycles:u", {0x300}},
        {"L2_RQSTS.MISS:u", {l2_miss}},
        {"cpu/event=0xc4,umask=0x20,cmask=2,inv,edge/u", {0x2'84'20c4}},
        {format("cpu/config={:#x},offcore_rsp=0x10001/u", offcore), {offcore, 0x10001}}};
  };
  return {{"haswell", intel(0x1b7, 0x3f24), true},
          {"skylakex", intel(0x1b7, 0x3f24)},
          {"sapphirerapids", intel(0x12a, 0x3f24)},
          {"amdzen3", zen},
          {"amdzen4", zen, true},
          {"knc", {{"DATA_READ:u", {0x0}}, {"L2_READ_MISS:u", {0x10cb}}}, true}};
}

/// The output of `plan --registers`, as arguments for `steps`.
struct Program {
  std::string steps;
  std::vector<std::string> reads;                  // The purpose of each.
  std::map<std::string, std::uint64_t> selectors;  // What it writes to select events, by address.

  Program(const std::vector<Record>& accesses, std::uint64_t turns) {
    bool worked = false;
    for (const Record& access : accesses) {
      const std::string address = access["address"], name = access["register"];
      if (access["phase"] == "disable" && !std::exchange(worked, true)) append(steps, " spin {}", turns);
      if (access["access"] == "rdmsr") {
        append(steps, " rdmsr {}", address);
        reads.push_back(access["purpose"]);
        continue;
      }
      const std::string value = access["value"];
      append(steps, " wrmsr {} {}", address, value);
      const bool selects = name.find("SEL") != std::string::npos || name.starts_with("PERF_CTL") ||
                           name.starts_with("OFFCORE") || name == "FIXED_CTR_CTRL";
      if (selects && !worked) selectors[address] = std::stoull(value, nullptr, 0);
    }
  }
};

/// The driver always asks for an interrupt, which a program that only counts has no use for.
std::uint64_t without_interrupts(const std::string& address, std::uint64_t value) {
  return value & ~(address == "0x38d" ? std::uint64_t{0x8888} : std::uint64_t{1} << 20);
}

class Registers : public testing::TestWithParam<Request> {};

TEST_P(Registers, CountWhatTheyClaimAndEqualTheDrivers) {
  const Request& request = GetParam();
  if (!request.quick) {
    PMUKIT_NEEDS_ALL_MODELS();
  }
  std::vector<std::string> specs;
  for (const auto& [spec, code] : request.events) specs.push_back(spec);
  const Output plan(test::run_pmukit(
      {"plan", "--cpu", request.model, "--registers", "--format", "json", "-e", join(specs, ",")}));
  ASSERT_EQ(plan.status, 0) << plan.err;
  const Program program(plan.records, 40'000'000);
  ASSERT_GE(program.selectors.size(), 2U);

  Script script(request.model);
  script.set_watchdog(false);
  script.run("steps" + program.steps, [&](const Output& output) {
    const Model model(request.model);
    const auto values = lines(output.out);
    for (const auto& [spec, code] : request.events) {
      const auto read = std::find(program.reads.begin(), program.reads.end(), spec) - program.reads.begin();
      expect_near(std::stod(std::string(values.at(static_cast<std::size_t>(read)))),
                  80e6 * model.rate(code.select, {code.qualifier}), kSameCode);
    }
  });

  // The task reads the registers while the driver counts it. The two may give an event different counters.
  std::string reads;
  std::multiset<std::uint64_t> planned;
  for (const auto& [address, value] : program.selectors) {
    append(reads, " rdmsr {}", address);
    planned.insert(value);
  }
  script.run(format("pmukit stat -e '{{{}}}' steps{}", join(specs, ","), reads), [&](const Output& output) {
    std::multiset<std::uint64_t> drivers;
    auto selector = program.selectors.begin();
    for (const std::string_view line : lines(output.out))
      drivers.insert(without_interrupts((selector++)->first, std::stoull(std::string(line))));
    EXPECT_EQ(drivers, planned);
  });
  script.play();
}

INSTANTIATE_TEST_SUITE_P(Guest, Registers, testing::ValuesIn(requests()),
                         [](const auto& test) { return test.param.model; });

}  // namespace
}  // namespace pmukit::x86
