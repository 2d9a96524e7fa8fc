// Runs the tests of the Python package and the Fortran module. Neither language's program can load a
// sanitized library, so a sanitized build has none of these.
#include "api/work.hpp"
#include "base/file.hpp"
#include "support/paths.hpp"
#include "support/process.hpp"
#include "support/scratch.hpp"

#if !PMUKIT_SANITIZED
namespace pmukit::test {
namespace {

/// The distribution's, which is the one that has its packages.
constexpr const char* kPython = "/usr/bin/python3";

class Python : public testing::Test {
 protected:
  void SetUp() override {
    PMUKIT_NEEDS(breakpoints);
    if (!has_program(kPython) || !exists(build_path("python/pmukit")))
      GTEST_SKIP() << "it needs python3, and libpython3-dev for the build";
  }

  static Outcome run_python(const std::string& script) {
    return run({"env", "PYTHONPATH=" + build_path("python"), "PMUKIT=" + build_path("bin/pmukit"), kPython,
                "-B", source_path(script)});
  }

  static void expect_passes(const std::string& name) {
    const Outcome outcome = run_python("tests/api/python/" + name + "_test.py");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.err, testing::ContainsRegex("Ran [1-9]"));
  }
};

TEST_F(Python, CountsItsOwnCode) { expect_passes("counters"); }
TEST_F(Python, CountsCommands) { expect_passes("run"); }
TEST_F(Python, AnswersFromTheCatalog) { expect_passes("catalog"); }
TEST_F(Python, ReadsProfiles) { expect_passes("profiles"); }

TEST_F(Python, GivesPandasItsRecordsAndRunsItsManual) {
  if (run({kPython, "-c", "from importlib.util import find_spec; exit(not find_spec('pandas'))"}).status != 0)
    GTEST_SKIP() << "it needs python3-pandas";
  expect_passes("pandas");
}

TEST_F(Python, RunsItsExample) {
  const Outcome outcome = run_python("examples/from_python.py");
  EXPECT_THAT(outcome.out, testing::ContainsRegex("page-faults = [1-9].*  sort: 2 calls.*is 0x3f24"))
      << outcome.err;
}

TEST(Fortran, CountsAndMarks) {
  PMUKIT_NEEDS(breakpoints);
  if (!has_program("gfortran")) GTEST_SKIP() << "it needs gfortran";
  const Scratch scratch;
  const std::string program = scratch.path("module_test");
  const Outcome compiled =
      run({"gfortran", "-std=f2008", "-Wall", "-Wextra", "-fcheck=all", "-fopenmp", "-J" + scratch.path(),
           source_path("include/pmukit/pmukit.f90"), source_path("tests/api/fortran/module_test.f90"),
           "-L" + build_path("lib"), "-Wl,-rpath," + build_path("lib"), "-lpmukit-c", "-o", program});
  ASSERT_EQ(compiled.status, 0) << compiled.err;
  const Outcome counted = run_pmukit({"stat", "-e", "page-faults", program});
  EXPECT_EQ(counted.out, "done\n") << counted.err;
  EXPECT_THAT(counted.err, testing::HasSubstr("Region marked: 3 calls"));

  const Outcome stopped = run({program, "unknown"});
  EXPECT_EQ(stopped.status, 1);
  EXPECT_THAT(stopped.err, testing::ContainsRegex("pmukit: .*page-fualts"));
}

}  // namespace
}  // namespace pmukit::test
#endif
