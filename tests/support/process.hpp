// Runs programs as a user would, and keeps what they print.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pmukit::test {

struct Outcome {
  int status = 0;  // 128 + N for signal N; 127 if the program is missing.
  std::string out;
  std::string err;
};

/// Runs a program from PATH with `input` on its standard input.
Outcome run(const std::vector<std::string>& words, std::string_view input = {});
/// Runs the built `pmukit`.
Outcome run_pmukit(std::vector<std::string> arguments, std::string_view input = {});
/// Runs a shell script, in which $PMUKIT is the built command.
Outcome run_shell(const std::string& script);

[[nodiscard]] bool has_program(const std::string& name);

}  // namespace pmukit::test
