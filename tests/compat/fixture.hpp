// Shell scripts that find our stand-ins first on PATH, and run in a folder of their own.
#pragma once

#include <gmock/gmock.h>

#include "base/format.hpp"
#include "base/text.hpp"
#include "support/paths.hpp"
#include "support/probe.hpp"
#include "support/process.hpp"
#include "support/scratch.hpp"

namespace pmukit::compat {

using testing::ContainsRegex;
using testing::HasSubstr;

class StandIn : public testing::Test {
 protected:
  /// `chores` is on PATH too. $REAL is the system's perf, if it has one.
  [[nodiscard]] test::Outcome shell(const std::string& script) const {
    return test::run_shell(format(
        R"(cd '{}' && REAL=$(command -v perf); export LC_ALL=C HOME=$PWD PATH='{}:{}':$PATH; exec </dev/null; {})",
        scratch_.path(), test::build_path("lib/pmukit/compat"),
        test::build_path("tests/guest/programs/chores"), script));
  }

  /// What a script that must succeed prints, on either stream.
  [[nodiscard]] std::string output(const std::string& script) const {
    const test::Outcome outcome = shell("exec 2>&1; set -e; " + script);
    EXPECT_EQ(outcome.status, 0) << script << '\n' << outcome.out;
    return outcome.out;
  }

  test::Scratch scratch_;
};

/// The number that starts at the first digit after `mark`; -1 if there is none.
inline double number_after(const std::string& text, std::string_view mark) {
  const std::size_t at = text.find(mark);
  const std::size_t digit = at == std::string::npos ? at : text.find_first_of("0123456789", at + mark.size());
  return digit == std::string::npos ? -1 : std::stod(text.substr(digit));
}

}  // namespace pmukit::compat
