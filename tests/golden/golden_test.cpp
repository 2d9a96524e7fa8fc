// The layout of each documented output. The transcripts beside this file began as what release 0.1 printed.
//
// A line "$ COMMAND" is run by bash, and the lines up to the next command are what it must print, apart from
// pmukit's messages. After "~ COMMAND", numbers and runs of spaces are masked. JSON may gain fields, and CSV
// may gain columns at the end. Lines that start with "//" are comments.
//
// Each run leaves its own transcript in the build tree's tests/golden. PMUKIT_GOLDEN_BIN names the folder of
// another pmukit to run.
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>
#include <regex>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "scripted/sysroot.hpp"
#include "support/paths.hpp"
#include "support/probe.hpp"
#include "support/process.hpp"
#include "support/result.hpp"

namespace pmukit::test {
namespace {

struct Step {
  std::string place;
  std::string comments;
  std::string command;  // With its prompt.
  std::vector<std::string> expected;

  [[nodiscard]] bool has(std::string_view words) const { return command.find(words) != std::string::npos; }
};

std::vector<Step> read_transcript(const std::string& path) {
  const std::string text = must(read_text_file(path));
  std::vector<Step> steps;
  std::string comments;
  int number = 0;
  for (const std::string_view line : lines(text)) {
    ++number;
    if (line.starts_with("//")) {
      append(comments, "{}\n", line);
    } else if (line.starts_with("$ ") || line.starts_with("~ ")) {
      steps.push_back({format("{}:{}", path, number), std::exchange(comments, {}), std::string(line)});
    } else {
      steps.back().expected.emplace_back(line);
    }
  }
  return steps;
}

/// Each number becomes 9. In perf's layouts, which fix their decimals, it keeps them.
std::string masked(const Step& step, std::string line) {
  const auto replace = [&](const char* pattern, const char* with) {
    line = std::regex_replace(line, std::regex(pattern), with);
  };
  const bool as_perf = step.has(" -x") || step.has(" -j");
  if (!as_perf && !step.has("--format")) replace(R"(,\d{3})", "");
  if (as_perf) {
    replace(R"(\d)", "9");
    replace(R"((^|[^.9])9+)", "$019");
  } else {
    replace(R"(\b\d+(\.\d+)?(e[-+]?\d+)?\b)", "9");
  }
  replace("[KMG]/sec", "/sec");
  replace(" +", " ");
  return std::string(trim(line));
}

bool holds_fields_of(const nlohmann::json& actual, const nlohmann::json& expected) {
  if (!expected.is_structured() || actual.type() != expected.type()) return actual == expected;
  if (expected.is_array()) return std::ranges::equal(actual, expected, holds_fields_of);
  for (const auto& [key, value] : expected.items()) {
    if (!actual.contains(key) || !holds_fields_of(actual[key], value)) return false;
  }
  return true;
}

bool matches(const Step& step, const std::string& actual, const std::string& expected) {
  if (actual == expected) return true;
  if (step.has("--format csv")) return actual.starts_with(expected + ',');
  return step.has("--format json") && nlohmann::json::accept(actual) && nlohmann::json::accept(expected) &&
         holds_fields_of(nlohmann::json::parse(actual), nlohmann::json::parse(expected));
}

void check_transcript(const std::string& name) {
  const Scratch folder;
  MadeUpSysroot broadwell;
  broadwell.make_broadwell_ep();
  const char* const other = std::getenv("PMUKIT_GOLDEN_BIN");
  const std::string prelude =
      format("exec 2>&1; cd '{}'; PATH='{}':'{}':$PATH GOLDEN='{}' BROADWELL='{}'\n", folder.path(),
             other != nullptr ? other : build_path("bin"), build_path("tests/guest/programs/chores"),
             source_path("tests/golden"), broadwell.path());

  std::ofstream transcript(build_path("tests/golden/" + name));
  for (const Step& step : read_transcript(source_path("tests/golden/" + name))) {
    const Outcome outcome = run_shell(prelude + step.command.substr(2));
    std::vector<std::string> actual;
    for (const std::string_view line : lines(outcome.out)) {
      if (line.starts_with("pmukit: ")) continue;
      actual.push_back(step.command.starts_with('~') ? masked(step, std::string(line)) : std::string(line));
    }
    if (outcome.status != 0) actual.push_back(format("[status {}]", outcome.status));
    transcript << step.comments << step.command << '\n' << join(actual, "\n") << (actual.empty() ? "" : "\n");
    const auto same = [&](const auto& ours, const auto& theirs) { return matches(step, ours, theirs); };
    if (std::ranges::equal(actual, step.expected, same)) continue;
    EXPECT_EQ(join(actual, "\n"), join(step.expected, "\n")) << step.place << ": " << step.command << '\n'
                                                             << outcome.out;
  }
}

TEST(Golden, Names) { check_transcript("names.txt"); }

TEST(Golden, Plans) { check_transcript("plans.txt"); }

TEST(Golden, CountsOfACommand) {
  PMUKIT_NEEDS(kernel_level);
  check_transcript("counts.txt");
}

TEST(Golden, CountsOfAMachine) {
  PMUKIT_NEEDS(two_cpus);
  check_transcript("machine.txt");
}

TEST(Golden, Profiles) {
  PMUKIT_NEEDS(breakpoints);
  check_transcript("profiles.txt");
}

}  // namespace
}  // namespace pmukit::test
