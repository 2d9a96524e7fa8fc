// `pmukit top` by function, process and cgroup. It is only ever pointed at the test's own processes.
#include "../sample/fixture.hpp"
#include "on_terminal.hpp"
#include "support/cgroups.hpp"

namespace pmukit::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class TopViews : public Sampling {
 protected:
  /// Has `sampled` do its steps once `top` has printed a frame, and gives all the frames.
  std::string watch(const std::string& steps, const std::string& flags, const std::string& user = "") const {
    return must_run(format("mkfifo go ready frames; {0}./sampled say wait {1} <go >ready & pid=$!; exec 4>go "
                           "5<ready; read _ <&5; "
                           "{0}{3} top -I 20 -p $pid {2} >frames & top=$!; "
                           "{{ read _; echo >&4; cat; }} <frames; wait $top",
                           user, steps, flags, user.empty() ? "$PMUKIT" : "bin/pmukit"))
        .out;
  }

  /// Each function's samples in all frames. Its name is the last word of its lines.
  static Counts samples_in(const std::string& frames) {
    Counts counts;
    for (const std::string_view line : lines(frames)) {
      const std::vector<std::string_view> words = split(line, ' ');
      if (words.size() >= 4) counts[std::string(words.back())] += parse_unsigned(words[1]).value_or(0);
    }
    return counts;
  }

  /// A shell that starts `sampled` again and again for as long as `top` runs, as $pid.
  std::string beside_a_loop(const std::string& flags) const {
    return format(
        "cd {0}; export HOME={0} NO_COLOR=1; top=$$; while kill -0 $top; do ./sampled faults; sleep 0.02; "
        "done 2>&- & "
        "pid=$!; exec '{1}' top {2}",
        folder.path(), build_path("bin/pmukit"), flags);
  }
};

TEST_F(TopViews, GiveEachSampleToItsFunctionOnceAndEndWithTheProcess) {
  // The libraries come after the start, one after the other at one address.
  const Counts counts = samples_in(
      watch("faults threads fork load ./libplugin_one.so load ./libplugin_two.so exec ./sampled faults",
            "-e page-faults:u -c 1"));
  EXPECT_THAT(counts, has_faults("shapes::touch_many<int>", 600));
  EXPECT_THAT(counts, has_faults("touch_few", 200));
  EXPECT_THAT(counts, has_faults("touch_in_thread", 140));
  EXPECT_THAT(counts, has_faults("touch_in_child", 50));
  EXPECT_THAT(counts, has_faults("touch_in_one", 30));
  EXPECT_THAT(counts, has_faults("touch_in_two", 20));
}

TEST_F(TopViews, SampleAUsersOwnProcessWithoutRootOrAPmu) {
  PMUKIT_NEEDS(unprivileged_counting);
  const std::string user = unprivileged();
  must_run(format("cp {} libexec/pmukit && mkdir -p share/pmukit && cp {} share/pmukit",
                  build_path("libexec/pmukit/pmukit-top"), build_path("share/pmukit/pmukit.catalog")));
  const std::string frames = watch("spin", "-g -F 500", user.empty() ? "env " : user);
  EXPECT_THAT(frames, ContainsRegex("self +samples +inclusive +DSO +SYMBOL"));
  EXPECT_THAT(frames, ContainsRegex(" (100|9[0-9])\\.[0-9]+ +sampled +spin\n"));
}

TEST_F(TopViews, KeysAnnotateAndShowCallers) {
  OnTerminal terminal(beside_a_loop("-I 100 -p $pid -g -e page-faults:u -c 1"));
  const std::string chosen = "\x1b\\[7m[^\n]*shapes::touch_many<int>";
  for (std::string frame;
       !testing::Value(frame, HasSubstr("; paused")) || !testing::Value(frame, ContainsRegex(chosen));) {
    if (testing::Value(frame, HasSubstr("; paused"))) terminal.type(" ");  // It caught only a part of a run.
    terminal.frame("touch_many");
    terminal.type(" ");
    frame = terminal.frame("; paused");
  }
  terminal.type("u");
  EXPECT_THAT(terminal.frame("callers of shapes::touch_many<int>"),
              ContainsRegex("\x1b\\[7m[^\n]*sampled +middle"));
  terminal.type("d");
  EXPECT_THAT(terminal.frame("callees of middle"), ContainsRegex(chosen));
  terminal.type("a");
  const std::string listing = terminal.frame("samples in shapes::touch_many<int> of sampled");
#ifdef __x86_64__
  EXPECT_THAT(listing, ContainsRegex("\x1b\\[7m +(100|99)\\.[0-9] +[0-9]+ +[0-9a-f]+ +movb \\$1, \\(%r"));
#endif
  terminal.type("\x1b[H");
  EXPECT_THAT(terminal.frame("PMUKIT_TOUCH(300);"),
              ContainsRegex("(100|99)\\.[0-9] +sampled.cpp:[0-9]+  PMUKIT_TOUCH"));
  terminal.type("\x1b");
  terminal.frame("callees of middle");
  terminal.type("q");
  terminal.expect(kOwnScreenAgain);
  EXPECT_EQ(terminal.finish(), 0);
}

