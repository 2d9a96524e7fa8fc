#include "base/text.hpp"

#include <fnmatch.h>
#include <gmock/gmock.h>

#include <random>

#include "base/cpu_list.hpp"
#include "base/file.hpp"
#include "base/suggest.hpp"
#include "support/result.hpp"
#include "support/scratch.hpp"

namespace pmukit::test {
namespace {

using testing::ElementsAre;

TEST(Numbers, AreReadWholeOrNotAtAll) {
  EXPECT_EQ(parse_unsigned("010"), 10U);
  EXPECT_EQ(parse_c_unsigned("010"), 8U);
  EXPECT_EQ(parse_unsigned("0XfF"), 255U);
  EXPECT_EQ(parse_unsigned("18446744073709551615"), UINT64_MAX);
  for (const char* bad : {"", "0x", "-1", "+1", "1 ", "1e3", "18446744073709551616"})
    EXPECT_FALSE(parse_unsigned(bad)) << bad;
  for (const char* bad : {"", "nan", "inf", "1,5", "1e999"}) EXPECT_FALSE(parse_double(bad)) << bad;
}

TEST(Globs, MatchAsTheCLibraryDoes) {
  std::mt19937 random(7);
  const auto pick = [&](const std::vector<std::string>& parts) {
    std::string text;
    for (auto left = random() % 6; left > 0; --left) text += parts[random() % parts.size()];
    return text;
  };
  for (int round = 0; round < 5000; ++round) {
    const std::string pattern = pick({"a", "B", "*", "?", "[ab]", "[!a]", "."});
    const std::string text = pick({"a", "b", "A", "."});
    ASSERT_EQ(matches_glob(pattern, text), fnmatch(pattern.c_str(), text.c_str(), FNM_CASEFOLD) == 0)
        << pattern << ' ' << text;
  }
}

TEST(Lines, LoseTheirEndings) { EXPECT_THAT(lines("a\r\n\r\nb"), ElementsAre("a", "", "b")); }

TEST(CpuLists, AreSortedAndBounded) {
  EXPECT_THAT(must(parse_cpu_list("8,0-2,1\n")), ElementsAre(0, 1, 2, 8));
  EXPECT_EQ(format_cpu_list({0, 1, 2, 8}), "0-2,8");
  for (const char* bad : {"3-1", "a", "1-", "0-99999999"}) EXPECT_FALSE(parse_cpu_list(bad)) << bad;
}

TEST(Suggestions, AreNearOrAbsent) {
  Suggester suggester("cylces");
  for (const char* name : {"instructions", "cycles", "bus-cycles"}) suggester.consider(name);
  EXPECT_EQ(suggester.nearest().at(0), "cycles");
  Suggester far("zzzzzz");
  far.consider("cycles");
  EXPECT_EQ(far.remedy("none"), "none");
}

TEST(Files, AreReadWithoutTheirByteOrderMarkAndWithinALimit) {
  const Scratch folder;
  const std::string path = folder.write("a", "\xef\xbb\xbftext");
  EXPECT_EQ(must(read_text_file(path)), "text");
  EXPECT_EQ(refusal(read_text_file("/dev/zero", 1 << 16)).kind, ErrorKind::limit);
  EXPECT_EQ(refusal(read_text_file(folder.path("missing"))).place, folder.path("missing"));
}

TEST(Files, AreReplacedWholeWithNothingLeftOver) {
  const Scratch folder;
  must(replace_file(folder.write("a", "old"), "new"));
  EXPECT_EQ(must(read_text_file(folder.path("a"))), "new");
  EXPECT_FALSE(replace_file(folder.path("missing/a"), "new"));
  EXPECT_THAT(must(list_folder(folder.path())), ElementsAre("a"));
}

}  // namespace
}  // namespace pmukit::test
