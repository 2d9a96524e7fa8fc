// Linux's own drivers, under QEMU, judge the planner's verdicts and the groups that it forms.
#include <gtest/gtest.h>
#include <linux/perf_event.h>

#include <cstdlib>

#include "base/format.hpp"
#include "events/encode/generic.hpp"
#include "guest/harness/guest.hpp"
#include "requests.hpp"

namespace pmukit::plan {
namespace {

struct Driver {
  std::string model;
  bool quick = false;  // Tested by default.
  guest::Machine machine;
  std::string fields;  // Those that get random values, to reach codes that no table has.
  std::string extras;  // Specs to draw from, beside the table's.
  int most_precise = 0;
  std::string core_type;  // Of a hybrid CPU, whose one CPU is then of that type.
};

/// Whether the x86 guests run a later kernel than Debian 12's.
bool has_later_linux() { return std::getenv("PMUKIT_X86_LINUX") != nullptr; }

void PrintTo(const Driver& driver, std::ostream* out) { *out << driver.model; }

constexpr std::string_view kCommonExtras = "cycles instructions ";

Driver power(const std::string& model, bool quick) {
  return {.model = model,
          .quick = quick,
          .machine = {"ppc64el",
                      "powerpc64le-linux-gnu",
                      "linux-image-powerpc64le",
                      {"qemu-system-ppc64", "-M", "pseries,x-vof=on", "-cpu", model, "-m", "1024"},
                      "console=hvc0"},
          .fields =
              "pmc unit mark cache_sel sample_mode thresh_sel thresh_start thresh_stop thresh_cmp l2l3_sel "
              "radix_scope",
          .extras =
              "branches branch-misses cache-misses LLC-loads LLC-stores r500fa r600f4 r200f4 r400fa r30056 "
              "r4f052 r34808e "
              "r67200101e8 r67200201e6 rde200301ea r16080 r26080 r36080 r46080 r6080"};
}

Driver arm(const std::string& model, bool quick) {
  return {.model = model,
          .quick = quick,
          .machine = guest::arm64(model),
          .fields = "long long long rdpmc",
          .extras = "cpu_cycles cpu/event=0x11,long/ cpu/event=0x8,long/"};
}

Driver x86(const std::string& model, bool quick = false) {
  return {.model = model,
          .quick = quick,
          .machine = guest::x86(model, {}, "nmi_watchdog=0"),
          .fields = "event umask cmask inv edge",
          .extras = "branches branch-misses cache-misses L1-dcache-loads"};
}

Driver intel(const std::string& model, int most_precise, bool quick = false) {
  Driver driver = x86(model, quick);
  driver.fields += " offcore_rsp offmodule_rsp ldlat";
  driver.extras +=
      " ref-cycles bus-cycles LLC-loads LLC-load-misses mem-loads mem-loads-aux mem-stores slots "
      "topdown-retiring topdown-bad-spec topdown-fe-bound topdown-be-bound topdown-heavy-ops "
      "topdown-mem-bound";
  if (most_precise > 0) driver.extras += " mem-loads:p";
  driver.most_precise = most_precise;
  return driver;
}

Driver hybrid(const std::string& model, const std::string& core_type) {
  Driver driver = intel(model, 3);
  driver.machine = guest::x86(model, {.small_cpus = core_type == "cpu_atom" ? 1 : 0}, "nmi_watchdog=0");
  driver.core_type = core_type;
  return driver;
}

std::vector<Driver> drivers() {
  std::vector<Driver> all = {
      power("power8", true),
      power("power9", true),
      power("power10", false),
      arm("neoverse-n1", true),
      arm("cortex-a53", false),
      x86("knc", true),
      intel("haswell", 3, true),
      x86("amdzen1"),
      x86("amdzen3"),
      x86("amdzen4"),
      intel("nehalemep", 1),
      intel("westmereep-dp", 1),
      intel("sandybridge", 0),  // Precise events need microcode that QEMU lacks.
      intel("ivytown", 1),
      intel("broadwellx", 3),
      intel("skylakex", 3),
      intel("icelakex", 3),
      intel("sapphirerapids", 3),
      intel("graniterapids", 3),
      intel("silvermont", 2),
      intel("knightslanding", 2),
      intel("goldmont", 3),
      intel("goldmontplus", 3),
      intel("elkhartlake", 3),
      intel("alderlaken", 3),
      intel("sierraforest", 3),
      x86("amdzen5"),
      x86("amdzen6"),
      hybrid("alderlake", "cpu_core"),
      hybrid("meteorlake", "cpu_core"),
      hybrid("meteorlake", "cpu_atom"),
  };
  if (!has_later_linux()) return all;
  all.push_back(intel("clearwaterforest", 3));
  for (const char* model : {"pantherlake", "novalake"}) {
    for (const char* core_type : {"cpu_core", "cpu_atom"}) all.push_back(hybrid(model, core_type));
  }
  return all;
}

enum class Expected : std::uint8_t { refused, opens, runs };

/// A line for `open_groups`, and what the planner says of it.
struct Question {
  std::string line;
  Expected expected = Expected::refused;
  std::string claim;
};

/// Where the planner follows a later driver than the guest's, which therefore can't judge it.
bool has_newer_rules(const std::string& model, const Event& event) {
  if (event.kind == EventKind::generic || has_later_linux()) return false;
  const std::uint64_t code = event.config[0] & 0xffff;
  if (model == "sapphirerapids" || model == "graniterapids" || model == "alderlake" || model == "meteorlake")
    return code == 0x5a3 || code == 0x6a3 || code == 0xca3 || code == 0x1cd;
  return model == "alderlaken" && event.config[1] >> 44 != 0;
}

class Examiner {
 public:
  explicit Examiner(const Driver& driver)
      : driver_(driver), platform_(cpu(driver.model)), dice_(platform_, 4, driver.core_type) {
    const std::string extras = std::string(kCommonExtras) + driver.extras;
    for (const std::string_view spec : split(extras, ' ')) dice_.add(spec);
  }

