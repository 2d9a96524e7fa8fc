// `stat report` of what `perf stat -x` and `-j` print.
#include "folder.hpp"
#include "support/rows.hpp"

namespace pmukit::test {
namespace {

class PerfsOutput : public InFolder {
 protected:
  [[nodiscard]] StatOutput report_on(std::string_view text, const std::string& words = {}) const {
    folder_.write("perf.csv", text);
    return report("perf.csv " + words);
  }

  /// A row's "NAME COUNT; ..." as -x, would have it.
  static std::string lines_of(const Row& row) {
    std::string text = format("{:.0f},ns,duration_time,1,100.00,,\n", 1e9 * std::stod(row["seconds"]));
    for (const std::string_view counted : split(row["counts"], ';'))
      append(text, "{},,{},1000,100.00,,\n", cut(counted, ' ').second, cut(counted, ' ').first);
    return text;
  }
  static Row published(std::string_view run) {
    for (const Row& row : read_rows("tests/metrics/published.tsv")) {
      if (row["run"] == run) return row;
    }
    throw std::runtime_error(format("there is no run {}", run));
  }
};

TEST_F(PerfsOutput, FromTheRealPerfGivesKnownCounts) {
  PMUKIT_NEEDS(breakpoints);
  if (!has_program("perf")) GTEST_SKIP() << "perf is not installed";
  for (const std::string_view flags :
       {"-x,", "-x';' -r 2", "-x: ", "-x' '", "-j", "-j -r 2", "-x, -I 5000"}) {
    prepare(format(
        "LC_ALL=C perf stat {} -o perf.out -e mem:0x20000000:w:u,duration_time $CHORES stores 1234", flags));
    const StatOutput output = report(R"(perf.out -M 'twice=2 * mem\:0x20000000\:w\:u')");
    EXPECT_EQ(output.value("twice"), 2468) << flags;
    EXPECT_GT(output.only("twice")["elapsed"], 0);
  }
}

TEST_F(PerfsOutput, OfPhysicalMachinesGivesTheValuesPrintedBesideIt) {
  for (const Row& row : read_rows("tests/metrics/published.tsv")) {
    if (row["cpu"].starts_with("neoverse")) continue;
    const bool is_topdown = row["run"].find("topdown") != std::string::npos;
    std::string words = "--cpu " + row["cpu"] + (is_topdown ? " --topdown --td-level 2" : "");
    for (const std::string_view printed : split(row["values"], ';')) {
      if (!is_topdown) append(words, " -M {}", cut(printed, ' ').first);
    }
    const StatOutput output = report_on(lines_of(row), words);
    for (const std::string_view printed : split(row["values"], ';')) {
      const auto [name, digits] = cut(printed, ' ');
      const double expected = std::stod(std::string(digits));
      EXPECT_NEAR(output.value(std::string(name)), expected, is_topdown ? 0.051 : 2e-4 * expected)
          << row.place << name;
    }
  }
}

TEST_F(PerfsOutput, SaysWhatItLacks) {
  const std::string skylake = lines_of(published("skylake-topdown-l1"));
  EXPECT_THAT(report_on(skylake, "--topdown").err, HasSubstr("name it with --cpu"));
  EXPECT_NEAR(report_on(skylake, "--cpu skylake -M ipc").value("ipc"), 50603231646.0 / 31282403841, 1e-9);
  // Only the machine tells an Arm core's slots.
  folder_.write("n2.csv", lines_of(published("neoverse-n2-topdown-l1")));
  EXPECT_THAT(shell("pmukit stat report n2.csv --cpu neoverse-n2-v2 -M retiring").err, HasSubstr("#slots"));
  const Record rate = report_on("5,,faults,1,100.00,,\n", "-M rate=faults/duration_time").only("rate");
  EXPECT_TRUE(rate["value"].is_null() && rate["elapsed"].is_null()) << rate;
  EXPECT_THAT(rate["reason"], HasSubstr("add duration_time"));
}

TEST_F(PerfsOutput, AVendorsThresholdSetsTheExitStatus) {
  // The back end has 60% of the slots, and the front end 2.6%.
  const std::string counts = lines_of(published("skylake-topdown-l1"));
  EXPECT_EQ(report_on(counts, "--cpu skylake --fail-on-threshold -M tma_backend_bound").status, 1);
  EXPECT_EQ(report_on(counts, "--cpu skylake --fail-on-threshold -M tma_frontend_bound").status, 0);
}

TEST_F(PerfsOutput, KeepsEachStatus) {
  const StatOutput output = report_on(
      "300,,instructions,500,50.00,,\n100,,cycles,1000,100.00,,\n<not counted>,,branches,0,0.00,,\n"
      "<not supported>,,branch-misses,0,100.00,,\n9007199254740993,,faults,1000,100.00,,\n",
      "-M 'ipc,lost=branches/cycles'");
  EXPECT_EQ(output.value("ipc"), 3);
  EXPECT_EQ(output.only("ipc")["status"], "estimated");
  EXPECT_EQ(output.only("instructions")["coverage"], 0.5);
  EXPECT_EQ(output.only("branches")["status"], "not_counted");
  EXPECT_EQ(output.only("branch-misses")["status"], "unsupported");
  EXPECT_TRUE(output.only("lost")["value"].is_null());
  EXPECT_EQ(output.only("faults")["value"].dump(), "9007199254740993");
}

TEST_F(PerfsOutput, NeverMixesModes) {
  const std::string user = "300,,instructions:u,9,100.00,,\n";
  EXPECT_EQ(report_on(user + "100,,cycles:u,9,100.00,,\n", "-M ipc").only("ipc")["user_only"], true);
  EXPECT_TRUE(report_on(user + "100,,cycles,9,100.00,,\n", "-M ipc").only("ipc")["value"].is_null());
}

TEST_F(PerfsOutput, AMetricReadsTheCopyInItsOwnGroup) {
  EXPECT_EQ(report_on("700,,cycles,400,40.00,,\n70,,branches,400,40.00,,\n"
                      "100,,cycles,600,60.00,,\n300,,instructions,600,60.00,,\n",
                      "-M ipc")
                .value("ipc"),
            3);
}

TEST_F(PerfsOutput, HasEachAggregation) {
  struct Case {
    std::string_view before, after, field;
    Record expected;
  };
  for (const Case& each :
       {Case{"CPU3,", "", "cpu", 3}, Case{"S1-D0-C7,2,", "", "core", 7},
        Case{"S1-D0-CLS8,4,", "", "cluster", 8}, Case{"S1-D0-L3-ID16,8,", "", "cache", 16},
        Case{"S1-D2,8,", "", "die", 2}, Case{"S1,16,", "", "socket", 1}, Case{"N1,16,", "", "node", 1},
        Case{"a,b-c-4711,", "", "comm", "a,b-c"}, Case{"", "web/api,", "cgroup", "web/api"},
        Case{"     1.500000000,CPU3,", "", "time", 1.5}}) {
    const Record ipc = report_on(format("{0}300,,instructions,{1}9,100.00,,\n{0}100,,cycles,{1}9,100.00,,\n",
                                        each.before, each.after),
                                 "-M ipc")
                           .only("ipc");
    EXPECT_EQ(ipc["value"], 3) << each.field;
    EXPECT_EQ(ipc.value(each.field, Record()), each.expected);
  }
}

TEST_F(PerfsOutput, TurnsUnitsBackAndAddsBoxesUp) {
  const StatOutput output = report_on(
      "2000000000,ns,duration_time,1,100.00,,\n"
      "1000000,,UNC_M_CAS_COUNT.RD [uncore_imc_0],9,100.00,,\n3000000,,UNC_M_CAS_COUNT.RD "
      "[uncore_imc_1],9,100.00,,\n"
      "1.50,msec,task-clock,1500000,100.00,,\n",
      "--cpu skylakex -M 'memory_read_bandwidth,ns=task-clock'");
  EXPECT_NEAR(output.value("memory_read_bandwidth"), 4e6 * 64 / 2 / 1e6, 1e-9);
  EXPECT_EQ(output.value("ns"), 1.5e6);
}

TEST_F(PerfsOutput, AveragesAppendedRunsAndNotesOtherLines) {
  const StatOutput output = report_on(
      "\xef\xbb\xbf# started on Mon\r\n\r\n10,,faults,9,100.00,,\r\nmake: done\r\n# started on Tue\r\n"
      "\"20\",\"\",\"faults\",\"9\",\"100.00\",\"\",\"\"");
  EXPECT_EQ(output.value("faults"), 15);
  EXPECT_THAT(output.err, HasSubstr("perf.csv:4: this line is no count"));
}

TEST_F(PerfsOutput, ReadsDecimalCommasUnlessTheyAreAmbiguous) {
  EXPECT_EQ(report_on("1,50;msec;task-clock;1500000;100,00;0,5;CPUs utilized\n").value("task-clock"), 1.5e6);
  EXPECT_THAT(report_on("1,50,msec,task-clock,1500000,100,00,0,5,CPUs utilized\n").err,
              HasSubstr("LC_ALL=C"));
}

TEST_F(PerfsOutput, PastItsLimitIsRefused) {
  std::string text;
  for (int i = 0; i <= 1000; ++i) append(text, "CPU{0},1,,r{0},9,100.00,,\n", i);
  EXPECT_THAT(report_on(text).err, HasSubstr("perf.csv:1001: it has over 1000000 values"));
}

}  // namespace
}  // namespace pmukit::test
