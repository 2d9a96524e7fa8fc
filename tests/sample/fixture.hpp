// Runs `record` and `report` in a folder that holds the sampled programs.
#pragma once

#include <gmock/gmock.h>
#include <unistd.h>

#include <map>
#include <string>

#include "base/format.hpp"
#include "base/text.hpp"
#include "support/paths.hpp"
#include "support/probe.hpp"
#include "support/process.hpp"
#include "support/scratch.hpp"

namespace pmukit::test {

using Counts = std::map<std::string, std::uint64_t>;

/// From lines of "NAME COUNT". Equal names add up.
inline Counts counts_in(std::string_view text) {
  Counts counts;
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t gap = line.rfind(' ');
    counts[std::string(line.substr(0, gap))] += parse_unsigned(line.substr(gap + 1)).value_or(0);
  }
  return counts;
}

/// The number that stands just before the last `words`.
inline std::uint64_t number_before(const std::string& text, const std::string& words) {
  const std::size_t end = text.rfind(words);
  if (end == std::string::npos) throw std::runtime_error(format("no '{}' in: {}", words, text));
  return std::stoull(text.substr(text.find_last_not_of("0123456789", end - 1) + 1));
}

class Sampling : public testing::Test {
 protected:
  void SetUp() override {
    must_run(format("cp {}/* .", build_path("tests/sampled")));
    PMUKIT_NEEDS(counting);
  }

  /// HOME is the folder too, which keeps the caches of binaries there.
  Outcome shell(const std::string& script) const {
    return run_shell(
        format("cd {0} && export HOME={0} && unset XDG_CACHE_HOME PMUKIT_BUILDID_DIR && {{ {1}\n}}",
               folder.path(), script));
  }
  Outcome must_run(const std::string& script) const {
    Outcome outcome = shell(script);
    if (outcome.status != 0)
      throw std::runtime_error(format("{}\ngave {}: {}", script, outcome.status, outcome.err));
    return outcome;
  }
  /// Samples each of a command's page faults.
  Outcome record_faults(const std::string& rest) const {
    return must_run("$PMUKIT record -e page-faults:u -c 1 " + rest);
  }

  /// Samples by the first sort key.
  Counts report(const std::string& flags = {}) const {
    return counts_in(
        must_run(format(R"($PMUKIT report --format json {} >rows && )"
                        R"sh(sed -E 's/^\{{"[a-z]*":"?([^"]*)"?,.*"samples":([0-9]*).*/\1 \2/' rows)sh",
                        flags))
            .out);
  }
  Counts folded(const std::string& flags = {}) const {
    return counts_in(must_run("$PMUKIT report --format folded " + flags).out);
  }

  /// The samples whose stacks, as folded, hold a match.
  static double total(const Counts& stacks, const std::string& pattern = "") {
    const testing::Matcher<const std::string&> matcher = testing::ContainsRegex(pattern);
    double sum = 0;
    for (const auto& [stack, count] : stacks) sum += matcher.Matches(stack) ? static_cast<double>(count) : 0;
    return sum;
  }

  /// What runs the next words as a user who isn't root, and may use the folder and `bin/pmukit`.
  std::string unprivileged() const {
    must_run(format("chmod 777 . && mkdir -p bin libexec/pmukit && cp $PMUKIT bin && cp {} libexec/pmukit",
                    build_path("libexec/pmukit/pmukit-record")));
    return geteuid() == 0 ? "setpriv --reuid 65534 --regid 65534 --clear-groups " : "";
  }

  Scratch folder;
};

/// Starts `sampled`, as $pid, and returns once it waits for a line on descriptor 4.
inline constexpr const char* kStartWaiting =
    "mkfifo go ready; ./sampled say wait faults threads say <go >ready & pid=$!; exec 4>go 5<ready; read _ "
    "<&5; ";

/// A function's own code and stack may fault too.
inline auto about(std::uint64_t faults) {
  return testing::AllOf(testing::Ge(faults), testing::Le(faults + 4));
}

inline auto has_faults(const testing::Matcher<const std::string&>& name, std::uint64_t faults) {
  return testing::Contains(testing::Pair(name, about(faults)));
}

}  // namespace pmukit::test
