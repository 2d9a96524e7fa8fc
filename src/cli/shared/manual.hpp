// Manual pages, from the same declarations as `--help`.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace pmukit::cli {

/// The one argument that makes a command print its page.
inline constexpr std::string_view kManualFlag = "--help=man";

struct Manual {
  using Entries = std::vector<std::pair<std::string, std::string>>;

  std::string command;  // "pmukit stat"
  std::string summary;
  std::string synopsis;  // What follows the command.
  std::string_view entries_title = "OPTIONS";
  Entries entries;
  std::string examples;  // One command a line.

  [[nodiscard]] std::string roff() const;
};

}  // namespace pmukit::cli
