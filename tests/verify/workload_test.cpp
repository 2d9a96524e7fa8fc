// The workloads' facts, against tools that count without any PMU.
#include "tools/workload/workload.hpp"

#include <gtest/gtest.h>

#include <map>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "guest/harness/guest.hpp"
#include "support/paths.hpp"
#include "support/process.hpp"
#include "support/result.hpp"
#include "support/scratch.hpp"

namespace pmukit::workload {
namespace {

using enum Quantity;
using Counts = std::map<std::string, double>;
using Runs = std::vector<std::pair<std::string, Counts>>;  // Two in a row for each workload.

constexpr std::array<std::size_t, 3> kCaches = {32 << 10, 256 << 10, 8 << 20};

/// Lines of a name, then numbers that go under `keys`.
Runs read_runs(const std::string& text, const std::vector<std::string>& keys) {
  Runs runs;
  for (const std::string_view line : split(text, '\n')) {
    const auto words = split(line, ' ');
    runs.emplace_back(words.at(0), Counts());
    for (std::size_t i = 0; i < keys.size(); ++i)
      runs.back().second[keys[i]] = parse_double(words.at(i + 1)).value();
  }
  return runs;
}

void read_callgrind_dump(const std::string& path, Counts& counts) {
  const std::string text = test::must(read_text_file(path));
  std::vector<std::string_view> names;
  for (const std::string_view line : lines(text)) {
    const auto words = split(line, ' ');
    if (line.starts_with("events:")) names = words;
    for (std::size_t i = 1; line.starts_with("summary:") && i < words.size(); ++i) {
      counts[std::string(names.at(i))] = parse_double(words[i]).value();
    }
    if (!line.starts_with("jump=") && !line.starts_with("jcnd=")) continue;
    const double taken = parse_double(cut(words[0].substr(5), '/').first).value();
    counts["taken"] += taken;
    if (line.starts_with("jump=")) counts["branches"] += taken;
  }
  counts["branches"] += counts["Bc"];
}

Runs under_callgrind(const std::string& first_cache, const std::string& last_cache) {
  const test::Scratch scratch;
  const test::Outcome outcome =
      test::run({"valgrind", "-q", "--tool=callgrind", "--zero-before=measured", "--dump-after=measured",
                 "--cache-sim=yes", "--branch-sim=yes", "--collect-jumps=yes", "--collect-systime=yes",
                 "--dump-instr=yes", "--D1=" + first_cache, "--LL=" + last_cache,
                 "--callgrind-out-file=" + scratch.path("dump"),
                 test::build_path("tests/guest/programs/workload/workload"), "run"});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  Runs runs = read_runs(outcome.out, {"steps"});
  for (std::size_t i = 0; i < runs.size(); ++i)
    read_callgrind_dump(scratch.path(format("dump.{}", i + 1)), runs[i].second);
  return runs;
}

/// Checks each workload that claims to know `quantity`, and returns how many do.
int check_facts(Runs& runs, Quantity quantity, const std::string& key, double slack_if_random = 0) {
  int checked = 0;
  for (const Workload& work : make_workloads(kCaches)) {
    const auto run = std::ranges::find(runs, work.name, &Runs::value_type::first);
    const std::optional<Bounds> claim = work.facts[quantity];
    if (run == runs.end() || !claim) continue;
    Counts& small = run->second;
    Counts& large = std::next(run)->second;
    const double slope = (large[key] - small[key]) / (large["steps"] - small["steps"]);
    const double slack = claim->is_point() ? 0 : slack_if_random;
    EXPECT_GE(slope, claim->low - slack) << work.name << " " << to_string(quantity);
    EXPECT_LE(slope, claim->high + slack) << work.name << " " << to_string(quantity);
    ++checked;
  }
  return checked;
}

class UnderValgrind : public testing::Test {
  void SetUp() override {
#if !defined(__x86_64__) || PMUKIT_SANITIZED
    GTEST_SKIP() << "this needs x86-64, and a build without sanitizers";
#endif
    if (!test::has_program("valgrind")) GTEST_SKIP() << "valgrind is not installed";
  }
};

TEST_F(UnderValgrind, WorkloadsDoWhatTheyClaim) {
  Runs runs = under_callgrind("32768,8,64", "262144,8,64");
  EXPECT_EQ(check_facts(runs, instructions, "Ir"), 11);
  EXPECT_EQ(check_facts(runs, loads, "Dr"), 11);
  EXPECT_EQ(check_facts(runs, stores, "Dw"), 11);
  EXPECT_EQ(check_facts(runs, branches, "branches"), 11);
  EXPECT_EQ(check_facts(runs, conditional_branches, "Bc"), 11);
  EXPECT_EQ(check_facts(runs, taken_branches, "taken"), 11);
  EXPECT_EQ(check_facts(runs, mispredicts, "Bcm", 0.001), 11);
  EXPECT_EQ(check_facts(runs, l1d_misses, "D1mr", 0.001), 10);
  EXPECT_EQ(check_facts(runs, l2_misses, "DLmr", 0.001), 10);
  EXPECT_EQ(check_facts(runs, system_calls, "sysCount"), 14);
}

TEST_F(UnderValgrind, TheTlbChaseOverflowsALargeTlb) {
  // A cache whose lines are pages is a TLB; this one has 4096 entries.
  Runs runs = under_callgrind("16777216,8,4096", "33554432,8,4096");
  EXPECT_EQ(check_facts(runs, dtlb_misses, "D1mr", 0.001), 8);
}

void check_by_single_steps(const guest::Machine& machine) {
  const auto run =
      PMUKIT_BOOT({.machine = machine, .programs = {"workload"}, .commands = {"workload trace"}});
  ASSERT_EQ(run.commands[0].status, 0) << run.commands[0].err;
  Runs runs = read_runs(run.commands[0].out, {"steps", "instructions", "jumps"});
  EXPECT_EQ(check_facts(runs, instructions, "instructions"), 11);
  EXPECT_EQ(check_facts(runs, taken_branches, "jumps", 0.25), 11);
}

TEST(SingleStepped, Arm64LoopsDoWhatTheyClaim) { check_by_single_steps(guest::arm64()); }

TEST(SingleStepped, PowerLoopsDoWhatTheyClaim) {
  check_by_single_steps({"ppc64el",
                         "powerpc64le-linux-gnu",
                         "linux-image-powerpc64le",
                         {"qemu-system-ppc64", "-M", "pseries,x-vof=on", "-cpu", "power8", "-m", "1024"},
                         "console=hvc0"});
}

TEST(Workloads, ChasesAreLeftOutWhereCachesAreUnknownOrTooAlike) {
  const auto has = [](std::vector<std::size_t> caches, std::string_view name) {
    const std::vector<Workload> all = make_workloads(caches);
    return std::ranges::find(all, name, &Workload::name) != all.end();
  };
  if (!has({}, "chase-l1")) GTEST_SKIP() << "this architecture has no loops";
  EXPECT_FALSE(has({}, "chase-l2"));
  EXPECT_TRUE(has({64 << 10, 1 << 20, 2 << 20}, "chase-l2"));
  EXPECT_FALSE(has({64 << 10, 1 << 20, 2 << 20}, "chase-l3"));
  EXPECT_FALSE(has({0, 0, 0}, "chase-l2"));
  for (const std::string_view name : kWorkloadNames)
    EXPECT_TRUE(has({kCaches.begin(), kCaches.end()}, name)) << name;
}

}  // namespace
}  // namespace pmukit::workload
