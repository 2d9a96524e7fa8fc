// Names from real binaries and JIT files, for made-up samples at addresses that `nm` gives.
#include <elf.h>
#include <unistd.h>

#include "base/file.hpp"
#include "base/text.hpp"
#include "profile/annotate/disassembly.hpp"
#include "profile/symbols/elf_file.hpp"
#include "report_fixture.hpp"

namespace pmukit::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kInlinedSource = R"(volatile long counters[64];
static inline __attribute__((always_inline)) void inner(void) {
  __asm__ volatile(".globl marker; .hidden marker; marker: nop"); /* the sampled line */
}
static inline __attribute__((always_inline)) void middle(void) { counters[0]++; inner(); }
__attribute__((noinline)) void outer(void) {
  middle();
}
int main(void) { outer(); }
)";

class InlinedProgram : public testing::Test {
 protected:
  static constexpr std::uint64_t kBase = 0x400000;

  void SetUp() override {
    made.root.write("p.c", kInlinedSource);
    shell(format("cc -O2 -g -no-pie -Wl,-Ttext-segment={:#x} -Wl,--build-id=0xabcd{} -o p p.c", kBase,
                 std::string(36, '1')));
    marker = address_of("marker");
    counters = address_of("counters");
  }

  std::string shell(const std::string& script) const {
    const Outcome outcome =
        run_shell(format("cd {0} && export HOME={0} XDG_CACHE_HOME={0} && {1}", made.root.path(), script));
    EXPECT_EQ(outcome.status, 0) << script << outcome.err;
    return outcome.out;
  }
  std::uint64_t address_of(const std::string& symbol) const {
    return std::stoull(shell("nm p | grep -w " + symbol), nullptr, 16);
  }

  /// Two samples at the marker, in a mapping that has the program's build id or else its inode.
  void record(bool with_id = true) {
    const std::string id = "\xab\xcd" + std::string(18, '\x11');
    const std::string path = made.root.path("p");
    made.add([&](perfdata::Encoder& encoder) {
      encoder.map({.pid = 7,
                   .tid = 7,
                   .start = kBase,
                   .size = 0x2000,
                   .inode = std::stoull(shell("stat -c %i p")),
                   .build_id = with_id ? id : std::string_view(),
                   .protection = PROT_EXEC,
                   .path = path});
    });
    for (int i = 0; i < 2; ++i)
      made.sample_at(PERF_RECORD_MISC_USER, marker, {}, {.address = counters + 500});
    made.write();
  }
  std::string folded(const std::string& flags = {}) const {
    return shell("$PMUKIT report --format folded " + flags);
  }

  MadeUp made{PERF_SAMPLE_ADDR};
  std::uint64_t marker = 0;
  std::uint64_t counters = 0;
};

TEST_F(InlinedProgram, HasItsInlinedFunctionsAsFramesInEveryView) {
  record();
  EXPECT_EQ(folded(), "demo;outer;middle;inner 2\n");
  EXPECT_EQ(folded("--no-inline"), "demo;outer 2\n");
  EXPECT_THAT(shell("$PMUKIT report -g"),
              testing::ContainsRegex("inner .inlined.\n +100.00% <- middle .inlined.\n +<- outer\n"));
  EXPECT_THAT(shell("$PMUKIT report --format json"),
              testing::MatchesRegex(R"(."symbol":"inner",.*"self":100,.*"inlined":true.\s)"));
  EXPECT_THAT(shell("$PMUKIT report --children -s symbol,srcline --format csv"),
              testing::ContainsRegex("inner,[^,]*p.c:3,.*middle,[^,]*p.c:5,.*outer,[^,]*p.c:7,"));
  EXPECT_THAT(shell("$PMUKIT script -F ip,sym"),
              testing::ContainsRegex(" inner .inlined.\n.* middle .inlined.\n.* outer\n"));
}

TEST_F(InlinedProgram, ReadsDebugSectionsHoweverTheyAreKept) {
  record();
  shell("cp p whole");
  for (const char* method : {"zlib", "zlib-gnu", "zstd"}) {
    const std::string split = format(
        "objcopy --only-keep-debug --compress-debug-sections={} whole p.debug && objcopy "
        "--add-gnu-debuglink=p.debug",
        method);
    for (const std::string& script : {format("objcopy --compress-debug-sections={} whole p", method),
                                      split + " -S whole p", split + " -g whole p"}) {
      shell(script);
      EXPECT_THAT(shell("$PMUKIT report -s symbol,srcline --format csv"),
                  testing::ContainsRegex("inner,[^,]*p.c:3,"))
          << script;
    }
  }
}

