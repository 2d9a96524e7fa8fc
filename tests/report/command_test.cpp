#include <gmock/gmock.h>
#include <unistd.h>

#include "base/file.hpp"
#include "report_fixture.hpp"

namespace pmukit::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class ReportCommand : public testing::Test {
 protected:
  ReportCommand() {
    made.add([](perfdata::Encoder& encoder) { encoder.comm({7, 9, "worker"}); });
    made.samples(5, {"main", "parse", "parse", "alloc"});
    made.samples(3, {"main", "print", "alloc"}, {.tid = 9, .time = 2'000'000'000, .cpu = 1});
    made.samples(1, {"main", "parse"}, {.period = 2});
  }

  Outcome report(Flags flags) const { return run_on(made, "report", std::move(flags)); }
  std::string rows(Flags flags) const { return rows_of(made, std::move(flags)); }

  MadeUp made;
};

TEST_F(ReportCommand, WeighsByPeriodAndCountsRecursionOnce) {
  EXPECT_EQ(report({"--format", "json", "--percent-limit", "50"}).out,
            R"({"symbol":"alloc","dso":"[JIT] tid 7","self":80,"samples":8,"period":8,"inclusive":80,)"
            R"("inclusive_samples":8,"event":"page-faults"})"
            "\n");
  EXPECT_EQ(rows({"--children"}),
            "main,0,0,0,100,9\nalloc,80,8,8,80,8\nparse,20,1,2,70,6\nprint,0,0,0,30,3\n");
  EXPECT_THAT(report({}).out, testing::ContainsRegex("80.00% +8 +80.00% +.JIT. tid 7 +alloc"));
}

TEST_F(ReportCommand, SortsByThreadAndCpu) {
  EXPECT_EQ(rows({"--sort", "tid"}), "7,demo,70,6,7\n9,worker,30,3,3\n");
  EXPECT_EQ(rows({"--sort", "pid"}), "7,demo,100,9,10\n");
  EXPECT_EQ(rows({"--sort", "CPU,comm"}), "0,demo,70,6,7\n1,worker,30,3,3\n");
}

TEST_F(ReportCommand, ListsCallersAndCallees) {
  EXPECT_EQ(rows({"--callers", "alloc"}), "parse,50,5,5,50,5\nprint,30,3,3,30,3\n");
  EXPECT_EQ(rows({"--callees", "main"}), "parse,20,1,2,70,6\nprint,0,0,0,30,3\n");
  EXPECT_THAT(report({"-g"}).out,
              testing::ContainsRegex("alloc\n +50.00% <- parse\n +<- parse\n +<- main\n +30.00% <- print"));
  EXPECT_THAT(report({"--callers", "aloc"}).err, HasSubstr("did you mean 'alloc'"));
}

TEST_F(ReportCommand, FiltersKeepSharesOfTheWholeRecording) {
  for (const Flags& flags : {Flags{"--tid", "9"}, {"--comms", "work*"}, {"-C", "1"}, {"--time", "1.5,"}}) {
    EXPECT_EQ(rows(flags), "alloc,30,3,3,30,3\n") << flags[0];
  }
  EXPECT_EQ(rows({"--symbols", "parse,print"}), "parse,20,1,2,70,6\n");
  EXPECT_EQ(rows({"--dsos", "libc*"}), "");
}

TEST_F(ReportCommand, ComparesTwoRecordings) {
  made.samples(0, {"gone"});
  MadeUp before;
  before.share_functions(made);
  before.samples(1, {"alloc"});
  before.samples(3, {"gone"});
  EXPECT_EQ(rows({"--diff", before.write()}),
            "gone,75,0,-75,3,0,3,0,-3,5,unclear\nalloc,25,80,55,1,8,1,8,7,9,unclear\nparse,0,20,20,0,1,0,2,2,"
            "6,unclear\n");
  before.event.name = "minor-faults";
  before.event.attr.config = PERF_COUNT_SW_PAGE_FAULTS_MIN;
  EXPECT_THAT(report({"--diff", before.write()}).err, HasSubstr("the baseline didn't sample page-faults"));
}

TEST_F(ReportCommand, FoldsStacks) {
  made.samples(2, {"main", "a;b\tc"});
  EXPECT_EQ(
      report({"--format", "folded"}).out,
      "demo;main;a:b c 2\ndemo;main;parse 1\ndemo;main;parse;parse;alloc 5\nworker;main;print;alloc 3\n");
  EXPECT_EQ(report({"--format", "folded", "--period", "-S", "parse"}).out,
            "demo;main;parse 2\ndemo;main;parse;parse;alloc 5\n");
}

TEST_F(ReportCommand, WritesPprofThatProtocDecodes) {
  if (!has_program("protoc")) GTEST_SKIP() << "protoc is not installed";
  const std::string path = made.root.path("profile.pb.gz");
  ASSERT_EQ(report({"--format", "pprof", "--tid", "9", "-o", path}).status, 0);
  const std::string text =
      run_shell(format("gzip -dc <{} | protoc --decode_raw | tr -s ' \\n' ' '", path)).out;
  // A sample of three locations and two values; then the second location, its function, and the strings.
  EXPECT_THAT(text, HasSubstr(R"(2 { 1: "\001\002\003" 2: 3 2: 3 3 {)"));
  EXPECT_THAT(text, HasSubstr("5 { 1: 2 2: 8 4: 0 } 4 { 1: 2 2: 1 4 { 1: 2 2: 0 } }"));
  EXPECT_THAT(text,
              testing::ContainsRegex(
                  R"(6: "" 6: "samples" 6: "count" 6: "page-faults" .* 6: "alloc" 6: "print" 6: "main" $)"));
}

TEST_F(ReportCommand, KeepsAHostileNameAsTextInCsv) {
  made.samples(10, {"=cmd(\"a\",b)"});
  EXPECT_THAT(rows({}), testing::StartsWith("\"'=cmd(\"\"a\"\",b)\",50,"));
}

TEST_F(ReportCommand, EscapesControlCharactersAndStrayBytesInEveryFormat) {
  made.samples(10, {"a\xff\xc2\x9b\x1bz"});
  for (const char* name : {"table", "folded", "html", "pprof"}) {
    const std::string path = made.root.path(name);
    ASSERT_EQ(report({"--format", name, "-o", path}).status, 0);
    EXPECT_THAT(run_shell("gzip -dcf " + path).out, HasSubstr(R"(a\xff\u009b\x1bz)")) << name;
  }
}

TEST_F(ReportCommand, ARefusedReportLeavesItsOutputAlone) {
  const std::string path = made.root.write("out.txt", "earlier\n");
  EXPECT_EQ(report({"--callers", "absent", "-o", path}).status, 2);
  EXPECT_EQ(must(read_text_file(path)), "earlier\n");
}

TEST_F(ReportCommand, RefusesBadRequestsWithTheirRemedy) {
  const auto refused = [&](std::vector<std::string> flags) {
    const Outcome outcome = report(std::move(flags));
    EXPECT_EQ(outcome.status, 2);
    return outcome.err;
  };
  EXPECT_THAT(refused({"--sort", "colour"}), HasSubstr("use symbol, dso"));
  EXPECT_THAT(refused({"--format", "svg"}), HasSubstr("pprof or html"));
  EXPECT_THAT(refused({"--event", "cycles"}), HasSubstr("it has page-faults"));
  EXPECT_THAT(refused({"--callers", "main", "--format", "html"}), HasSubstr("doesn't go with"));
  EXPECT_THAT(refused({"-o", made.root.path("perf.data")}), HasSubstr("perf.data"));
  EXPECT_THAT(refused({"-i", "/dev/zero"}), HasSubstr("not a perf.data file"));
}

}  // namespace
}  // namespace pmukit::test
