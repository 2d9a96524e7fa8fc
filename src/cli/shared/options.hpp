// A command's flags. CLI11 does the parsing, behind this one file, so that it is compiled only once.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace pmukit::cli {

/// The words after the command's name.
using Arguments = std::span<const char* const>;

class Options {
 public:
  /// `examples` ends the help: one command a line.
  Options(std::string_view command, std::string_view summary, std::string_view examples);
  ~Options();

  // `names` is "-e,--event", or a bare word for a positional argument. `value` names the value in the help.
  // A repeated single option keeps its last value; a list grows by one value each time.
  void flag(std::string_view names, bool& target, std::string_view help);
  void flag(std::string_view names, int& times, std::string_view help);
  void option(std::string_view names, std::string_view value, std::string& target, std::string_view help);
  void option(std::string_view names, std::string_view value, std::optional<std::string>& target,
              std::string_view help);
  void option(std::string_view names, std::string_view value, std::optional<std::int64_t>& target,
              std::string_view help);
  void option(std::string_view names, std::string_view value, std::optional<double>& target,
              std::string_view help);
  void option(std::string_view names, std::string_view value, std::vector<std::string>& target,
              std::string_view help);

  /// Takes a command to run: everything from the first positional word, or after `--`, untouched.
  void command(std::vector<std::string>& target);

  /// False if the user asked for the help, which has then been printed.
  Result<bool> parse(Arguments arguments);

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace pmukit::cli
