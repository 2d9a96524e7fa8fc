// `pmukit catalog`, and the script that fetches Linux's tables, as users run them.
#include <gmock/gmock.h>

#include "base/file.hpp"
#include "base/format.hpp"
#include "support/paths.hpp"
#include "support/process.hpp"
#include "support/result.hpp"
#include "support/scratch.hpp"

namespace pmukit {
namespace {

using test::run_pmukit;
using testing::HasSubstr;

constexpr std::string_view kOwnCpu = R"(
[cpu.rocket]
arch = "x86"
ids = "AcmeCores-1-2"
pmus = ["rocket_core"]

[pmu.rocket_core]
name = "cpu"
kind = "core"
format = { event = "config:0-11", lane = "config1:4-7" }

[event.rocket.BURN]
terms = "event=0xabc,lane=3"
)";

TEST(CatalogCommand, ANewCpuWorksWithNoRebuild) {
  const test::Scratch scratch;
  const std::string output = scratch.path("my.catalog");
  ASSERT_EQ(run_pmukit({"catalog", "import", scratch.write("my.toml", kOwnCpu), "-o", output}).status, 0);
  EXPECT_THAT(
      run_pmukit({"encode", "--catalog", output, "--cpu", "AcmeCores-1-2", "--format", "json", "burn"}).out,
      HasSubstr(R"("config":"0xabc","config1":"0x30")"));
}

TEST(CatalogCommand, ALoneTableGetsItsNameAndAssumedFields) {
  const test::Scratch scratch;
  const std::string table =
      scratch.write("t.json", R"([{"EventName": "A", "EventCode": "0x24", "UMask": "0x3f"},
    {"EventName": "WIDE", "EventCode": "0x24", "CounterMask": "256"}])");
  const std::string output = scratch.path("t.catalog");
  const test::Outcome imported = run_pmukit({"catalog", "import", table, "--as-cpu", "chip", "-o", output});
  EXPECT_THAT(imported.err, HasSubstr("chip is a new CPU"));
  EXPECT_THAT(imported.err, HasSubstr("t.json:2: WIDE can't be encoded: cmask=0x100 doesn't fit"));
  EXPECT_THAT(run_pmukit({"encode", "--catalog", output, "--cpu", "chip", "A"}).out, HasSubstr("0x3f24"));
}

TEST(CatalogCommand, AFailedImportLeavesTheOldOutputWhole) {
  const test::Scratch scratch;
  const std::string good = scratch.write("good.toml", kOwnCpu);
  const std::string output = scratch.path("my.catalog");
  ASSERT_EQ(run_pmukit({"catalog", "import", good, "-o", output}).status, 0);
  const std::string before = test::must(read_text_file(output));
  const test::Outcome failed =
      run_pmukit({"catalog", "import", good, scratch.write("bad.json", "[\n{"), "-o", output});
  EXPECT_EQ(failed.status, 2);
  EXPECT_THAT(failed.err, HasSubstr("bad.json:2:"));
  EXPECT_EQ(test::must(read_text_file(output)), before);

  EXPECT_EQ(run_pmukit({"catalog", "import", good, "-o", good}).status, 2);
  EXPECT_EQ(test::must(read_text_file(good)), kOwnCpu);
  EXPECT_THAT(run_pmukit({"catalog", "import", good, "--as-cpu", "other", "-o", output}).err,
              HasSubstr("drop --as-cpu"));
}

TEST(CatalogCommand, SourcesHaveVersionsAndLicences) {
  EXPECT_THAT(run_pmukit({"catalog", "sources", "--format", "csv"}).out,
              testing::ContainsRegex("\nlinux,[0-9a-z.]+,GPL-2.0"));
}

TEST(FetchTables, TakesATarballOrAUrlAndSaysWhatToDoWithoutApt) {
  const test::Scratch scratch;
  scratch.write("linux-7.0/Makefile", "VERSION = 7\n");
  scratch.write("linux-7.0/kernel/fork.c", "");
  scratch.write("linux-7.0/tools/perf/pmu-events/arch/x86/mapfile.csv", "");
  const auto run = [&](std::string_view script) {
    return test::run_shell(format("cd '{}' && export XDG_CACHE_HOME=$PWD/cache fetch='{}' && {}",
                                  scratch.path(), test::source_path("cmake/fetch-pmu-events"), script));
  };
  ASSERT_EQ(run("tar -czf linux.tgz linux-7.0").status, 0);
  for (const std::string_view source : {"linux.tgz", "file://$PWD/linux.tgz"}) {
    EXPECT_EQ(run(format("cd \"$(\"$fetch\" \"{}\")\" && find . -type f | LC_ALL=C sort", source)).out,
              "./Makefile\n./arch/x86/mapfile.csv\n");
  }
  EXPECT_THAT(run("\"$fetch\" linux-7.0/Makefile").err, HasSubstr("is no tarball"));
  const test::Outcome without_apt = run("PATH=/nowhere \"$fetch\"");
  EXPECT_EQ(without_apt.status, 1);
  EXPECT_THAT(without_apt.err, testing::AllOf(HasSubstr("no apt"), HasSubstr("-DPMUKIT_PMU_EVENTS=")));
}

}  // namespace
}  // namespace pmukit
