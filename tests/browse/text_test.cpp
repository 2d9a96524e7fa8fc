// Users' text stays text in every format, and their files are read as they save them.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "cli/shared/output.hpp"
#include "support/process.hpp"
#include "support/scratch.hpp"

namespace pmukit::test {
namespace {

using testing::HasSubstr;

template <class Append, class... More>
std::string written(Append append, std::string_view text, More... more) {
  std::string out;
  append(out, text, more...);
  return out;
}

TEST(Fields, KeepTheirColumnAndAreNoFormulas) {
  EXPECT_EQ(written(cli::append_separated, "a,b", ","), R"("a,b")");
  EXPECT_EQ(written(cli::append_separated, "a,b", ";"), "a,b");
  EXPECT_EQ(written(cli::append_separated, "a\tb\n", "\t"), R"(a\x09b\x0a)");
  EXPECT_EQ(written(cli::append_separated, "=cmd()", ","), "'=cmd()");
  EXPECT_EQ(written(cli::append_csv, " @a\"b"), R"("' @a""b")");
  EXPECT_EQ(written(cli::append_csv, "a\n\x1b[2J\xc2\x9b\xff"), "\"a\n\\x1b[2J\\u009b\\xff\"");
}

TEST(Json, CarriesControlsOnlyAsEscapes) {
  const std::string name = "\xc2\x9b\xe2\x80\xae\x7f";
  EXPECT_EQ(written(cli::append_json, name), R"("\u009b\u202e\u007f")");
  EXPECT_EQ(nlohmann::json::parse(written(cli::append_json, name + "\xff")), name + "\ufffd");
}

TEST(Messages, EscapeWhatTheyQuote) {
  EXPECT_THAT(run_pmukit({"encode", "x\xc2\x9b\x9b"}).err, HasSubstr(R"(x\u009b\x9b)"));
}

TEST(Messages, AreWholeSentences) {
  EXPECT_THAT(run_pmukit({"encode", "--cpu"}).err, HasSubstr("--cpu needs a value"));
  EXPECT_THAT(run_pmukit({"plan", "--counters", "x"}).err,
              HasSubstr("--counters takes a whole number, not 'x'"));
  EXPECT_THAT(run_pmukit({"lint", ""}).err, HasSubstr("can't read a file whose name is empty"));
}

TEST(Pager, TakesLongListsOnATerminalOnly) {
  if (!has_program("script")) GTEST_SKIP() << "script is not installed";
  const auto on_terminal = [](const std::string& pager, const std::string& words) {
    return run_shell(pager + " script -qec 'stty rows 24; $PMUKIT list --cpu haswell " + words +
                     "' /dev/null")
        .out;
  };
  const std::string marking = "PAGER='sed s/^/paged:/'";
  EXPECT_THAT(on_terminal(marking, "l2"), HasSubstr("paged:"));
  EXPECT_THAT(on_terminal(marking, "task-clock"), testing::Not(HasSubstr("paged:")));
  EXPECT_THAT(on_terminal(marking, "l2 | cat"), testing::Not(HasSubstr("paged:")));
  EXPECT_THAT(on_terminal("PAGER=no-such-pager", "l2"), HasSubstr("L2_RQSTS.MISS"));
}

TEST(LineEnds, MayBeLoneCarriageReturns) {
  const Outcome specs = run_pmukit({"encode", "--as", "perf", "-"}, "# mine\rtask-clock\rpage-faults\r");
  EXPECT_EQ(specs.out, "task-clock\npage-faults\n") << specs.err;
  EXPECT_EQ(run_pmukit({"encode", "-"}, "# nothing\n").status, 2);

  const Scratch folder;
  const std::string table = folder.write("t.toml", "# mine\r[event.haswell]\rA = 'event=1'\rB = 'event=1'\r");
  EXPECT_THAT(run_pmukit({"lint", table}).out, HasSubstr("t.toml:4"));
}

TEST(Toml, TakesAnyLetterInQuotesAndNamesOneOutside) {
  const Scratch folder;
  const std::string good = folder.write("good.toml", R"(# é"
[event.haswell.A] # 'é
terms = 'event=1'
description = """à "é" \
    école été \
    ñ""""
)");
  const std::string catalog = folder.path("good.catalog");
  ASSERT_EQ(run_pmukit({"catalog", "import", good, "-o", catalog}).err, "");
  EXPECT_THAT(run_pmukit({"explain", "--cpu", "haswell", "--catalog", catalog, "A"}).out,
              HasSubstr(R"(à "é" école été ñ")"));
  EXPECT_THAT(run_pmukit({"lint", folder.write("bad.toml", "[event.haswell]\nA = “event=1”\n")}).err,
              testing::ContainsRegex("bad.toml:2: .*use plain quotes"));
  EXPECT_THAT(run_pmukit({"lint", folder.write("bad.toml", "[event.haswell]\nA = 'caf\xe9'\n")}).err,
              HasSubstr("save the file as UTF-8"));
}

}  // namespace
}  // namespace pmukit::test
