// A page of `explain`.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/format.hpp"
#include "base/text.hpp"
#include "cli/shared/command.hpp"

namespace pmukit::commands {

/// Lines under titles in a margin.
class ExplainSheet {
 public:
  void add_line(std::string_view title, std::string_view line) {
    text += palette_(cli::Palette::bold, format("{:<{}}", title, kMargin));
    cli::append_printable(text, line);
    text += '\n';
  }
  void add_lines(std::string_view title, const std::vector<std::string>& lines) {
    for (const std::string& line : lines) add_line(std::exchange(title, ""), line);
  }
  void add_prose(std::string_view title, std::string_view prose) {
    std::string wrapped;
    cli::append_wrapped(wrapped, prose, 0, std::max(width_, 3 * kMargin) - kMargin);
    for (const std::string_view line : split(wrapped, '\n')) add_line(std::exchange(title, ""), line);
  }

  std::string text;

 private:
  static constexpr std::size_t kMargin = 12;
  std::size_t width_ = cli::terminal_width(STDOUT_FILENO).value_or(120);
  cli::Palette palette_{STDOUT_FILENO};
};

}  // namespace pmukit::commands