TEST_F(InlinedProgram, WithoutABuildIdTakesOnlyTheDebugFileOfItsChecksum) {
  shell(
      "objcopy -R .note.gnu.build-id p && objcopy --only-keep-debug p p.debug && objcopy -S "
      "--add-gnu-debuglink=p.debug p");
  record(false);
  EXPECT_EQ(folded(), "demo;outer;middle;inner 2\n");
  shell("echo changed >>p.debug");
  EXPECT_EQ(folded(), "demo;[p] 2\n");
}

TEST_F(InlinedProgram, IsFoundInTheCacheOnceItIsRebuilt) {
  record();
  const std::string kept = "pmukit/buildid/abcd" + std::string(36, '1');
  shell("mv p old && cc -o p p.c");
  EXPECT_EQ(folded(), "demo;p [changed since recording] 2\n");
  shell(format("mkdir -p {0} && objcopy -S old {0}/elf && objcopy --only-keep-debug old {0}/debug", kept));
  EXPECT_EQ(folded(), "demo;outer;middle;inner 2\n");
}

TEST_F(InlinedProgram, WithoutABuildIdIsNotTakenForTheFileThatReplacedIt) {
  record(false);
  EXPECT_EQ(folded("--no-inline"), "demo;outer 2\n");
  shell("cp -p p other && mv p old && mv other p");
  EXPECT_EQ(folded(), "demo;p [changed since recording] 2\n");
  // The same file, written again after it was mapped and before the recording ended.
  made.samples(1, {"later"}, {.time = 100'000'000'000});
  made.write();
  shell("mv old p && touch -d '50 seconds ago' p");
  EXPECT_THAT(folded(), HasSubstr("demo;p [changed since recording] 2\n"));
}

TEST_F(InlinedProgram, NamesTheVariableThatWasAccessed) {
  record();
  EXPECT_THAT(shell("$PMUKIT report -s symbol_daddr,dso_daddr --format csv"),
              HasSubstr("\ncounters,p,100,2,"));
}

TEST_F(InlinedProgram, IsAnnotatedWithItsSourceAndInstructions) {
  record();
  EXPECT_THAT(shell("$PMUKIT annotate"),
              testing::ContainsRegex(
                  format("100.00% +p.c:3 .inner. .*the sampled line ..\n +100.00% +2 +{:x} +nop\n", marker)));
  const std::string rows = shell("$PMUKIT annotate outer --format json");
  EXPECT_THAT(
      rows,
      testing::ContainsRegex(format(
          R"("symbol":"outer","address":"{:#x}","instruction":"nop","srcline":"[^"]*p.c:3","self":100,"samples":2)",
          marker)));
  EXPECT_EQ(split(rows, '\n').size(),
            std::stoull(shell("objdump --disassemble=outer --no-show-raw-insn p | grep -c '^ *4.*:'")));
  EXPECT_EQ(split(shell("$PMUKIT annotate inner --format json"), '\n').size(), 1U);
  EXPECT_THAT(shell("! $PMUKIT annotate outr 2>&1"), HasSubstr("did you mean 'outer'"));
  EXPECT_THAT(shell("touch -d tomorrow p.c && $PMUKIT annotate"), Not(HasSubstr("the sampled line")));
}

TEST(Names, DisassemblesArmAndPowerAndFindsItsWayAfterUnknownBytes) {
  const auto listing = [](unsigned machine, const std::string& code, std::vector<std::uint64_t> starts = {}) {
    std::string text;
    for (const profile::Instruction& instruction :
         must(profile::disassemble(machine, false, code, 0x1000, starts))) {
      append(text, "{} {:x};", instruction.text, instruction.target);
    }
    return text;
  };
  // The encodings are those of the architectures' manuals.
  EXPECT_EQ(listing(EM_AARCH64, bytes_of(0x94000004U, 0xd65f03c0U)), "bl #0x1010 1010;ret 0;");
  EXPECT_EQ(listing(EM_PPC64, bytes_of(0x48000011U, 0x4e800020U)), "bl 0x1010 1010;blr 0;");
  EXPECT_EQ(listing(EM_X86_64, "\xe8\x90\xc3\x90\x90", {0x1001}), ".byte 0xe8 0;nop 0;retq 0;nop 0;nop 0;");
}

TEST(Names, PrefersTheNameThatProgramsUseNow) {
  const Scratch folder;
  folder.write("l.c",
               "void release(void) {}\nvoid __lib_release(void) __attribute__((alias(\"release\")));\n"
               "void old(void) __attribute__((alias(\"release\")));\n__asm__(\".symver old, old_release@V1, "
               "remove\");\n");
  folder.write("l.map", "V1 { global: *release; local: *; };");
  ASSERT_EQ(
      run_shell(format("cd {} && cc -shared -fPIC -Wl,--version-script=l.map -o l l.c && strip -o bare l",
                       folder.path()))
          .status,
      0);
  for (const char* file : {"l", "bare"}) {
    const auto elf = profile::ElfFile::open(folder.path(file), {});
    std::vector<std::string_view> names;
    for (const profile::Symbol& symbol : elf->read_symbols()) {
      if (symbol.name.find("release") != std::string_view::npos) names.push_back(symbol.name);
    }
    EXPECT_THAT(names, testing::ElementsAre("release")) << file;
  }
}

TEST(Names, ReadsGosTableOfFunctions) {
  using namespace std::string_literals;
  // As runtime.pcHeader has it: the names are at 72, and the functions at 96.
  const std::string table = bytes_of(0xfffffff1U, 0x08010000U) + words_of({2, 0, 0, 72, 0, 0, 0, 96}) +
                            "main.main\0runtime.gc\0\0\0\0"s + bytes_of(0, 20, 0x40, 28, 0x90) +
                            bytes_of(0, 0, 0x40, 10);
  const profile::Symbols functions = profile::parse_go_functions(table, 0x1000);
  ASSERT_EQ(functions.size(), 2U);
  EXPECT_EQ(std::tuple(functions[0].start, functions[0].end, functions[0].name),
            std::tuple(0x1000U, 0x1040U, "main.main"));
  EXPECT_EQ(std::tuple(functions[1].start, functions[1].end, functions[1].name),
            std::tuple(0x1040U, 0x1090U, "runtime.gc"));
}

TEST(Names, FollowsAJitdumpThroughTime) {
  MadeUp made;
  const auto load = [](std::uint64_t time, std::uint64_t index, const std::string& name) {
    return bytes_of(0, static_cast<int>(57 + name.size()), time) +
           words_of({0, 0, MadeUp::kCode, 16, index}) + name + '\0';
  };
  // Its clock is 4000 ahead of the recording's. The first code moves, and other code takes its place.
  made.root.write("jit-7.dump", bytes_of(0x4a695444, 1, 40, 0, 0, 7) + words_of({5000, 0}) +
                                    load(5100, 1, "first") + bytes_of(1, 64) +
                                    words_of({5900, 0, 0, MadeUp::kCode, MadeUp::kCode + 64, 16, 1}) +
                                    load(6000, 2, "second") + "cut");
  made.map(7, "/jit-7.dump", 0x9000, 0x1000, 1000);
  made.sample_at(PERF_RECORD_MISC_USER, MadeUp::kCode, {}, {.time = 1500});
  made.sample_at(PERF_RECORD_MISC_USER, MadeUp::kCode, {}, {.time = 2500});
  made.sample_at(PERF_RECORD_MISC_USER, MadeUp::kCode + 64, {}, {.time = 2600});
  EXPECT_EQ(run_on(made, "report", {"--format", "folded"}).out, "demo;first 2\ndemo;second 1\n");
}

TEST(Names, GivesTheRuntimesRemedyForUnnamedJitCode) {
  MadeUp made;
  made.map(7, "/usr/lib/jvm/libjvm.so", 0x9000, 0x1000, 0);
  made.sample_at(PERF_RECORD_MISC_USER, MadeUp::kCode, {}, {});
  EXPECT_THAT(run_on(made, "report").err, HasSubstr("jcmd 7 Compiler.perfmap"));
}

TEST(Names, DistrustsAJitMapOfAnotherUserOrOfAnEarlierProcess) {
  // No process has a pid this large, and no other test has this one.
  const auto pid = static_cast<std::uint32_t>(getpid() + (1 << 23));
  const std::string map = format("/tmp/perf-{}.map", pid);
  MadeUp made;
  made.add([&](perfdata::Encoder& encoder) { encoder.comm({pid, pid, "jit"}, 10, true); });
  made.map(pid, "//anon", 0x5000, 0x1000, 20);
  made.sample_at(PERF_RECORD_MISC_USER, 0x5000, {}, {.pid = pid});
  const auto is_named = [&](const std::string& change, const std::string& flag) {
    return run_shell(format("echo '5000 10 compiled' >{0} && {1} {0} && $PMUKIT report -i {2} {3}; rm {0}",
                            map, change, made.write(), flag))
               .out.find("compiled") != std::string::npos;
  };
  EXPECT_TRUE(is_named("touch", ""));
  EXPECT_FALSE(is_named("touch -d 2001-01-01", ""));
  EXPECT_TRUE(is_named("touch -d 2001-01-01", "--force"));
  if (geteuid() == 0) {
    EXPECT_FALSE(is_named("chown 65534", ""));
  }
}

}  // namespace
}  // namespace pmukit::test
