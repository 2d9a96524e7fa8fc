#include "cli/compat/shared/tool.hpp"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <new>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"

namespace pmukit::commands {
namespace {

Result<int> read_and_run(const Tool& tool, cli::Arguments arguments) {
  CommandLine line = PMUKIT_TRY(read_flags(tool.flags, arguments));
  if (line.has("--help") || line.has("--usage") || line.has("-h")) {
    PMUKIT_TRY(cli::print(describe_flags(tool.flags)));
    return tool.statuses.help;
  }
  if (!line.has("--version")) return tool.run(line);
  PMUKIT_TRY(cli::print(
      format("{}: oprofile 1.4.0 as pmukit " PMUKIT_VERSION " stands in for it\n", tool.flags.tool)));
  return 0;
}

}  // namespace

int run_tool(const Tool& tool, cli::Arguments arguments) {
  try {
    const Result<int> status = read_and_run(tool, arguments);
    if (status) return *status;
    cli::say(status.error().message());
    const ErrorKind kind = status.error().kind;
    const bool is_misuse = kind == ErrorKind::usage || kind == ErrorKind::unknown_event ||
                           kind == ErrorKind::other_cpu || kind == ErrorKind::ambiguous;
    return is_misuse ? tool.statuses.usage : tool.statuses.failure;
  } catch (const std::bad_alloc&) {
    cli::say("out of memory");
    return tool.statuses.failure;
  }
}

std::string perf_version() { return "6.12.0-pmukit-" PMUKIT_VERSION; }

Result<void> limit_operands(const CommandLine& line, std::size_t most) {
  if (line.operands.size() <= most) return {};
  return fail(ErrorKind::usage, format("unexpected argument '{}'", line.operands[most]), "leave it out");
}

Result<std::optional<double>> number_of_flag(const CommandLine& line, std::string_view flag, double least,
                                             double most) {
  const std::optional<std::string> text = line.value(flag);
  if (!text) return std::nullopt;
  const std::optional<double> number = parse_double(*text);
  if (number && *number >= least && *number <= most) return number;
  return fail(ErrorKind::usage, format("{} is '{}'", flag, *text),
              format("give a number from {} to {}", least, most));
}

void pass_piped_input(CommandLine& line) {
  struct stat status {};
  if (line.has("--input") || fstat(STDIN_FILENO, &status) != 0 || !S_ISFIFO(status.st_mode)) return;
  pollfd pipe{.fd = STDIN_FILENO, .events = POLLIN};
  if (exists("perf.data") && poll(&pipe, 1, 0) == 1 && (pipe.revents & POLLIN) == 0) return;
  line.given.push_back({"--input", "-"});
  line.pass("--input", "-");
}

void append_padded(std::string& out, std::string_view text, std::size_t width) {
  const std::string shown = utf8::printable(text);
  out.append(shown).append(width - std::min(width, utf8::display_width(shown)), ' ');
}

}  // namespace pmukit::commands
