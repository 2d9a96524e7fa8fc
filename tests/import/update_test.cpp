// `pmukit catalog update`, as a user runs it, with a home of its own.
#include <gmock/gmock.h>

#include "base/format.hpp"
#include "support/paths.hpp"
#include "support/process.hpp"
#include "support/scratch.hpp"

namespace pmukit::test {
namespace {

using testing::HasSubstr;

class Update : public testing::Test {
 protected:
  Update() {
    scratch.write("linux/Makefile", "VERSION = 99\nPATCHLEVEL = 1\nSUBLEVEL = 0\n");
    write_table("mapfile.csv",
                "GenuineIntel-99-1,v1,futurelake,core\nGenuineIntel-6-(1C|26),v1,bonnell,core\n");
    write_table("futurelake/a.json", R"([
      {"EventName": "NEW.GOOD", "EventCode": "0x12", "UMask": "0x34"},
      {"EventName": "NEW.LOADS", "EventCode": "0x20", "UMask": "0x1"},
      {"EventName": "NEW.STORES", "EventCode": "0x20", "UMask": "0x1"},
      {"EventName": "NEW.UNREADABLE", "EventCode": "0xzz"},
      {"EventName": "NEW.WIDER", "EventCode": "0x21", "UMask3": "0x1"}])");
    write_table("bonnell/a.json",
                R"([{"EventName": "PAGE_WALKS.WALKS", "EventCode": "0xc", "UMask": "0x3"}])");
  }

  void write_table(std::string_view name, std::string_view text) const {
    scratch.write(format("linux/tools/perf/pmu-events/arch/x86/{}", name), text);
  }
  [[nodiscard]] Outcome shell(std::string_view script) const {
    return run_shell(
        format("cd {0} && export XDG_DATA_HOME={0}/data XDG_CACHE_HOME={0}/cache no_proxy=127.0.0.1 && {1}",
               scratch.path(), script));
  }
  [[nodiscard]] Outcome download(std::string_view fault) const {
    return shell(format("python3 {} {} {} $PMUKIT catalog update", source_path("tests/import/mirror.py"),
                        scratch.path(), fault));
  }
  [[nodiscard]] bool is_updated() const {
    return shell("$PMUKIT catalog sources").out.find("99.1.0") != std::string::npos;
  }

  Scratch scratch;
};

TEST_F(Update, NewerTablesAreUsedByDefaultWithTheirFaultsRefused) {
  const Outcome updated = shell("tar -czf linux.tar.gz linux && $PMUKIT catalog update linux.tar.gz");
  ASSERT_EQ(updated.status, 0) << updated.err;
  EXPECT_THAT(updated.err, HasSubstr("refused NEW.LOADS, NEW.STORES"));
  EXPECT_THAT(shell("$PMUKIT encode --cpu GenuineIntel-99-1-0 NEW.GOOD").out, HasSubstr("0x3412"));
  for (const char* name : {"NEW.LOADS", "NEW.STORES", "NEW.UNREADABLE", "NEW.WIDER"})
    EXPECT_NE(shell(format("$PMUKIT encode --cpu futurelake {}", name)).status, 0) << name;

  // Corrections apply, and whatever the tree lacks is still there.
  EXPECT_THAT(shell("$PMUKIT encode --cpu bonnell PAGE_WALKS.WALKS").out, HasSubstr("0x4030c"));
  EXPECT_THAT(shell("$PMUKIT encode --cpu GenuineIntel-6-3C-3 L2_RQSTS.MISS").out, HasSubstr("0x3f24"));
  EXPECT_THAT(shell("$PMUKIT encode --cpu haswell hsw::L2_RQSTS:MISS:c=1").out, HasSubstr("0x1003f24"));
  EXPECT_THAT(shell("$PMUKIT encode --cpu knc DATA_READ_MISS").out, HasSubstr("0x3"));

  scratch.write("linux/Makefile", "VERSION = 98\nPATCHLEVEL = 1\nSUBLEVEL = 0\n");
  EXPECT_THAT(shell("$PMUKIT catalog update linux").err, HasSubstr("no newer"));
  write_table("futurelake/a.json", R"([{"EventName": "NEW.GO)");
  EXPECT_THAT(shell("$PMUKIT catalog update --force linux").err, HasSubstr("a.json:1"));
  EXPECT_NE(shell("$PMUKIT catalog update missing.tar").status, 0);
  EXPECT_TRUE(is_updated());

  EXPECT_EQ(shell("$PMUKIT catalog update --revert").status, 0);
  EXPECT_FALSE(is_updated());
}

TEST_F(Update, ADownloadMustMatchItsSignature) {
  for (const char* program : {"apt-get", "dpkg-deb", "gpg", "python3"}) {
    if (!has_program(program)) GTEST_SKIP() << "there is no " << program;
  }
  for (const auto& [fault, words] : {std::pair("key", "signed list"), {"package", "Can't download"}}) {
    const Outcome refused = download(fault);
    EXPECT_NE(refused.status, 0) << fault;
    EXPECT_THAT(refused.err, HasSubstr(words));
    EXPECT_FALSE(is_updated()) << fault;
  }
  const Outcome taken = download("none");
  EXPECT_EQ(taken.status, 0) << taken.err;
  EXPECT_TRUE(is_updated());
}

}  // namespace
}  // namespace pmukit::test
