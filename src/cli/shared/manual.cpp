#include "cli/shared/manual.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"

namespace pmukit::cli {
namespace {

/// Text that roff prints as it stands, so that an example can be pasted.
std::string roff_text(std::string_view text) {
  std::string out = "\\&";
  for (const char c : text) {
    out += c == '\\'   ? "\\e"
           : c == '-'  ? "\\-"
           : c == '\'' ? "\\(aq"
           : c == '`'  ? "\\(ga"
                       : std::string(1, c);
  }
  return out;
}

}  // namespace

std::string Manual::roff() const {
  std::string page = command;
  std::replace(page.begin(), page.end(), ' ', '-');
  std::string out =
      format(".TH {} 1 \"\" pmukit\n.SH NAME\n{} \\- {}\n.SH SYNOPSIS\n.B {}\n{}\n.SH {}\n", to_upper(page),
             page, roff_text(summary), command, roff_text(synopsis), entries_title);
  for (const auto& [name, help] : entries)
    append(out, ".TP\n\\fB{}\\fR\n{}\n", roff_text(name), roff_text(help));
  out += ".SH EXAMPLES\n.EX\n";
  for (const std::string_view line : split(examples, '\n')) append(out, "{}\n", roff_text(line));
  return out + ".EE\n.SH SEE ALSO\n" +
         (page == "pmukit" ? ".BR pmukit\\-COMMAND (1),\n" : ".BR pmukit (1),\n") +
         "and the manual in\n.IR share/doc/pmukit .\n";
}

}  // namespace pmukit::cli