TEST_F(TopViews, EnterGoesFromAProcessToItsFunctionsAndEscapeComesBack) {
  OnTerminal terminal(beside_a_loop("-I 50 --by process -p $pid -e page-faults:u -c 1"));
  EXPECT_THAT(terminal.frame("per process"), ContainsRegex("\x1b\\[7m +[0-9]+ sh "));
  terminal.type("\r");
  terminal.frame("touch_many");
  terminal.type("\x1b");
  terminal.frame("per process");
}

TEST_F(TopViews, AViewThatCannotBeHadLeavesTheLastOneAndSaysWhy) {
  OnTerminal terminal(beside_a_loop("-I 50 --by process -p $pid -e duration_time,page-faults:u"));
  terminal.frame("per process");
  terminal.type("f");
  EXPECT_THAT(terminal.frame("can't be sampled"), HasSubstr("per process"));
}

TEST_F(TopViews, ProcessesHaveTheirAccountsAndCounts) {
  // One waits, under a name that would drive a terminal; the other faults without end.
  const Outcome outcome = must_run(
      "name=$(printf 'a\\033[2J) b'); cp sampled \"$name\"; mkfifo go ready; \"./$name\" say wait <go >ready "
      "& idle=$!; "
      "exec 4>go 5<ready; read _ <&5; ./sampled $(yes faults | head -50000) & busy=$!; "
      "$PMUKIT top --by process -p $idle,$busy -e page-faults:u -n 3 -I 100; status=$?; kill $busy; exit "
      "$status");
  EXPECT_THAT(outcome.out,
              ContainsRegex("PID COMMAND +cpu +system +memory +threads +faults +page-faults:u\n"));
  EXPECT_THAT(outcome.out,
              ContainsRegex("[0-9] sampled +[0-9.]+ +[-0-9.]+ +[0-9.]+[KM] +1 +[0-9.]+[KM] +[0-9.]+[KM]\n"
                            " *[0-9]+ a\\\\x1b\\[2J\\) b +0\\.0 +0\\.0 +[0-9.]+[KM] +1 +0 +0\n"));
  EXPECT_THAT(outcome.out, Not(HasSubstr("\x1b")));
}

TEST_F(TopViews, AnotherUsersProcessHasAccountsButNoCounts) {
  PMUKIT_NEEDS(unprivileged_counting);
  if (geteuid() != 0) GTEST_SKIP() << "only root can be two users";
  const Outcome outcome =
      must_run(unprivileged() + "bin/pmukit top --by process -p $$ -e page-faults:u -n 1 -I 10; true");
  EXPECT_THAT(outcome.out, ContainsRegex("[0-9] [a-z]*sh +[0-9.]+ .* n/c\n"));
}

TEST_F(TopViews, CgroupsComeBusiestFirst) {
  PMUKIT_NEEDS(cgroups);
  const Cgroups cgroups;
  if (!cgroups.make() || !cgroups.make("a") || !cgroups.make("b")) GTEST_SKIP() << "can't make cgroups";
  const Outcome outcome =
      must_run(format("./sampled $(yes faults | head -50000) & busy=$!; echo $busy >{0}/cgroup.procs; "
                      "$PMUKIT top --by cgroup -G {1}/a,{1}/b -e page-faults -n 3 -I 100; status=$?; kill "
                      "$busy; wait; exit $status",
                      cgroups.folder("b"), cgroups.parent));
  EXPECT_THAT(outcome.out, ContainsRegex(" [0-9.]+[KM] +[^ ]*/b\n[^\n]* 0 +[^ ]*/a\n"));
}

}  // namespace
}  // namespace pmukit::test
