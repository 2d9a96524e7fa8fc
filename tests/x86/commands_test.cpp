// Each command, on each model, as root and not, with the watchdog on and off: the true count or an honest
// status.
#include "script.hpp"

namespace pmukit::x86 {
namespace {

/// The codes that Linux's driver gives to generic events.
struct GenericCodes {
  std::uint64_t cycles = 0x3c, instructions = 0xc0, branches = 0xc4, branch_misses = 0xc5;
  std::uint64_t loads = 0x81d0, load_misses = 0x151;
};

constexpr GenericCodes kGoldenCove{.load_misses = 0xe124};
constexpr GenericCodes kZen{0x76, 0xc0, 0xc2, 0xc3, 0x40, 0xc860};
constexpr GenericCodes kKnightsCorner{0x2a, 0x16, 0x12, 0x2b, 0x0, 0x3};

/// Level 1 in percent, worked out by hand from the model's file; empty if the CPU can't count it.
using TopDown = std::map<std::string, double>;

TopDown four_wide() {
  return {{"tma_frontend_bound", 15},
          {"tma_bad_speculation", 7.5},
          {"tma_retiring", 50},
          {"tma_backend_bound", 27.5}};
}
TopDown from_metrics() {
  return {{"tma_frontend_bound", 20},
          {"tma_bad_speculation", 100. / 15},
          {"tma_retiring", 100. / 3},
          {"tma_backend_bound", 40}};
}
TopDown zen3() { return {{"frontend_stalled_cycles", 30}}; }
TopDown zen4() {
  return {{"frontend_bound", 15}, {"bad_speculation", 5}, {"retiring", 35}, {"backend_bound", 45}};
}
/// The same counts, of eight slots a cycle.
TopDown zen5() {
  return {
      {"frontend_bound", 11.25}, {"bad_speculation", 3.75}, {"retiring", 26.25}, {"backend_bound", 33.75}};
}
TopDown darkmont() {
  return {{"tma_frontend_bound", 25},
          {"tma_bad_speculation", 3.125},
          {"tma_retiring", 15.625},
          {"tma_backend_bound", 56.25}};
}

struct Computer {
  std::string name, model;
  GenericCodes codes;
  TopDown topdown;
  int cpus = 1;
  guest::Topology topology;
  bool quick = false;  // Tested by default.

  [[nodiscard]] bool hybrid() const { return model.ends_with("lake"); }
};

void PrintTo(const Computer& computer, std::ostream* out) { *out << computer.name; }

std::vector<Computer> computers() {
  const guest::Topology smt{.threads = 2}, two_sockets{.sockets = 2}, big_only{.small_cpus = 0};
  std::vector<Computer> all = {
      {"haswell", "haswell", {}, four_wide()},
      {"haswell_smt", "haswell", {}, four_wide(), 2, smt, true},
      {"broadwellx_two_sockets", "broadwellx", {}, four_wide(), 2, two_sockets},
      {"broadwellx_smt", "broadwellx", {}, four_wide(), 2, smt},
      {"skylakex", "skylakex", {}, four_wide()},
      {"skylakex_two_sockets_smt", "skylakex", {}, four_wide(), 4, {.sockets = 2, .threads = 2}},
      {"icelakex", "icelakex", {}, from_metrics()},
      {"icelakex_smt", "icelakex", {}, from_metrics(), 2, smt},
      {"sapphirerapids", "sapphirerapids", kGoldenCove, from_metrics(), 1, {}, true},
      {"sapphirerapids_two_sockets", "sapphirerapids", kGoldenCove, from_metrics(), 2, two_sockets},
      {"graniterapids", "graniterapids", kGoldenCove, from_metrics()},
      {"cloud", "cloud", kGoldenCove, from_metrics(), 1, {}, true},
      {"alderlake", "alderlake", kGoldenCove, from_metrics(), 2, {}, true},
      {"alderlake_big_only", "alderlake", kGoldenCove, from_metrics(), 1, big_only, true},
      {"meteorlake", "meteorlake", kGoldenCove, from_metrics(), 2},
      {"meteorlake_big_only", "meteorlake", kGoldenCove, from_metrics(), 2, big_only},
      {"amdzen3", "amdzen3", kZen, zen3()},
      {"amdzen3_smt", "amdzen3", kZen, zen3(), 2, smt},
      {"amdzen4", "amdzen4", kZen, zen4(), 1, {}, true},
      {"amdzen4_two_sockets", "amdzen4", kZen, zen4(), 2, two_sockets},
      {"amdzen5", "amdzen5", kZen, zen5()},
      {"amdzen6", "amdzen6", kZen, zen5()},
      {"knc", "knc", kKnightsCorner, {}},
  };
  if (!has_later_linux()) return all;
  all.push_back({"pantherlake", "pantherlake", kGoldenCove, from_metrics(), 2});
  all.push_back({"novalake", "novalake", kGoldenCove, from_metrics(), 2});
  all.push_back({"clearwaterforest", "clearwaterforest", {.load_misses = 0}, darkmont()});
  return all;
}

bool of_small_core(const Record& node) { return node["metric"].get<std::string>().starts_with("cpu_atom/"); }

/// On a hybrid CPU, a node's name is "cpu_core/NAME/".
std::string bare_name(const Record& node) {
  const std::string name = node["metric"];
  return std::string(split(name, '/').back());
}

/// Adds the commands for one user. They run on the first CPU, which is a big core.
class Round {
 public:
  Round(Script& script, const Computer& computer, const Model& model, bool root)
      : script_(script), computer_(computer), model_(model), root_(root) {}

