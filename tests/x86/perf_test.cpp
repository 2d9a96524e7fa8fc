// pmukit beside perf 6.12, in the same guest. These tests print the figures of docs/guests.md.
#include <random>
#include <set>

#include "script.hpp"
#include "support/rows.hpp"
#include "support/scratch.hpp"
#include "tables.hpp"

namespace pmukit::x86 {
namespace {

/// The path that a script of this folder prints.
std::string path_from(const std::string& script) {
  const test::Outcome outcome = test::run({test::source_path("tests/x86/" + script)});
  if (outcome.status != 0) throw std::runtime_error(outcome.err);
  return std::string(lines(outcome.out).at(0));
}

std::filesystem::path guest_kernels_tree() {
  for (const auto& entry :
       std::filesystem::directory_iterator(std::filesystem::path(path_from("kernel/build")).parent_path())) {
    if (entry.path().filename().string().starts_with("tree-")) return entry.path();
  }
  throw std::runtime_error("the guest kernel's tree is gone; delete its image too");
}

/// perf's tables are those of its own release, so pmukit gets the same.
std::string catalog_of_linux_6_12() {
  const test::Scratch home;
  const test::Outcome update =
      test::run_shell(format("XDG_DATA_HOME='{}' \"$PMUKIT\" catalog update --force '{}'", home.path(),
                             guest_kernels_tree().string()));
  if (update.status != 0) throw std::runtime_error(update.err);
  return test::run_shell(format("cat '{}'/pmukit/*.catalog", home.path())).out;
}

using Values = std::map<std::string, double>;

void read_ours(const Output& output, Values& values) {
  for (const Record& record : output.records) {
    if (record.contains("metric") && record["value"].is_number()) values[record["metric"]] = record["value"];
  }
}

/// perf ends a metric's unit with its name. Its JSON isn't always valid, so it is read
/// as text.
void read_perfs(std::string_view text, Values& values) {
  constexpr std::string_view kValue = R"("metric-value" : ")";
  for (const std::string_view line : lines(text)) {
    const std::size_t at = line.find(kValue), end = line.rfind('"');
    if (at == std::string_view::npos) continue;
    const std::size_t name = line.find_last_of(" \"", end - 1) + 1;
    const double value = std::strtod(line.data() + at + kValue.size(), nullptr);
    if (std::isfinite(value)) values[std::string(line.substr(name, end - name))] = value;
  }
}

class Comparison {
 public:
  Comparison(std::string model, bool watchdog) : model_(std::move(model)), watchdog_(watchdog) {}

  /// Each request is a list of metrics, which both tools count over the same work.
  void count(const std::vector<std::string>& requests, std::uint64_t turns) {
    static const std::string kCatalog = catalog_of_linux_6_12();
    Script script(model_);
    script.install({path_from("fetch-perf")});
    script.write("tmp/catalog", kCatalog);
    script.run(
        "mv catalog /share/pmukit/pmukit.catalog; echo 1 >/sys/devices/cpu/perf_event_mux_interval_ms");
    script.set_watchdog(watchdog_);
    for (const std::string& request : requests) {
      script.run(format("$STAT -a -M {} loop {}", request, turns),
                 [&](const Output& output) { read_ours(output, ours); });
      script.run(format("perf stat -a -j -M {} loop {} 2>&1", request, turns),
                 [&](const Output& output) { read_perfs(output.out, perfs); });
    }
    script.play();
  }

  /// Scaling and start-up move a value by up to 3%, or a small share by a fifth of a point.
  [[nodiscard]] bool agree(const std::string& name) const {
    return ours.contains(name) && perfs.contains(name) &&
           std::abs(ours.at(name) - perfs.at(name)) <=
               kOverhead * std::abs(perfs.at(name)) + (name.starts_with("tma_") ? 0.2 : 1e-5);
  }

  Values ours, perfs;