  void ask_each_event_alone() {
    for (const Event& event : dice_.all()) {
      if (!has_newer_rules(driver_.model, event)) ask_verdict({event});
    }
  }

  void ask_random_group() {
    const std::size_t counters = must(allowed_counters(platform_, dice_.all().back())).size();
    Events group = draw(2 + dice_.below(std::max<std::size_t>(counters, 4) + 2));
    if (const auto slots = encode(platform_, "slots");
        slots && slots->front().pmu == group.front().pmu && dice_.below(2) == 0)
      group.front() = slots->front();
    ask_verdict(group);
  }

  /// Groups of one turn are asked together: they must also count at the same time.
  void ask_random_plan() {
    const std::size_t size = 4 + dice_.below(20);
    const Plan plan =
        must(make_plan(platform_, numbered(draw(size)), dice_.bundles(dice_.below(6), size), kOptions));
    std::vector<Question> turns(plan.turns, {.expected = Expected::runs, .claim = "planned:"});
    for (const Group& group : plan.groups) {
      const Events events = events_of(plan, group);
      if (group.impossible) {
        questions.push_back({line_of(events), Expected::refused, group.reason});
        continue;
      }
      ++planned_groups;
      turns[group.turn.value_or(0)].line += line_of(events);
      turns[group.turn.value_or(0)].claim += " {" + labels(events) + "}";
    }
    questions.insert(questions.end(), turns.begin(), turns.end());
  }

  std::vector<Question> questions;
  std::size_t planned_groups = 0;

 private:
  static constexpr Options kOptions{.watchdog = false, .smt = false, .data_source = true};

  void ask_verdict(const Events& group) {
    const auto conflict = must(find_conflict(platform_, group, kOptions));
    const Expected expected = !conflict         ? Expected::runs
                              : conflict->opens ? Expected::opens
                                                : Expected::refused;
    questions.push_back({line_of(group), expected, conflict ? conflict->reason : "fits: " + labels(group)});
  }

  Events draw(std::size_t size) {
    Events events;
    while (events.size() < size) {
      Event event =
          !events.empty() && dice_.below(8) == 0 ? events[dice_.below(events.size())] : dice_.draw();
      if (event.kind == EventKind::native && dice_.below(6) == 0) mutate(event);
      if (driver_.most_precise > 0 && dice_.below(10) == 0) make_precise(event);
      if (!has_newer_rules(driver_.model, event)) events.push_back(std::move(event));
    }
    return events;
  }

