// The help, the manual pages and completion, for every command.
#include <gmock/gmock.h>

#include "base/format.hpp"
#include "base/text.hpp"
#include "support/paths.hpp"
#include "support/process.hpp"

namespace pmukit::test {
namespace {

/// What Bash would offer at the end of `line`.
std::vector<std::string> offers(const std::string& line) {
  const Outcome outcome = run(
      {"bash", "-c",
       R"(PATH=$1:$PATH; . "$2"; COMP_LINE=$3 COMP_POINT=${#3}; _pmukit; printf '%s\n' "${COMPREPLY[@]}")",
       "bash", build_path("bin"), source_path("apps/pmukit/completion.bash"), line});
  EXPECT_EQ(outcome.err, "") << line;
  const auto words = split(outcome.out, '\n');
  return {words.begin(), words.end()};
}

TEST(Help, EveryCommandHasExamplesAndAPage) {
  const std::vector<std::string> commands = offers("pmukit ");
  EXPECT_THAT(commands, testing::IsSupersetOf({"list", "stat", "record", "report", "serve"}));
  for (const std::string& command : commands) {
    const std::string name = command == "catalog" ? "catalog import" : command;
    EXPECT_THAT(run_shell(format("$PMUKIT {} --help", name)).out, testing::HasSubstr("Examples:\n  "))
        << name;
    EXPECT_THAT(run_shell(format("$PMUKIT {} --help=man", name)).out,
                testing::HasSubstr(".SH EXAMPLES\n.EX\n\\&"))
        << name;
  }
}

TEST(Completion, OffersFlagsModelsEventsAndMetrics) {
  using testing::ElementsAre;
  EXPECT_THAT(offers("pmukit enc"), ElementsAre("encode"));
  EXPECT_THAT(offers("pmukit stat --per-so"), ElementsAre("--per-socket"));
  EXPECT_THAT(offers("pmukit stat --eve"), ElementsAre("--event"));
  EXPECT_THAT(offers("pmukit plan --cpu hasw"), ElementsAre("haswell", "haswellx"));
  EXPECT_THAT(offers("pmukit plan --cpu haswell -e {cs,l2_rqsts.rfo_h"), ElementsAre("{cs,L2_RQSTS.RFO_HIT"));
  EXPECT_THAT(offers("pmukit explain --cpu=power8 PM_ISYN"), ElementsAre("PM_ISYNC"));
  EXPECT_THAT(offers("pmukit plan --cpu skylake -M tma_retir"), ElementsAre("tma_retiring"));
  EXPECT_THAT(offers("pmukit stat -- ls -"), testing::IsEmpty());
}

}  // namespace
}  // namespace pmukit::test