 private:
  std::string model_;
  bool watchdog_;
};

std::string shown(const Values& values, const std::string& name) {
  return values.contains(name) ? format("{:g}", values.at(name)) : "none";
}

class VendorMetrics : public testing::TestWithParam<std::string> {};

TEST_P(VendorMetrics, EqualPerfs) {
  PMUKIT_NEEDS_ALL_MODELS();
  const std::string& model = GetParam();
  std::vector<std::string> names, batches, doubtful;
  for (const nlohmann::json& row : table_rows(guest_kernels_tree(), model, "MetricName")) {
    if (names.size() % 8 == 0) batches.emplace_back();
    names.push_back(row["MetricName"]);
    batches.back() += (batches.back().empty() ? "" : ",") + names.back();
  }
  // One missing event costs perf all of a batch, so those that differ are then counted alone, for longer.
  Comparison comparison(model, false);
  comparison.count(batches, 30'000'000);
  std::copy_if(names.begin(), names.end(), std::back_inserter(doubtful),
               [&](const std::string& name) { return !comparison.agree(name); });
  comparison.count(doubtful, 300'000'000);

  std::map<std::string, std::string> explained;
  for (const test::Row& row : test::read_rows("tests/x86/perf_differences.tsv")) {
    if (row["model"] == model) explained[row["metric"]] = row["reason"];
  }
  std::size_t equal = 0, ours = 0, perfs = 0;
  for (const std::string& name : names) {
    equal += comparison.agree(name) ? 1 : 0;
    ours += comparison.ours.count(name);
    perfs += comparison.perfs.count(name);
    if (comparison.agree(name) || !comparison.perfs.contains(name)) continue;
    EXPECT_TRUE(explained.contains(name))
        << name << ": pmukit " << shown(comparison.ours, name) << ", perf " << shown(comparison.perfs, name);
  }
  EXPECT_GT(equal, names.size() / 2);
  std::cout << format("{}: {} metrics; pmukit has a value for {}, perf for {}; {} are equal\n", model,
                      names.size(), ours, perfs, equal);
}

INSTANTIATE_TEST_SUITE_P(Guest, VendorMetrics,
                         testing::Values("haswell", "broadwellx", "amdzen3", "amdzen4", "sapphirerapids"),
                         [](const auto& test) { return test.param; });

TEST(GuestPerf, GivesNoTopDownNodeAValueThatPmukitLacks) {
  PMUKIT_NEEDS_ALL_MODELS();
  for (const char* const model : {"icelakex", "sapphirerapids"}) {
    std::set<std::string> nodes;
    for (const nlohmann::json& row : table_rows(guest_kernels_tree(), model, "MetricGroup")) {
      if (row["MetricGroup"].get<std::string>().find("TopdownL") != std::string::npos)
        nodes.insert(row["MetricName"]);
    }
    Comparison comparison(model, true);
    comparison.count({"TopdownL1,TopdownL2,TopdownL3,TopdownL4,TopdownL5,TopdownL6"}, 200'000'000);
    std::size_t ours = 0, perfs = 0;
    for (const std::string& node : nodes) {
      ours += comparison.ours.count(node);
      perfs += comparison.perfs.count(node);
      EXPECT_GE(comparison.ours.count(node), comparison.perfs.count(node)) << node;
    }
    EXPECT_GT(perfs, 0U);
    std::cout << format("{}, watchdog on: {} nodes; pmukit has a value for {}, perf for {}\n", model,
                        nodes.size(), ours, perfs);
  }
}

/// About 0.3 s of work, in spells of 2 to 40 ms that alternate between the model's phases.
struct Phases {
  std::string command = "steps";
  std::array<double, 2> ticks{};

  explicit Phases(std::uint64_t seed) {
    std::mt19937_64 random(seed);
    for (std::size_t phase = 0; ticks[0] + ticks[1] < 300e6; phase ^= 1) {
      const std::uint64_t turns = 1'000'000 + random() % 19'000'000;
      append(command, " name {} spin {}", phase == 0 ? "first" : "second", turns);
      ticks.at(phase) += 2 * static_cast<double>(turns);
    }
  }
};

// Twelve events share Haswell's four counters.
TEST(GuestPerf, HasMoreErrorFromMultiplexingOnWorkWithPhases) {
  PMUKIT_NEEDS_ALL_MODELS();
  constexpr int kSeeds = 20;
  const Model model("haswell");
  std::map<std::string, std::uint64_t> codes;
  std::vector<std::string> specs;
  for (std::uint64_t code = 0x124; code <= 0xc24; code += 0x100)
    codes[specs.emplace_back(format("r{:x}:u", code))] = code;

  const std::vector<std::string> tools = {"perf stat", "pmukit stat", "pmukit stat --exact"};
  std::map<std::string, double> squares;
  Script script("haswell");
  script.install({path_from("fetch-perf")});
  for (int seed = 1; seed <= kSeeds; ++seed) {
    const Phases work(seed);
    for (const std::string& tool : tools) {
      script.run(format("{} -x, -e {} {} 2>&1 | grep :u,", tool, join(specs, ","), work.command),
                 [&, work](const Output& output) {
                   ASSERT_EQ(lines(output.out).size(), codes.size());
                   for (const std::string_view line : lines(output.out)) {
                     const std::uint64_t code =
                         codes.at(std::string(line.substr(line.find('r'), specs[0].size())));
                     const double truth = work.ticks[0] * model.rate(code) +
                                          work.ticks[1] * model.rate(code, {.second_phase = true});
                     squares[tool] += std::pow(std::stod(std::string(line)) / truth - 1, 2);
                   }
                 });
    }
  }
  script.play();
  for (const std::string& tool : tools)
    std::cout << format("{}: RMS error {:.2f}%\n", tool, 100 * std::sqrt(squares[tool] / kSeeds / 12));
  EXPECT_LT(squares["pmukit stat"], squares["perf stat"]);
  EXPECT_LT(squares["pmukit stat --exact"], squares["pmukit stat"]);
}

}  // namespace
}  // namespace pmukit::x86
