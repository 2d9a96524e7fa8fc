// The stand-ins that count and record, on the running kernel.
#include "fixture.hpp"

namespace pmukit::compat {
namespace {

/// Starting a program, a sanitized one too, takes fewer faults than the pages that it then touches.
testing::Matcher<double> faults_of_10000_pages() {
  return testing::AllOf(testing::Ge(10'000), testing::Lt(20'000));
}

class Counting : public StandIn {
 protected:
  void SetUp() override { PMUKIT_NEEDS(counting); }
};

TEST_F(Counting, PerfStatPrintsWhatPerfPrints) {
  PMUKIT_NEEDS(breakpoints);
  if (!test::has_program("perf")) GTEST_SKIP() << "perf is missing";
  for (const char* flags : {"", "-x,", "-r 2", "-o out"}) {
    // Only times differ, and the widths that follow from them.
    const auto printed = [&](const char* perf) {
      return output(format(
          "rm -f out; {} stat {} -e mem:0x20000000:w:u chores stores 1234 2>err; cat err out 2>/dev/null | "
          R"(sed -E 's/started on.*//; s/,[0-9]+,100/,TIME,100/; /seconds/s/[ 0-9.]+/ /g; s/ +/ /g; s/ $//')",
          perf, flags));
    };
    const std::string ours = printed("perf");
    EXPECT_THAT(ours, HasSubstr("1234"));
    EXPECT_EQ(ours, printed("$REAL")) << flags;
  }
}

TEST_F(Counting, PerfStatRunsTheCommandWhenNothingCounts) {
  if (test::obstacle(test::Need::hardware).empty()) GTEST_SKIP() << "this machine counts cycles";
  const test::Outcome outcome = shell("perf stat -x, -e cycles sh -c 'echo ran; exit 3'");
  EXPECT_EQ(outcome.status, 3);
  EXPECT_EQ(outcome.out, "ran\n");
  EXPECT_THAT(outcome.err, testing::MatchesRegex("<not supported>,,cycles[^\n]*\n"));
}

TEST_F(Counting, PerfStatSucceedsWhenItsTimeIsUp) {
  for (const char* limit : {"--timeout 50", "-I 50 --interval-count 1"})
    EXPECT_THAT(output(format("perf stat -x, {} -e faults:u sleep 600", limit)), HasSubstr(",faults:u,"));
}

TEST_F(Counting, PerfStatSyncsAndRunsItsHookBeforeEachRun) {
  EXPECT_EQ(output("printf '#!/bin/sh\\necho sync' >sync; chmod +x sync; "
                   "PATH=$PWD:$PATH perf stat -S --pre 'echo pre # note' -r 2 -o out -e faults:u echo run"),
            "pre\nsync\nrun\npre\nsync\nrun\n");
}

TEST_F(Counting, SavedCountsComeBackOnStandardErrorAndInScript) {
  const std::string live = output("perf stat record -x';' -e faults:u chores faults 10000");
  EXPECT_THAT(number_after(live, ""), faults_of_10000_pages());
  const test::Outcome again = shell("perf stat report -x';'");
  EXPECT_EQ(again.out, "");
  EXPECT_EQ(again.err, live);
  EXPECT_THAT(output("perf script"), ContainsRegex(format(" {} .* faults:u\n", cut(live, ';').first)));
}

TEST_F(Counting, RecordingsGoThroughPipesCompressionAndInject) {
  for (const char* middle :
       {"-o - chores faults 10000 | perf inject -b |",
        "-z chores faults 10000; perf inject -i perf.data -o plain; mv plain perf.data;"}) {
    const std::string script =
        format("perf record -q -e faults:u -c 1 -m 512 {} perf report -q -F sample,comm", middle);
    EXPECT_THAT(number_after(output(script), ""), faults_of_10000_pages()) << script;
  }
}

TEST_F(Counting, PerfReportAndDiffPrintWhatPerfPrints) {
  if (!test::has_program("perf")) GTEST_SKIP() << "perf is missing";
  static_cast<void>(output("for n in 100 300; do perf record -q -e faults:u -c 1 chores faults $n; done"));
  for (const char* command :
       {"report --stdio -n -s comm", "report --stdio -t, -F sample,period,dso -d chores",
        "diff -s comm -p -c ratio", "evlist -F -i perf.data | grep faults"}) {
    const auto printed = [&](const char* perf) {
      // perf diff ends with an empty table for the event that only follows threads and mappings.
      return output(format("{} {} | sed -E '/Tip|tips.txt|^$/d; /dummy/,$d; s/ *$//'", perf, command));
    };
    EXPECT_EQ(printed("perf"), printed("$REAL")) << command;
  }
}

TEST_F(Counting, PmcstatCountsChildrenOnlyWithD) {
  const std::string work = " -p page-faults sh -c 'chores faults 10000; :'";
  EXPECT_THAT(number_after(output("pmcstat -d" + work), "p/page-faults"), faults_of_10000_pages());
  EXPECT_THAT(number_after(output("pmcstat" + work), "p/page-faults"),
              testing::AllOf(testing::Gt(0), testing::Lt(1000)));
}

TEST_F(Counting, OcountWritesToStandardOutput) {
  const std::string table = shell("ocount -e page-faults chores faults 10000").out;
  EXPECT_THAT(table, ContainsRegex("Event counts \\(actual\\) for chores:\n\tEvent +Count +% time counted\n"
                                   "\tpage-faults(:u)? +1[0-9],[0-9]{3} +100.00\n"));
  EXPECT_THAT(shell("ocount -b -e page-faults chores faults 10000").out,
              testing::MatchesRegex("\npage-faults(:u)?,1[0-9]{4},100.00\n"));
}

TEST_F(Counting, AProcessThatIsLeftRunningIsNoFailure) {
  for (const char* tool : {"ocount -e", "pmcstat -d -p"}) {
    const std::string script = format(
        "{} page-faults sh -c 'sleep 600 & echo $! >left' || s=$?; "
        "kill $(cat left); exit $s",
        tool);
    EXPECT_THAT(output(script), HasSubstr("left a process running"));
  }
}

TEST_F(Counting, OperfKeepsThePreviousSessionOrAppends) {
  const auto samples = [&](const std::string& session) {
    return number_after(output("opreport -n session:" + session), "");
  };
  const std::string record = "operf -e page-faults:1000:0:0:1 chores faults 10000; ";
  static_cast<void>(output(record + record + "operf --append" + record.substr(5)));
  // Each CPU that the program visits may keep most of a period.
  EXPECT_THAT(samples("previous"), testing::AllOf(testing::Ge(5), testing::Le(19)));
  EXPECT_GE(samples("current"), samples("previous") + 2);
  EXPECT_EQ(shell("operf -e no_such_event true").status, 1);
  EXPECT_EQ(output("ls oprofile_data/samples/*"),
            "oprofile_data/samples/current:\n1.data\n2.data\n\noprofile_data/samples/previous:\n1.data\n");
}

TEST_F(Counting, OpannotateMarksTheInstructionThatFaults) {
  EXPECT_THAT(output("operf -e page-faults:100:0:0:1 chores faults 10000; opannotate -a -t 10 chores"),
              ContainsRegex("\n +[0-9]{2,3} +[0-9.]+ : +[0-9a-f]+:\t"));
}

TEST_F(StandIn, StatusesAndRemediesAreEachToolsOwn) {
  struct Case {
    const char* command;
    int status;
    const char* words;
  };
  for (const Case& each : std::initializer_list<Case>{
           {"perf --version", 0, "perf version 6.12."},
           {"perf stat -h", 129, "-r, --repeat"},
           {"perf stat -e no_such_event touch ran", 129, "unknown event"},
           {"perf stat -e task-clock no_such_command", 255, "command not found"},
           {"perf record --off-cpu touch ran", 129, "--off-cpu is not supported; `pmukit record --wall`"},
           {"perf report -i absent", 255, "absent"},
           {"perf report --group -t,", 129, "--field-separator is not supported with --group"},
           {"perf sched record touch ran", 1, "`perf sched` is not part of pmukit; `pmukit record --wall`"},
           {"perf reprot", 1, "did you mean 'report'"},
           {"pmcstat -E -p page-faults touch ran", 64, "-E is not supported"},
           {"pmcstat -p page-faults -s page-faults touch ran", 64, "differ in kind"},
           {"ocount -s touch ran", 1, "exactly one thing"},
           {"opreport", 1, "operf"},
           {"opreport '-?'", 0, "Usage: opreport"},
           {"opreport --xml", 1, "`pmukit report --format json`"}}) {
    const test::Outcome outcome = shell(each.command);
    EXPECT_EQ(outcome.status, each.status) << each.command;
    EXPECT_THAT(outcome.out + outcome.err, HasSubstr(each.words)) << each.command;
  }
  EXPECT_EQ(output("ls"), "");
}

TEST_F(StandIn, SwIsACategory) {
  for (const std::string& list : {output("perf list sw"), test::run_pmukit({"list", "sw"}).out}) {
    EXPECT_THAT(list, HasSubstr("page-faults"));
    for (const std::string_view line : lines(list))
      EXPECT_TRUE(contains_name(line, "software") || contains_name(line, "tool")) << line;
  }
  EXPECT_THAT(output("perf list sw"),
              HasSubstr("  context-switches OR cs                             [Software event]\n"));
}

TEST_F(StandIn, OphelpGivesTheCodesOfTheVendorsTables) {
  EXPECT_EQ(output("ophelp -c i386/haswell l2_rqsts:miss"), format("{}\n", 0x24));
  EXPECT_EQ(output("ophelp -c i386/haswell -u l2_rqsts:100000:miss"), format("{}\n", 0x3f));
  EXPECT_EQ(output("ophelp -c ppc64/power8 PM_L1MISS_LAT_EXC_256"), format("{}\n", 0x67200101e8));
  EXPECT_THAT(output("ophelp -c i386/haswell"), HasSubstr("\t0x3f: (name=miss) "));
}

}  // namespace
}  // namespace pmukit::compat
