#include "base/output_file.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <barrier>
#include <thread>

#include "base/format.hpp"
#include "support/result.hpp"
#include "support/scratch.hpp"

namespace pmukit {
namespace {

using test::must;
using test::refusal;
using Names = std::vector<std::string>;

class Output : public testing::Test {
 protected:
  Result<OutputFile> claim(std::string_view name, OutputOptions options = {}) const {
    return OutputFile::claim(folder.path(name), std::move(options));
  }
  void record(std::string_view bytes) const {
    must(must(claim("perf.data", {.kind = OutputKind::recording})).commit(bytes));
  }
  [[nodiscard]] std::string text(std::string_view name) const {
    return must(read_text_file(folder.path(name)));
  }
  [[nodiscard]] struct stat status(std::string_view name) const {
    struct stat found {};
    EXPECT_EQ(lstat(folder.path(name).c_str(), &found), 0) << name;
    return found;
  }
  [[nodiscard]] Names names() const { return must(list_folder(folder.path())); }

  test::Scratch folder;
};

TEST_F(Output, ChangesNothingUntilItIsCommitted) {
  folder.write("old", "before");
  folder.write("perf.data", "PERFILE2 second");
  folder.write("perf.data.old", "PERFILE2 first");
  for (const OutputMode mode : {OutputMode::whole, OutputMode::streamed, OutputMode::append}) {
    for (const char* name : {"old", "new"})
      must(write_all(must(claim(name, {.mode = mode})).fd(), "x", name));
  }
  must(write_all(must(claim("perf.data", {.kind = OutputKind::recording})).fd(), "x", ""));
  EXPECT_EQ(names(), (Names{"old", "perf.data", "perf.data.old"}));
  EXPECT_EQ(text("old") + text("perf.data") + text("perf.data.old"), "beforePERFILE2 secondPERFILE2 first");
}

TEST_F(Output, WritesGoOnToTheFileAfterTheCommit) {
  for (const OutputMode mode : {OutputMode::whole, OutputMode::streamed, OutputMode::append}) {
    folder.write("out", "a longer old text ");
    const ino_t followed = status("out").st_ino;
    OutputFile output = must(claim("out", {.mode = mode}));
    const int fd = output.fd();
    must(output.commit("one"));
    must(write_all(fd, " two", "out"));
    EXPECT_EQ(text("out"), mode == OutputMode::append ? "a longer old text one two" : "one two");
    EXPECT_EQ(status("out").st_ino == followed, mode != OutputMode::whole);
    EXPECT_EQ(names(), Names{"out"});
  }
}

TEST_F(Output, CopiesALargeDraftWhole) {
  std::string bytes;
  for (int i = 0; i < 50'000; ++i) append(bytes, "{}\n", i);
  for (const OutputMode mode : {OutputMode::whole, OutputMode::streamed}) {
    must(must(claim("out", {.mode = mode})).commit(bytes));
    EXPECT_TRUE(text("out") == bytes);
  }
}

TEST_F(Output, KeepsThePreviousRecordingAndIsPrivate) {
  for (const char* bytes : {"PERFILE2 a", "PERFILE2 b", "PERFILE2 c"}) record(bytes);
  EXPECT_EQ(text("perf.data") + text("perf.data.old"), "PERFILE2 cPERFILE2 b");
  EXPECT_EQ(status("perf.data").st_mode & ACCESSPERMS, 0600U);

  folder.write("perf.data.old", "my notes");
  EXPECT_EQ(refusal(claim("perf.data", {.kind = OutputKind::recording})).cause,
            "perf.data.old, where this would be kept, is a text file, which the output would overwrite");
}

TEST_F(Output, RefusesOtherKindsOfWork) {
  const std::array<std::array<std::string, 3>, 8> works = {{
      {"a", "PERFILE2", "a recording"},
      {"b", "PMUKITC\n", "a catalog"},
      {"c", "\177ELF", "a program"},
      {"d", "#!/bin/sh\n", "a program"},
      {"e.TOML", "x = 1\n", "a table"},
      {"f", "# Mine\r\n[[metric]]\r\n", "a table"},
      {"g.c", "int x;\n", "source code"},
      {"h", std::string("SQLite\0", 7), "a binary file"},
  }};
  for (const auto& [name, bytes, what] : works) {
    folder.write(name, bytes);
    for (const OutputMode mode : {OutputMode::whole, OutputMode::append}) {
      EXPECT_EQ(refusal(claim(name, {.mode = mode})).cause,
                "this is " + what + ", which the output would overwrite");
    }
  }
  folder.write("notes", "text");
  EXPECT_FALSE(claim("notes", {.kind = OutputKind::catalog}));
  EXPECT_FALSE(claim("c", {.kind = OutputKind::recording}));
  EXPECT_FALSE(claim("e.TOML", {.kind = OutputKind::table}));
  EXPECT_TRUE(claim("b", {.kind = OutputKind::catalog}));
}

TEST_F(Output, RefusesAnInputUnderAnyName) {
  const std::string input = folder.write("input", "text");
  ASSERT_EQ(link(input.c_str(), folder.path("hard").c_str()), 0);
  ASSERT_EQ(symlink("input", folder.path("soft").c_str()), 0);
  for (const char* name : {"input", "hard", "soft", "./input"}) {
    EXPECT_FALSE(claim(name, {.inputs = {"ipc", input}})) << name;
    EXPECT_FALSE(claim(name, {.command = {"gzip", "-k", input}})) << name;
    EXPECT_FALSE(claim(name, {.command = {input}})) << name;
    EXPECT_TRUE(claim(name, {.inputs = {"ipc"}, .command = {"true"}})) << name;
  }
}

TEST_F(Output, KeepsLinksModesAndOwners) {
  const std::string real = folder.write("real", "old");
  const uid_t owner = geteuid() == 0 ? 12345 : geteuid();
  ASSERT_EQ(chown(real.c_str(), owner, getegid()), 0);
  ASSERT_EQ(chmod(real.c_str(), 0640), 0);
  ASSERT_EQ(symlink("real", folder.path("soft").c_str()), 0);
  ASSERT_EQ(symlink("absent", folder.path("dangling").c_str()), 0);
  must(must(claim("soft")).commit("new"));
  must(must(claim("dangling")).commit("made"));
  EXPECT_EQ(text("real") + text("absent"), "newmade");
  EXPECT_TRUE(S_ISLNK(status("soft").st_mode));
  EXPECT_EQ(status("real").st_mode & ACCESSPERMS, 0640U);
  EXPECT_EQ(status("real").st_uid, owner);

  ASSERT_EQ(link(real.c_str(), folder.path("hard").c_str()), 0);
  must(must(claim("hard")).commit("x"));
  EXPECT_EQ(text("real"), "x");
}

TEST_F(Output, OfWritersAtOnceOnlyOneGetsTheName) {
  constexpr int kWriters = 4;
  std::atomic<int> successes = 0;
  std::barrier all_have_tried(kWriters);
  std::vector<std::jthread> writers(kWriters);
  for (std::jthread& writer : writers) {
    writer = std::jthread([&] {
      const Result<OutputFile> output = claim("out");
      if (output) ++successes;
      all_have_tried.arrive_and_wait();
    });
  }
  writers.clear();
  EXPECT_EQ(successes, 1);
}

TEST_F(Output, AppendersShareANameButExcludeAReplacer) {
  OutputFile first = must(claim("log", {.mode = OutputMode::append}));
  OutputFile second = must(claim("log", {.mode = OutputMode::append}));
  EXPECT_EQ(refusal(claim("log")).cause, "another pmukit is writing this file");
  must(second.commit("2"));
  must(first.commit("1"));
  EXPECT_EQ(text("log"), "21");
}

TEST_F(Output, LosesNeitherSideWhenAnotherProgramWritesMeanwhile) {
  OutputFile output = must(claim("out"));
  folder.write("out", "theirs");
  const std::string aside = format("out.{}", getpid());
  EXPECT_EQ(refusal(output.commit("ours")).remedy, "pmukit's output is beside it, in " + aside);
  EXPECT_EQ(text("out") + text(aside), "theirsours");
}

TEST_F(Output, ADescriptorIsWrittenWhereItStands) {
  const Fd log(open(folder.write("log", "kept ").c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  OutputFile output = must(OutputFile::claim(format("/dev/fd/{}", log.get())));
  EXPECT_TRUE(output.is_stream());
  EXPECT_TRUE(output.shares(log.get()));
  EXPECT_FALSE(output.shares(STDOUT_FILENO));
  must(output.commit("added"));
  EXPECT_EQ(text("log"), "kept added");

  const Fd nothing(open("/dev/null", O_WRONLY | O_CLOEXEC));
  EXPECT_FALSE(must(OutputFile::claim("/dev/null")).shares(nothing.get()));
}

TEST_F(Output, NamesWhatCannotBeWritten) {
  EXPECT_EQ(refusal(claim("no/out")).cause, "can't write: No such file or directory");
  EXPECT_EQ(refusal(claim(".")).cause, "can't write: Is a directory");
  EXPECT_EQ(refusal(claim(std::string(300, 'x'))).cause, "can't write: File name too long");
  EXPECT_EQ(refusal(OutputFile::claim("")).cause, "the output's name is empty");
}

}  // namespace
}  // namespace pmukit
