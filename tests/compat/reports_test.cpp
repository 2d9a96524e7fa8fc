// The stand-ins that read recordings, on one whose every sample is known.
#include "fixture.hpp"
#include "report/made_up.hpp"

namespace pmukit::compat {
namespace {

class Reports : public StandIn {
 protected:
  void SetUp() override {
    made_.samples(6, {"main", "parse", "copy"});
    made_.samples(2, {"main", "print", "copy"});
    made_.samples(2, {"main", "parse"});
    static_cast<void>(
        output(format("ln -s '{}' root; cp '{}' perf.data; mkdir -p oprofile_data/samples/current; "
                      "cp perf.data oprofile_data/samples/current/1.data",
                      made_.root.path(), made_.write())));
  }

  /// With runs of spaces as one, and without the name of the made-up binary.
  [[nodiscard]] std::string squeezed(const std::string& command) const {
    return output(command + R"( >out; sed -E 's/ @ .*//; s/ +/ /g; s/ $//' out)");
  }

  test::MadeUp made_;
};

TEST_F(Reports, PerfReportHasChildrenAndSelf) {
  EXPECT_EQ(squeezed("perf report --symfs root -q -g none -s sym"),
            " 100.00% 0.00% [.] main\n"
            " 80.00% 80.00% [.] copy\n"
            " 80.00% 20.00% [.] parse\n"
            " 20.00% 0.00% [.] print\n\n\n");
}

TEST_F(Reports, PerfReportFoldsAndDrawsCallers) {
  EXPECT_THAT(squeezed("perf report --symfs root -q --no-children -s comm -g folded,0,caller,count"),
              HasSubstr("\n6 main;parse;copy\n"));
  EXPECT_THAT(output("perf report --symfs root -q --no-children -s sym"),
              HasSubstr("    80.00%  [.] copy\n"
                        "            |\n"
                        "            ---copy\n"
                        "               |          \n"
                        "               |--60.00%--parse\n"
                        "               |          main\n"
                        "               |          \n"
                        "                --20.00%--print\n"
                        "                          main\n"));
}

TEST_F(Reports, PerfDiffIsInPointsOfShare) {
  made_.samples(10, {"main", "parse"});
  EXPECT_THAT(
      squeezed(format("perf diff --symfs root -q -s sym perf.data '{}'", made_.write())),
      testing::AllOf(HasSubstr(" 80.00% -40.00% [.] copy\n"), HasSubstr(" 20.00% +40.00% [.] parse\n")));
}

TEST_F(Reports, PmcstatGivesEachCallerItsShareOfTheLineAbove) {
  EXPECT_EQ(squeezed("pmcstat -R perf.data -r root -G -"),
            "@ page-faults [10 samples]\n\n"
            "80.00% [8] copy\n 75.00% [6] parse\n 100.0% [6] main\n 25.00% [2] print\n 100.0% [2] main\n\n"
            "20.00% [2] parse\n 100.0% [2] main\n\n");
  EXPECT_THAT(squeezed("pmcstat -R perf.data -r root -T"), HasSubstr(" copy parse:60.0 print:20.0\n"));
}

TEST_F(Reports, OpreportListsSymbolsAndCalls) {
  EXPECT_THAT(squeezed("opreport --root root -l"),
              ContainsRegex("\nsamples % image name symbol name\n8 80.0000 .* copy\n2 20.0000 .* parse\n$"));
  EXPECT_THAT(squeezed("opreport --root root -l -n -t 50"), testing::MatchesRegex("8 80.0000 [^\n]* copy\n"));
  EXPECT_THAT(squeezed("opreport --root root -c"),
              ContainsRegex("-\n 2 25.0000 [^\n]* print\n 6 75.0000 [^\n]* parse\n8 80.0000 [^\n]* copy\n"
                            " 8 100.000 [^\n]* copy \\[self\\]\n-"));
}

}  // namespace
}  // namespace pmukit::compat
