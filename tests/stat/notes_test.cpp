// What a run says about the machine, without privilege.
#include <unistd.h>

#include "base/file.hpp"
#include "records.hpp"

namespace pmukit::test {
namespace {

class NotesWithoutPrivilege : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (trim(read_text_file("/proc/sys/kernel/perf_event_paranoid").value_or("")) != "2")
      GTEST_SKIP() << "it needs kernel.perf_event_paranoid to be 2";
  }

  /// The lines that start with "pmukit: ", from the command with `flags` after its name.
  static std::vector<std::string> notes(const std::string& flags) {
    const auto [name, rest] = cut(GetParam(), ' ');
    const std::string drop = geteuid() == 0 ? "setpriv --bounding-set -all " : "";
    const StatOutput output = run_stat("HOME=$PWD " + drop + "$PMUKIT " + std::string(name) + " " + flags +
                                       " " + std::string(rest));
    EXPECT_EQ(output.status, 0) << output.err;
    std::vector<std::string> found;
    for (const std::string_view line : lines(output.err)) {
      if (line.starts_with("pmukit: ")) found.emplace_back(line);
    }
    return found;
  }
};

TEST_P(NotesWithoutPrivilege, AreShortAndComeOnce) {
  const std::vector<std::string> said = notes("");
  EXPECT_THAT(said, testing::Contains("pmukit: kernel mode is left out; see `pmukit doctor`"));
  for (const std::string& line : said) {
    EXPECT_LE(line.size(), 100U) << line;
    EXPECT_EQ(std::ranges::count(said, line), 1) << line;
  }
}

TEST_P(NotesWithoutPrivilege, QuietLeavesThemOut) { EXPECT_THAT(notes("-q"), testing::IsEmpty()); }

INSTANTIATE_TEST_SUITE_P(Commands, NotesWithoutPrivilege,
                         testing::Values("stat -r 3 true", "record -g true", "compare -r 3 true true"),
                         [](const auto& each) { return std::string(cut(each.param, ' ').first); });

}  // namespace
}  // namespace pmukit::test