  void add_all() const {
    stat();
    detailed();
    exact();
    topdown();
    portable();
    top();
    serve();
    record();
    doctor();
    library();
  }

 private:
  // Long enough for starting the program to be a small part of the first group's turns.
  static constexpr double kTicks = 400e6;
  static constexpr std::string_view kLoop = "loop 200000000";

  void run(const std::string& command, Script::Check check) const {
    script_.run(format("taskset -c 0 su {} -c '{}'", root_ ? "root" : "nobody", command), std::move(check));
  }

  [[nodiscard]] double truth(std::uint64_t code) const { return kTicks * model_.rate(code); }

  /// Without root, a name gains ":u" in some formats.
  static Record event(const Output& output, const std::string& name) {
    return output.only(output.all(name).empty() ? name + ":u" : name);
  }

  void expect_defaults(const Output& output) const {
    const GenericCodes& codes = computer_.codes;
    expect_value(event(output, "cycles"), truth(codes.cycles));
    expect_value(event(output, "instructions"), truth(codes.instructions));
    expect_value(event(output, "branches"), truth(codes.branches));
    expect_value(event(output, "branch-misses"), truth(codes.branch_misses));
    EXPECT_EQ(event(output, "cycles").value("user_only", false), !root_);
  }

  void expect_cache_events(const Output& output) const {
    expect_value(event(output, "L1-dcache-loads"), truth(computer_.codes.loads));
    // A small core has no such event.
    if (computer_.codes.load_misses == 0) return expect_no_value(event(output, "L1-dcache-load-misses"));
    expect_value(event(output, "L1-dcache-load-misses"), truth(computer_.codes.load_misses));
  }

  void stat() const {
    run(format("$STAT {}", kLoop), [*this](const Output& output) {
      expect_defaults(output);
      // Four events fit beside the watchdog everywhere but on two counters.
      if (computer_.model != "knc" && computer_.codes.cycles != kZen.cycles) {
        EXPECT_EQ(event(output, "cycles")["status"], "exact");
      }
    });
  }

  void detailed() const {
    run(format("$STAT -d {}", kLoop), [*this](const Output& output) {
      expect_defaults(output);
      expect_cache_events(output);
      for (const Record& record : output.where("status", "exact")) EXPECT_EQ(record["coverage"], 1) << record;
    });
  }

  void exact() const {
    run(format("$STAT -d --exact {}", kLoop), [*this](const Output& output) {
      expect_defaults(output);
      expect_cache_events(output);
      EXPECT_THAT(output.where("status", "estimated"), testing::IsEmpty());
    });
  }

  void topdown() const {
    run(format("$STAT --topdown {}", kLoop), [*this](const Output& output) {
      std::vector<Record> nodes;
      for (const Record& node : output.where("level", 1)) {
        if (!of_small_core(node) && !node["value"].is_null()) nodes.push_back(node);
      }
      if (computer_.topdown.empty() || lacks_sibling_counts()) {
        EXPECT_LE(nodes.size(), computer_.topdown.size());
        EXPECT_THAT(output.where("bottleneck", true), testing::IsEmpty());
        EXPECT_THAT(output.err, HasSubstr("pmukit: "));
        return;
      }
      std::size_t found = 0;
      for (const Record& node : nodes) {
        const auto share = computer_.topdown.find(bare_name(node));
        if (share == computer_.topdown.end()) continue;
        ++found;
        EXPECT_NEAR(node["value"], share->second, 1) << node;
        // Where retiring is larger, it is under its threshold.
        EXPECT_TRUE(node.value("bottleneck", false) || !share->first.ends_with("backend_bound")) << node;
      }
      EXPECT_EQ(found, computer_.topdown.size());
    });
  }

  /// With SMT, the formulas before Ice Lake count both threads of a core, which takes privilege.
  [[nodiscard]] bool lacks_sibling_counts() const {
    return !root_ && computer_.topology.threads > 1 && computer_.topdown == four_wide();
  }

