// pmcstat's and OProfile's commands on Linux's Haswell driver. A count's size shows which code was
// programmed.
#include "guest/harness/guest.hpp"
#include "fixture.hpp"
#include "x86/model.hpp"

namespace pmukit::compat {
namespace {

TEST(GuestHaswell, PmcstatAndOprofileCountAndSample) {
  constexpr double kTicks = 1e8;
  constexpr std::uint64_t kL2Misses = 0x3f24;
  const auto run = PMUKIT_BOOT(
      {.machine = guest::x86("haswell"),
       .programs = {test::build_path("lib/pmukit/compat/perf"), "pmukit-compat-report", "loop"},
       .commands = {"for name in pmcstat ocount operf opreport; do ln -s perf /bin/$name; done",
                    "pmcstat -p L2_RQSTS.MISS loop 50000000", "ocount -b -e l2_rqsts:miss loop 50000000",
                    "pmcstat -n 1000000 -S unhalted-cycles -O log loop 50000000 && pmcstat -R log -G -",
                    "operf loop 50000000 && opreport -l"}});
  for (const test::Outcome& outcome : run.commands) ASSERT_EQ(outcome.status, 0) << outcome.err;

  const x86::Model model("haswell");
  const double misses = kTicks * model.rate(kL2Misses);
  EXPECT_NEAR(number_after(run.commands[1].err, "p/L2_RQSTS.MISS"), misses, 0.03 * misses);
  EXPECT_NEAR(number_after(run.commands[2].out, "l2_rqsts:miss,"), misses, 0.03 * misses);

  const double cycles = kTicks * model.rate(0x3c);
  const std::string& graph = run.commands[3].out;
  EXPECT_THAT(graph, ContainsRegex("^@ unhalted-cycles \\[[0-9]+ samples\\]\n\n[^\n]* main @ /bin/loop\n"));
  EXPECT_NEAR(number_after(graph, "% "), cycles / 1e6, 0.1 * cycles / 1e6) << graph;
  const std::string& symbols = run.commands[4].out;
  EXPECT_THAT(symbols, ContainsRegex("symbol name\n[^\n]* main\n"));
  EXPECT_NEAR(number_after(symbols, "symbol name\n"), cycles / 100'000, 0.1 * cycles / 100'000) << symbols;
}

}  // namespace
}  // namespace pmukit::compat
