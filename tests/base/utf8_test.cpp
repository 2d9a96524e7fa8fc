#include "base/utf8.hpp"

#include <gtest/gtest.h>
#include <iconv.h>

#include <array>
#include <random>

#include "base/suggest.hpp"
#include "base/user_file.hpp"

namespace pmukit {
namespace {

/// The C library's verdict.
bool converts(std::string text) {
  iconv_t converter = iconv_open("UTF-32LE", "UTF-8");
  std::array<char, 256> wide{};
  char* in = text.data();
  char* out = wide.data();
  std::size_t left = text.size();
  std::size_t room = wide.size();
  iconv(converter, &in, &left, &out, &room);
  iconv_close(converter);
  return left == 0;
}

TEST(Utf8, EscapesWhatDrivesATerminal) {
  EXPECT_EQ(utf8::printable("a\x1b[2J\n\x7f"), R"(a\x1b[2J\x0a\x7f)");
  EXPECT_EQ(utf8::printable("\xc2\x9b|\xe2\x80\xae|\xe2\x81\xa6|\xe2\x80\xa8"),
            R"(\u009b|\u202e|\u2066|\u2028)");
  EXPECT_EQ(utf8::printable("\x9b|\xc0\x9b|\xed\xa0\x80|\xe6\x97"), R"(\x9b|\xc0\x9b|\xed\xa0\x80|\xe6\x97)");
  EXPECT_EQ(utf8::printable("µs 日本 🔥 עברית"), "µs 日本 🔥 עברית");
}

TEST(Utf8, RepairsExactlyWhatTheCLibraryRejects) {
  constexpr std::string_view kEdges = "a\x7f\x80\x8f\x90\x9f\xa0\xbf\xc1\xc2\xdf\xe0\xed\xef\xf0\xf4\xf5\xff";
  std::mt19937 random(1);
  for (int trial = 0; trial < 20'000; ++trial) {
    std::string text(1 + random() % 5, ' ');
    for (char& c : text) c = kEdges[random() % kEdges.size()];
    ASSERT_EQ(utf8::repaired(text) == text, converts(text)) << utf8::printable(text);
    ASSERT_TRUE(converts(utf8::repaired(text)) && converts(utf8::printable(text)));
    ASSERT_TRUE(utf8::is_printable(utf8::printable(text)));
  }
}

TEST(Utf8, EncodesEachLength) {
  EXPECT_EQ(utf8::encoded(U'a') + utf8::encoded(U'é') + utf8::encoded(U'日') + utf8::encoded(U'🔥'), "aé日🔥");
}

TEST(Utf8, MeasuresColumns) {
  EXPECT_EQ(utf8::display_width("µs"), 2U);
  EXPECT_EQ(utf8::display_width("日本"), 4U);
  EXPECT_EQ(utf8::display_width("e\u0301"), 1U);
}

TEST(UserFiles, HaveLfLineEnds) { EXPECT_EQ(with_lf_line_ends("a\rb\r\nc\n\r\rd\r"), "a\nb\nc\n\n\nd\n"); }

TEST(Suggestions, AreNeverEmptyOrTheSameText) {
  Suggester suggester("x");
  suggester.consider("");
  suggester.consider("x");
  EXPECT_EQ(suggester.remedy("see the list"), "see the list");
}

}  // namespace
}  // namespace pmukit