  void portable() const {
    run(format("$STAT -M portable {}", kLoop), [*this](const Output& output) {
      const GenericCodes& codes = computer_.codes;
      expect_value(on_big_core(output, "ipc"), truth(codes.instructions) / truth(codes.cycles));
      expect_value(on_big_core(output, "branch_miss_rate"),
                   100 * truth(codes.branch_misses) / truth(codes.branches));
      // A socket takes 62.5 W, and the second twice that.
      for (const Record& power : output.all("power")) {
        if (power["value"].is_null()) continue;
        EXPECT_TRUE(root_);
        expect_value(power, computer_.topology.sockets == 1 ? 62.5 : 187.5);
      }
      for (const Record& record : output.records) {
        if (record["value"].is_null()) expect_no_value(record);
        EXPECT_NE(record["value"], 0) << record;
      }
    });
  }

  static Record on_big_core(const Output& output, const std::string& metric) {
    return output.only(output.all(metric).empty() ? "cpu_core/" + metric + "/" : metric);
  }

  void top() const {
    run("loop 9000000000 & pmukit top -b -n 1 -I 100 -e cycles,instructions; status=$?; kill $!; exit "
        "$status",
        [*this](const Output& output) {
          EXPECT_EQ(output.status, root_ ? 0 : 2);
          if (root_) {
            EXPECT_THAT(output.out,
                        testing::ContainsRegex("\nCPU0 +~?(9[89].M|1.0[0-2]G) +~?(1.9[6-9]G|2.0[0-4]G)"));
          } else {
            EXPECT_THAT(output.err, HasSubstr("perf_event_paranoid"));
          }
        });
  }

  void serve() const {
    run(scrapes_around("--no-defaults --per cpu -e cycles,instructions", std::string(kLoop)),
        [*this](const Output& output) {
          if (!root_) {
            EXPECT_THAT(output.out, Not(HasSubstr("pmukit_event_total{")));
            EXPECT_THAT(output.err, HasSubstr("perf_event_paranoid"));
            return;
          }
          // The scrapes are counted too.
          constexpr double kWithScrapes = 0.1;
          expect_near(growth(output.out, "pmukit_event_total{event=\"cycles\""),
                      truth(computer_.codes.cycles), kWithScrapes);
          expect_near(growth(output.out, "pmukit_event_total{event=\"instructions\""),
                      truth(computer_.codes.instructions), kWithScrapes);
        });
  }

  void record() const {
    run(format("cd $(mktemp -d) && pmukit record -c 2000000 steps spin {:.0f} && pmukit report --format json",
               kTicks / 2),
        [](const Output& output) {
          const Record row = output.where("symbol", "inner").at(0);
          EXPECT_THAT(row.at("event").get<std::string>(), testing::StartsWith("cycles"));
          expect_near(row.at("samples"), kTicks / 2e6);
        });
  }

  void doctor() const {
    run("pmukit doctor --format json", [*this](const Output& output) {
      const auto status = [&](const char* check) { return output.where("check", check).at(0)["status"]; };
      EXPECT_EQ(status("cpu"), "ok");
      EXPECT_EQ(status("hardware-events"), "ok");
      EXPECT_EQ(status("sampling"), "ok");
      EXPECT_EQ(status("system-wide"), root_ ? "ok" : "unavailable");
    });
  }

  void library() const {
    run(format("region instructions:u {:.0f}", kTicks / 2), [*this](const Output& output) {
      expect_exact(output.only("instructions:u"), truth(computer_.codes.instructions), 5e-3);
      if (!computer_.hybrid()) {
        EXPECT_EQ(output.value("user_reads"), 1);
      }
    });
  }

  Script& script_;
  const Computer& computer_;
  const Model& model_;
  bool root_;
};

class Commands : public testing::TestWithParam<Computer> {};

TEST_P(Commands, GiveTheTrueCountOrAnHonestStatus) {
  const Computer& computer = GetParam();
  if (!computer.quick) {
    PMUKIT_NEEDS_ALL_MODELS();
  }
  const Model model(computer.model);
  Script script(computer.model, computer.cpus, computer.topology);
  script.install({"pmukit-serve", "pmukit-record", "pmukit-report", "region"});
  for (const bool watchdog : {true, false}) {
    script.set_watchdog(watchdog);
    for (const bool root : {true, false}) {
      if (root == watchdog || std::getenv("PMUKIT_ALL_MODELS") != nullptr)
        Round(script, computer, model, root).add_all();
    }
  }
  script.play();
}

INSTANTIATE_TEST_SUITE_P(Guest, Commands, testing::ValuesIn(computers()),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace pmukit::x86
