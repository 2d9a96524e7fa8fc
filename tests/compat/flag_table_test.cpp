#include <gmock/gmock.h>

#include <set>

#include "base/text.hpp"
#include "support/result.hpp"
#include "tables.hpp"

namespace pmukit::compat {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Result<CommandLine> read_words(const FlagTable& table, const std::vector<const char*>& words) {
  return read_flags(table, words);
}

std::string refusal(const FlagTable& table, const std::vector<const char*>& words) {
  const Result<CommandLine> line = read_words(table, words);
  return line ? "accepted" : line.error().message();
}

TEST(FlagTable, LettersBundleAndNamesShorten) {
  const CommandLine line = test::must(read_words(kPerfStat, {"-adx,", "--rep=3", "-C", "0", "ls", "-a"}));
  EXPECT_THAT(line.words, ElementsAre("--all-cpus", "--detailed", "--field-separator", ",", "--repeat", "3",
                                      "--cpus", "0"));
  EXPECT_THAT(line.operands, ElementsAre("ls", "-a"));
}

TEST(FlagTable, AValueThatStartsWithADashStaysAValue) {
  EXPECT_THAT(test::must(read_words(kPerfRecord, {"-o", "-a", "-D", "-1"})).words,
              ElementsAre("--output=-a", "--delay=-1"));
}

TEST(FlagTable, OnlySomeOptionalValuesMayBeTheNextWord) {
  const CommandLine record = test::must(read_words(kPerfRecord, {"-z", "3"}));
  EXPECT_EQ(record.value("--compression-level"), std::nullopt);
  EXPECT_THAT(record.operands, ElementsAre("3"));
  EXPECT_EQ(test::must(read_words(kPerfReport, {"-g", "folded"})).value("--call-graph"), "folded");
  EXPECT_TRUE(test::must(read_words(kPerfReport, {"-g", "-n"})).has("--show-nr-samples"));
}

TEST(FlagTable, AQuestionMarkIsAFlagWhereTheToolHasIt) {
  EXPECT_TRUE(test::must(read_words(kOpreport, {"-l?"})).has("--help"));
  EXPECT_THAT(refusal(kOpreport, {"-?", "--nonsense"}), HasSubstr("unknown flag '--nonsense'"));
  EXPECT_THAT(refusal(kPerfStat, {"-?"}), HasSubstr("unknown flag '-?'"));
}

TEST(FlagTable, MistakesAreNamed) {
  EXPECT_THAT(refusal(kPerfStat, {"-e"}), HasSubstr("-e, --event needs a value"));
  EXPECT_THAT(refusal(kPerfStat, {"--append=yes"}), HasSubstr("--append takes no value"));
  EXPECT_THAT(refusal(kPerfStat, {"--per-c"}), HasSubstr("--per-cluster or --per-core"));
  EXPECT_THAT(refusal(kPerfStat, {"--repaet"}), HasSubstr("--repeat"));
}

/// "-a,--all=" has "-a" and "--all".
std::vector<std::string_view> names_in(std::string_view spelling) {
  return split(spelling.substr(0, spelling.find_first_of("=[")), ',');
}

TEST(FlagTable, EveryFlagIsAcceptedOrRefusedByNameWithTheNearestThing) {
  for (const FlagTable* table : kAllTables) {
    std::set<std::string_view> seen;
    for (const FlagRow& row : table->rows) {
      for (const std::string_view spelling : split(row.flags, ' ')) {
        for (const std::string_view name : names_in(spelling)) {
          const std::string word(name);
          SCOPED_TRACE(std::string(table->tool) + ' ' + word);
          EXPECT_TRUE(seen.insert(name).second);
          const std::string answer = refusal(*table, {word.c_str(), "1"});
          if (row.use != FlagRow::Use::refused) {
            EXPECT_EQ(answer, "accepted");
            continue;
          }
          EXPECT_FALSE(row.text.empty());
          EXPECT_THAT(answer, testing::AllOf(HasSubstr(word), HasSubstr(std::string(row.text))));
        }
      }
    }
  }
}

}  // namespace
}  // namespace pmukit::compat
