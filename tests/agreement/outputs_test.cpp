// Every command treats the files that it writes, and the text that others choose, in the same way.
#include <gmock/gmock.h>

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "support/probe.hpp"
#include "support/process.hpp"
#include "support/scratch.hpp"

namespace pmukit::test {
namespace {

using testing::HasSubstr;

/// A folder of finished work.
class Outputs : public testing::Test {
 protected:
  void SetUp() override {
    PMUKIT_NEEDS(counting);
    folder.write("r.txt", "results\n");
    folder.write("m.toml", "[metric.x]\nformula = 'page-faults'\n");
    folder.write("t.toml", "[event.haswell]\nA = 'event=1'\n");
    const Outcome made = shell(
        "cp /bin/true program && pmukit catalog import t.toml -o t.catalog && "
        "pmukit record -e page-faults true && pmukit record -e page-faults true");
    ASSERT_EQ(made.status, 0) << made.err;
  }

  [[nodiscard]] Outcome shell(const std::string& script) const {
    return run_shell(format("cd '{}'; PATH=${{PMUKIT%/*}}:$PATH; {}", folder.path(), script));
  }

  /// Returns what it said.
  std::string expect_failure_and_no_change(const std::string& command) const {
    const std::string listing = "find . -type f -exec md5sum {} + | sort";
    const std::string before = shell(listing).out;
    const Outcome outcome = shell("pmukit " + command);
    EXPECT_NE(outcome.status, 0) << command;
    EXPECT_EQ(shell(listing).out, before) << command << '\n' << outcome.err;
    return outcome.err;
  }

  Scratch folder;
};

TEST_F(Outputs, ACommandThatFailsChangesNoFile) {
  for (const char* command : {
           "record -e page-faults ./typo",
           "record -e page-fualts true",
           "stat -e page-fualts -o r.txt true",
           "stat -e page-fualts -o new.txt true",
           "stat -e page-faults -o r.txt ./typo",
           "stat -e page-faults -o r.txt -I 10 ./typo",
           "stat -e page-faults -o new.txt --append ./typo",
           "report -i absent -o r.txt",
           "report -e absent -o r.txt",
           "catalog import r.txt -o t.catalog",
           "scan software/config=2..2/ --draft new.toml -- ./typo",
           "snapshot .",
       }) {
    expect_failure_and_no_change(command);
  }
}

TEST_F(Outputs, NoCommandReplacesAnotherKindOfWork) {
  const std::pair<const char*, const char*> writers[] = {
      {"stat -e page-faults -o {} touch ran", "perf.data t.catalog m.toml program"},
      {"stat -e page-faults --append -o {} touch ran", "perf.data t.catalog m.toml program"},
      {"record -e page-faults -o {} touch ran", "t.catalog m.toml program"},
      {"report -o {}", "perf.data perf.data.old t.catalog m.toml program"},
      {"catalog import t.toml -o {}", "perf.data r.txt m.toml t.toml program"},
      {"scan software/config=2..2/ --draft {} -- touch ran", "perf.data r.txt t.catalog m.toml program"},
      {"stat -e page-faults -o {0} cat {0}", "r.txt"},
      {"stat -e page-faults -o {0} cat <{0}", "r.txt"},
  };
  for (const auto& [command, files] : writers) {
    for (const std::string_view file : split(files, ' ')) {
      EXPECT_THAT(expect_failure_and_no_change(pmukit::format(fmt::runtime(command), file)),
                  HasSubstr("which the output would overwrite"));
    }
  }
}

TEST_F(Outputs, NoFormatLetsANameDriveTheTerminal) {
  const std::string name = R"($'a\302\233\342\200\256\377\033b')";
  ASSERT_EQ(shell(format("cp program {0} && pmukit record -e page-faults -c 1 ./{0}", name)).status, 0);
  std::vector<std::string> commands;
  for (const char* layout : {"table", "csv", "json", "folded", "html"})
    commands.push_back(format("report --sort comm,dso --format {}", layout));
  for (const char* layout : {"--format table", "--format csv", "--format json", "-x,", "-j"})
    commands.push_back(format(R"(stat {0} -e "faults/name='"{1}"'/" ./{1})", layout, name));
  for (const std::string& command : commands) {
    Outcome outcome = shell(format("pmukit {} 2>&1", command));
    EXPECT_EQ(outcome.status, 0) << command << '\n' << outcome.out;
    std::ranges::replace(outcome.out, '\t', ' ');  // The page separates its own fields so.
    for (const std::string_view line : lines(outcome.out))
      EXPECT_TRUE(utf8::is_printable(line)) << command << '\n' << utf8::printable(line);
  }
}

}  // namespace
}  // namespace pmukit::test
