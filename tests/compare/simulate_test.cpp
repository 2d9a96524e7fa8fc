// `stat --simulate` and `compare --simulate`, on work whose counts are known from its assembly.
#include "base/format.hpp"
#include "count/run/cachegrind_log.hpp"
#include "programs/marked.hpp"
#include "stat/records.hpp"

namespace pmukit::count {
namespace {

using testing::HasSubstr;

/// What Cachegrind prints at an exit, without its caches.
std::string summary(int pid, std::string_view instructions) {
  return format(
      "=={0}== \n=={0}== I   refs:      {1}\n=={0}== Branches:  7  (5 cond + 2 ind)\n"
      "=={0}== Mispredicts:  1  (1 cond + 0 ind)\n=={0}== Mispred rate: 14.3% (20.0% + 0.0%)\n",
      pid, instructions);
}

// 10 has done 1,000 at the fork. Its child does 200, execs, and does 30 more. 10 ends with 5,000 of its own.
TEST(CachegrindLog, AddsUpAForkAndAnExecHoweverTheBytesArrive) {
  const std::string text = "==10== Parent PID: 1\n**10** pmukit: forked 11 0\n**12** pmukit: birth 11 10\n" +
                           summary(12, "1,000") + "**13** pmukit: exec 11 0\n" + summary(13, "1,200") +
                           "==11== Parent PID: 10\n" + summary(11, "30") + summary(10, "5,000");
  for (const std::size_t piece : {std::size_t{1}, std::size_t{7}, text.size()}) {
    CachegrindLog log;
    for (std::size_t at = 0; at < text.size(); at += piece) log.add(std::string_view(text).substr(at, piece));
    EXPECT_EQ(log.totals().instructions, 5230U);
    EXPECT_FALSE(log.missed_a_moment());
    EXPECT_THAT(log.unfinished(), testing::IsEmpty());
  }
}

class ValgrindSimulation : public testing::Test {
 protected:
  void SetUp() override {
    if (!test::has_program("valgrind")) GTEST_SKIP() << "valgrind is not installed";
  }

