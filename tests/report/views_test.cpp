// Views of what only a PMU records, on made-up samples laid out as perf_event_open(2) says.
#include "profile/export/labels.hpp"
#include "profile/perfdata/marks.hpp"
#include "report_fixture.hpp"

namespace pmukit::test {
namespace {

using testing::HasSubstr;
using testing::Not;

/// The flags of a perf_branch_entry.
constexpr std::uint64_t branch_flags(bool mispredicted, std::uint64_t cycles) {
  return (mispredicted ? 1 : 2) | cycles << 4;
}

void expect_core_types_merged(const std::string& big, const std::string& small) {
  SCOPED_TRACE(big);
  MadeUp made(PERF_SAMPLE_IDENTIFIER);
  made.event.name = big;
  made.add_event(small);
  made.samples(3, {"main", "big"});
  made.samples(1, {"main", "small"}, {.id = 2});
  EXPECT_EQ(rows_of(made, {"--no-children"}), "big,75,3,3,cycles:u\nsmall,25,1,1,cycles:u\n");
  for (const Flags& event : {Flags{"-q"}, {"--event=cycles"}, {"--event=cycles:u"}}) {
    EXPECT_EQ(run_on(made, "report", {"--format", "folded", event[0]}).out,
              "demo;main;big 3\ndemo;main;small 1\n");
  }
  EXPECT_THAT(run_on(made, "report", {"--format", "html"}).out, HasSubstr("4 samples of cycles:u"));
  EXPECT_EQ(run_on(made, "report", {"--format", "folded", "-e", "cpu_atom/cycles/"}).out,
            "demo;main;small 1\n");
}

TEST(Views, MergeAHybridCpusCoreTypesInEveryFormat) {
  expect_core_types_merged("cpu_core/cycles/u", "cpu_atom/cycles/u");
  expect_core_types_merged("cpu_core/cycles:u/", "cpu_atom/cycles:u/");
  expect_core_types_merged("cycles:u [cpu_core]", "cycles:u [cpu_atom]");
}

TEST(Views, AddUpSeveralRecordings) {
  MadeUp first;
  first.samples(3, {"shared"});
  first.samples(0, {"own"});
  MadeUp second;
  second.share_functions(first);
  second.samples(1, {"shared"});
  second.samples(1, {"own"});
  // Then come min, mean, max, imbalance, max_rank and ranks.
  EXPECT_EQ(rows_of(first, {"-i", second.write(), "--no-children"}),
            "shared,80,4,4,1,2,3,0.5,0,2\nown,20,1,1,0,0.5,1,1,1,2\n");
  EXPECT_THAT(run_on(first, "script", {"-i", second.write()}).err, HasSubstr("more than one recording"));
}

TEST(Views, HangCutStacksUnderTruncatedAndGiveTheirShare) {
  MadeUp made;
  made.event.attr.sample_max_stack = 3;
  made.samples(2, {"main", "leaf"});
  made.samples(1, {"a", "b", "leaf"});  // As deep as the kernel goes.
  const std::uint64_t leaf = made.address_of("leaf");
  made.sample_at(PERF_RECORD_MISC_USER, leaf, {PERF_CONTEXT_USER, leaf, perfdata::kTruncatedFrame}, {});
  const Outcome outcome = run_on(made, "report", {"--format", "folded"});
  EXPECT_EQ(outcome.out, "demo;[truncated];a;b;leaf 1\ndemo;[truncated];leaf 1\ndemo;main;leaf 2\n");
  EXPECT_THAT(outcome.err, HasSubstr("50.00% of page-faults (2 samples)"));
  EXPECT_EQ(run_on(made, "report", {"-q"}).err, "");
}

TEST(Views, TakeTimesAsOffsetsPercentagesOrTimestamps) {
  MadeUp made;
  for (std::uint64_t tenth = 0; tenth <= 10; ++tenth) {
    made.samples(1, {format("f{}", tenth)}, {.time = 500'000'000'000 + tenth * 100'000'000});
  }
  for (const char* range : {"0.15,0.35", "+0.15,+0.35", "15%,35%", "15%-35%", "18%/2", "500.15,500.35"}) {
    EXPECT_EQ(run_on(made, "report", {"--format", "folded", "--time", range}).out, "demo;f2 1\ndemo;f3 1\n")
        << range;
  }
  for (const char* range : {"2,1", "101%", "soon", "10%/11"}) {
    EXPECT_THAT(run_on(made, "report", {"--time", range}).err, HasSubstr("not a range of times")) << range;
  }
  EXPECT_EQ(rows_of(made, {"--sort", "time", "--time-quantum", "400ms"}),
            "0,36.363636,4,4\n0.4,36.363636,4,4\n0.8,27.272727,3,3\n");
}

TEST(Views, TakePerfsFlagsForTreesAndGlobsForCallers) {
  MadeUp made;
  made.samples(1, {"main", "parse", "alloc_small"});
  made.samples(1, {"main", "print", "alloc_large"});
  EXPECT_EQ(rows_of(made, {"--callers", "alloc_*"}), "parse,50,1,1,50,1\nprint,50,1,1,50,1\n");
  for (const Flags& flags : {Flags{"-g", "none"}, {"-gnone"}, {"--call-graph=none"}}) {
    EXPECT_EQ(run_on(made, "report", flags).out, run_on(made, "report").out);
  }
  for (const Flags& flags : {Flags{"-G"}, {"-g", "graph,0.5,caller"}}) {
    EXPECT_THAT(run_on(made, "report", flags).out,
                testing::ContainsRegex("50.00% -> main\n +-> parse\n +-> alloc_small"));
  }
  EXPECT_THAT(run_on(made, "report", {"--header"}).out,
              HasSubstr("# event : name = page-faults, type = 1, config = 0x2"));
  EXPECT_THAT(run_on(made, "report", {"--header-only"}).out, Not(HasSubstr("SELF")));
}

TEST(Views, DiffPairsFunctionsAcrossBuildsAndJudgesTheNoise) {
  MadeUp before;
  before.samples(100, {"parse.constprop.0"});
  before.samples(100, {"print"});
  before.samples(0, {"parse"});
  MadeUp after;
  after.share_functions(before);
  // Another process, whose code has another "binary".
  after.map(8, "//anon", MadeUp::kCode, 0x1000, 0);
  after.samples(300, {"parse"}, {.pid = 8});
  after.samples(100, {"print"}, {.pid = 8});
  const std::string baseline = before.write();
  ASSERT_EQ(
      run_shell(format("cp {} {}", before.root.path("tmp/perf-7.map"), before.root.path("tmp/perf-8.map")))
          .status,
      0);
  const Outcome outcome =
      run_pmukit({"diff", baseline, after.write(), "--symfs", before.root.path(), "--format", "csv"});
  // The noise is 3 * sqrt(100 + 300), and 3 * sqrt(100 + 100).
  EXPECT_THAT(outcome.out,
              testing::EndsWith("parse,[JIT] tid 8,50,75,25,100,300,page-faults,100,300,200,60,higher\n"
                                "print,[JIT] tid 8,50,25,-25,100,100,page-faults,100,100,0,42,unclear\n"))
      << outcome.err;
}

TEST(Views, CountBranchesTheirMispredictionsAndTheirBlocksCycles) {
  MadeUp made(PERF_SAMPLE_BRANCH_STACK);
  const std::uint64_t loop = made.address_of("loop");
  const std::uint64_t leaf = made.address_of("leaf");
  made.samples(
      1, {"loop"},
      {.tail = words_of({4, loop, leaf, branch_flags(true, 30), loop, leaf, branch_flags(false, 10), leaf,
                         loop + 1, branch_flags(false, 4), loop, leaf, branch_flags(false, 20)})});
  EXPECT_EQ(rows_of(made, {"-b"}), "loop,leaf,75,3,3,33.333333,20\nleaf,loop,25,1,1,0,4\n");
  EXPECT_EQ(rows_of(made, {"-s", "addr_to", "-S", "leaf"}), "loop+0x9,25,1,1,0,4\n");
  EXPECT_THAT(run_on(made, "script", {"-F", "brstack"}).out,
              testing::StartsWith(" 0x100008/0x100018/M/-/-/30/  0x100008/0x100018/P/-/-/10/ "));
  EXPECT_THAT(run_on(MadeUp(), "report", {"-b"}).err, HasSubstr("no branch stacks; record with -b"));
}

TEST(Views, TakeCallersFromAnLbrCallStack) {
  MadeUp made(PERF_SAMPLE_BRANCH_STACK);
  made.event.attr.branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK;
  const std::uint64_t main = made.address_of("main");
  const std::uint64_t work = made.address_of("work");
  // Without frame pointers, the kernel's own chain leads astray.
  made.samples(1, {"wrong", "leaf"},
               {.tail = words_of({2, work, made.address_of("leaf"), 0, main, work, 0})});
  EXPECT_EQ(run_on(made, "report", {"--format", "folded"}).out, "demo;main;work;leaf 1\n");
}

TEST(Views, WeighAccessesByLatencyAndFindContendedLines) {
  MadeUp made(PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC);
  constexpr std::uint64_t kLoad = PERF_MEM_S(OP, LOAD) | PERF_MEM_S(LVL, HIT);
  constexpr std::uint64_t kFromL1 = kLoad | PERF_MEM_S(LVL, L1) | PERF_MEM_S(SNOOP, NONE);
  constexpr std::uint64_t kFromPeer = kLoad | PERF_MEM_S(LVLNUM, L3) | PERF_MEM_S(SNOOP, HITM);
  made.samples(2, {"count"}, {.address = 0x5000, .tail = words_of({40, kFromPeer})});
  made.samples(1, {"count"}, {.tid = 9, .address = 0x5038, .tail = words_of({10, kFromL1})});
  // Both threads only read this line.
  made.samples(1, {"look"}, {.address = 0x5040, .tail = words_of({5, kFromL1})});
  made.samples(1, {"look"}, {.tid = 9, .address = 0x5040, .tail = words_of({5, kFromL1})});
  EXPECT_EQ(rows_of(made, {"--mem-mode", "-s", "mem,symbol"}),
            "L3 hit,count,80,2,80,40,2\nL1 hit,count,10,1,10,10,0\nL1 hit,look,10,2,10,5,0\n");
  EXPECT_EQ(rows_of(made, {"--contention"}),
            "0x5000,[unknown],0x5000,LOAD,7,7,count,demo,80,2,80,40,2\n"
            "0x5000,[unknown],0x5038,LOAD,7,9,count,:9,10,1,10,10,0\n");
}

TEST(Views, ShowAGroupSideBySideWithMetrics) {
  MadeUp made(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_READ);
  made.event.name = "cycles";
  made.event.attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID;
  made.add_event("instructions");
  made.samples(1, {"slow"}, {.readings = words_of({2, 300, 1, 150, 2})});
  made.samples(1, {"fast"}, {.readings = words_of({2, 400, 1, 450, 2})});
  EXPECT_EQ(rows_of(made, {"--group"}), "slow,1,300,150,0.5\nfast,1,100,300,3\n");
  EXPECT_EQ(rows_of(made, {"-M", "CPKI=1000*cycles/instructions", "-S", "slow"}), "slow,1,300,150,2000\n");
  EXPECT_THAT(run_on(made, "report").out,
              testing::ContainsRegex("CYCLES +INSTRUCTIONS +IPC .*\n +1 +75.00% +33.33% +0.50"));
  EXPECT_THAT(run_on(made, "report", {"-M", "x=branches"}).err, HasSubstr("has no event 'branches'"));
}

TEST(Views, ShortenNamesAndKeepTheirEnds) {
  using profile::shorten;
  constexpr std::string_view kName = "std::vector<std::pair<int, std::less<int> > >::push_back";
  EXPECT_EQ(shorten(kName, 80), kName);
  EXPECT_EQ(shorten(kName, 45), "std::vector<std::pair<…> >::push_back");
  EXPECT_EQ(shorten(kName, 30), "std::vector<…>::push_back");
  EXPECT_EQ(shorten(kName, 12), "…::push_back");
  EXPECT_EQ(shorten("std::operator<< <std::char_traits<char> >", 20), "std::operator<< <…>");
  EXPECT_EQ(shorten("<Vec<alloc::string::String> as Drop>::drop", 30), "<Vec<…> as Drop>::drop");
}

}  // namespace
}  // namespace pmukit::test