  void make_precise(Event& event) {
    // At level 3, Atom's drivers forget to reserve a shared register, and accept events that overwrite it.
    const bool shares = native_config(platform_, event).value_or(Config())[1] != 0;
    const int most = std::min(driver_.most_precise, shares ? 2 : 3);
    event.modifiers.precise = static_cast<std::uint8_t>(1 + dice_.below(static_cast<std::uint64_t>(most)));
  }

  void mutate(Event& event) {
    const auto names = split(driver_.fields, ' ');
    const Field* field = event.pmu->field(names[dice_.below(names.size())]);
    if (field == nullptr) return;
    const std::uint64_t value = dice_.below(2) == 0 ? dice_.bits() : 1U << dice_.below(3);
    if (field->set(event.config, value & field->largest())) event.row.reset();
    event.label = format("r{:x}/{:x}", event.config[0], event.config[1]);
  }

  static std::string line_of(const Events& group) {
    std::string line;
    for (const Event& event : group) {
      if (event.pmu->name == "cpu_atom") {
        // The kernel picks that PMU's type, so the guest writes it in place of T.
        if (event.kind == EventKind::generic) {
          append(line, " {:x} T{:08x}", event.type.value_or(0), event.config[0] & 0xffff'ffff);
        } else {
          append(line, " T {:x}", event.config[0]);
        }
        append(line, " {:x} {:x}", event.config[1], event.modifiers.precise);
        continue;
      }
      const std::uint32_t type =
          event.kind == EventKind::generic ? event.type.value_or(0) : std::uint32_t{PERF_TYPE_RAW};
      append(line, " {:x} {:x} {:x} {:x}", type, event.config[0], event.config[1], event.modifiers.precise);
    }
    return line + ';';
  }

  const Driver& driver_;
  Platform platform_;
  EventDice dice_;
};

class RealDriver : public testing::TestWithParam<Driver> {};

TEST_P(RealDriver, AgreesWithThePlanner) {
  const Driver& driver = GetParam();
  const char* const wanted = std::getenv("PMUKIT_DRIVER_GROUPS");
  if (wanted == nullptr && !driver.quick) GTEST_SKIP() << "set PMUKIT_DRIVER_GROUPS to a number of groups";
  const std::size_t groups = wanted != nullptr ? std::stoul(wanted) : 300;

  Examiner examiner(driver);
  if (wanted != nullptr) examiner.ask_each_event_alone();
  for (std::size_t i = 0; i < groups; ++i) examiner.ask_random_group();
  while (examiner.planned_groups < groups) examiner.ask_random_plan();
  std::string input;
  for (const Question& question : examiner.questions) input += question.line + '\n';

  const auto run = PMUKIT_BOOT(
      {.machine = driver.machine,
       .programs = {"open_groups"},
       .files = {{"tmp/groups", input}},
       .commands =
           {"sed s/T/$(printf %x $(cat /sys/devices/cpu_atom/type || echo 0))/g groups | open_groups --run"},
       .timeout_seconds = 240 + static_cast<int>(groups / 10)});
  const auto answers = split(run.commands[0].out, '\n');
  ASSERT_EQ(answers.size(), examiner.questions.size()) << run.commands[0].err;

  std::size_t refused = 0, wrong = 0;
  for (std::size_t i = 0; i < answers.size(); ++i) {
    const Question& question = examiner.questions[i];
    const bool is_refusal = answers[i].starts_with("refused");
    refused += is_refusal ? 1 : 0;
    const bool agrees = question.expected == Expected::runs
                            ? answers[i] == "ok"
                            : is_refusal == (question.expected == Expected::refused);
    if (agrees || ++wrong > 12) continue;
    ADD_FAILURE() << "the driver says '" << answers[i] << "' of" << question.line
                  << "\nthe planner: " << question.claim;
  }
  EXPECT_EQ(wrong, 0U);
  EXPECT_GT(refused, groups / 20);
  std::cout << format("{}: {} random and {} planned groups; {} questions, {} refused, {} disagreements\n",
                      driver.model, groups, examiner.planned_groups, answers.size(), refused, wrong);
}

INSTANTIATE_TEST_SUITE_P(Guest, RealDriver, testing::ValuesIn(drivers()), [](const auto& test) {
  return join(split(test.param.model, '-'), "_") + (test.param.core_type.empty() ? "" : "_") +
         test.param.core_type;
});

}  // namespace
}  // namespace pmukit::plan