  static test::StatOutput run(const std::string& script) {
    return test::run_stat(
        format("PATH='{}':$PATH\n"
               "compare() {{ \"$PMUKIT\" compare --format json \"$@\" >&2; }}\n{}",
               test::build_path("tests/compare"), script));
  }
};

// Starting a program takes under a million instructions, and a part of `family` ten million.
TEST_F(ValgrindSimulation, CountsEachRelativesWorkOnce) {
  for (const auto& [how, parts] : {std::pair{"fork", 3}, {"exec", 2}, {"spawn", 3}, {"thread", 3}}) {
    const test::StatOutput output =
        run(format("stat --simulate -e instructions $(command -v family) {} 5000000", how));
    const test::Record row = output.only("instructions");
    EXPECT_EQ(output.status, 0) << how;
    EXPECT_EQ(row["status"], "simulated") << how;
    EXPECT_FALSE(row.contains("partial")) << how << output.err;
    EXPECT_EQ(row["value"].get<int>() / 1'000'000, 10 * parts) << how;
  }
}

TEST_F(ValgrindSimulation, WorkThatIsMissedMakesTheCountPartial) {
  for (const auto& [command, cause] :
       {std::pair{"family_static fork 1", "shared C library"}, {"family kill 1", "SIGKILL"}}) {
    const test::StatOutput output = run(format("stat --simulate --strict -e instructions {}", command));
    EXPECT_EQ(output.only("instructions")["partial"], true) << command;
    EXPECT_THAT(output.err, HasSubstr(cause));
    EXPECT_EQ(output.status, 125);
  }
  EXPECT_EQ(run("compare --simulate 'family_static fork 1' 'family_static fork 1'").status, 125);
}

TEST_F(ValgrindSimulation, MetricsUseItsEventsAndNothingStandsInForOthers) {
  const test::StatOutput output =
      run("stat --simulate -e L1-dcache-loads,task-clock,instructions:k,cache-misses,cache-references "
          "-M ipc,cache_miss_rate,branch_miss_rate,rate=branches/duration_time family_static alone 1000");
  for (const char* name : {"task-clock", "instructions:k", "ipc", "rate"})
    EXPECT_EQ(output.only(name)["status"], "unsupported") << name;
  EXPECT_DOUBLE_EQ(output.value("cache_miss_rate"),
                   100 * output.value("cache-misses") / output.value("cache-references"));
  EXPECT_EQ(output.only("branch_miss_rate")["status"], "simulated");
  EXPECT_THAT(output.err, testing::Not(HasSubstr("different times")));
}

TEST_F(ValgrindSimulation, RefusesWhatItCannotDoAndLeavesNoFile) {
  for (const char* flags : {"-I 10", "-D 5", "-i", "--exact", "--topdown", "-e cycles"})
    EXPECT_EQ(run(format("stat --simulate {} true", flags)).status, 125) << flags;
  EXPECT_THAT(run("PATH=/nowhere stat --simulate /bin/true").err, HasSubstr("install the package valgrind"));
  const test::StatOutput missing = run("TMPDIR=$PWD stat --simulate ./typo; echo $?; ls");
  EXPECT_THAT(missing.err, HasSubstr("command not found"));
  EXPECT_EQ(missing.out, "127\n");
}

// 5,000 more turns are 10,000 instructions, which are a little over 1% of the whole.
TEST_F(ValgrindSimulation, ARiseOfOnePercentFailsAGateAndNoRisePasses) {
  const test::StatOutput slower =
      run("compare --simulate --fail-above 1 'family_static alone 400000' 'family_static alone 405000'");
  const test::Record row = slower.only("instructions");
  EXPECT_EQ(row["value"].get<double>() - row["baseline"].get<double>(), 10'000);
  EXPECT_EQ(row["low"], row["high"]);
  EXPECT_EQ(row["status"], "simulated");
  EXPECT_EQ(row["runs"], 3);
  EXPECT_EQ(slower.status, 1);
  EXPECT_THAT(slower.all("duration_time"), testing::IsEmpty());

  const test::StatOutput saved =
      run("for name in a b; do \"$PMUKIT\" stat record --simulate -o $name family_static alone 400000; done\n"
          "compare --fail-above 0 a b");
  EXPECT_EQ(saved.only("instructions")["change"], 0);
  EXPECT_EQ(saved.status, 0) << saved.err;
  EXPECT_THAT(saved.err, HasSubstr("same work in every run"));
}

class ValgrindPhases : public ValgrindSimulation {
  void SetUp() override {
#if !defined(__x86_64__) || PMUKIT_SANITIZED
    GTEST_SKIP() << "this needs x86-64, and a build without sanitizers";
#endif
    ValgrindSimulation::SetUp();
  }
};

TEST_F(ValgrindPhases, VerifysWorkloadsHaveTheCountsThatTheyClaim) {
  using enum workload::Quantity;
  constexpr double kMarks = 600;  // The most that the two marks add.
  const std::array<std::pair<workload::Quantity, std::string>, 7> events = {{
      {instructions, "instructions"},
      {conditional_branches, "branches"},
      {mispredicts, "branch-misses"},
      {loads, "L1-dcache-loads"},
      {stores, "L1-dcache-stores"},
      {l1d_misses, "L1-dcache-load-misses"},
      {l2_misses, "LLC-load-misses"},
  }};
  std::string list;
  for (const auto& [quantity, event] : events) append(list, " -e {}", event);
  int checked = 0;
  for (const workload::Workload& work : workload::make_workloads(test::kSimulatedCaches)) {
    // The simulator has no TLB and no kernel, and ignores the flushes of chase-memory.
    if (!work.in_user_mode || work.name == "chase-memory" || work.name == "chase-tlb") continue;
    const test::StatOutput output = run(format("stat --simulate -D -1{} marked {}", list, work.name));
    const auto steps = static_cast<double>(work.steps * workload::kLargestMultiple);
    for (const auto& [quantity, event] : events) {
      const std::optional<workload::Bounds> claim = work.facts[quantity];
      if (!claim) continue;
      EXPECT_GE(output.value(event), claim->low * steps) << work.name << " " << event;
      EXPECT_LE(output.value(event), claim->high * steps + kMarks) << work.name << " " << event;
      ++checked;
    }
  }
  EXPECT_EQ(checked, 9 * 7);
}

}  // namespace
}  // namespace pmukit::count
