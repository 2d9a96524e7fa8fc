#include "cli/shared/dispatch.hpp"

#include <string>

#include "base/format.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "cli/shared/manual.hpp"

namespace pmukit::cli {
namespace {

constexpr std::string_view kOverviewExamples =
    "pmukit stat -- gzip -k FILE\n"
    "pmukit list cache miss\n"
    "pmukit encode --cpu haswell L2_RQSTS.MISS:u\n"
    "pmukit doctor";

std::string overview(Commands commands) {
  std::string text =
      "pmukit counts and samples CPU performance events on Linux.\n\nUsage: pmukit COMMAND [OPTIONS]\n\n";
  for (const Command* command : commands) append(text, "  {:<13} {}\n", command->name, command->summary);
  return format("{}\nExamples:\n  {}\n\n`pmukit COMMAND --help` has each command's flags.\n", text,
                join(split(kOverviewExamples, '\n'), "\n  "));
}

std::string manual_page(Commands commands) {
  Manual page{"pmukit",
              "Count and sample CPU performance events",
              "COMMAND [OPTIONS]",
              "COMMANDS",
              {},
              std::string(kOverviewExamples)};
  for (const Command* command : commands) page.entries.emplace_back(command->name, command->summary);
  return page.roff();
}

const Command* find_command(Commands commands, std::string_view name) {
  for (const Command* command : commands) {
    if (command->name == name) return command;
  }
  return nullptr;
}

}  // namespace

Result<int> dispatch(Commands commands, std::string_view version, Arguments arguments) {
  std::string_view name = arguments.empty() ? "--help" : arguments[0];
  if (const Command* command = find_command(commands, name)) return run(*command, arguments.subspan(1));
  if (name == "help" && arguments.size() > 1) {
    name = arguments[1];
    constexpr const char* kHelp = "--help";
    if (const Command* command = find_command(commands, name)) return run(*command, {&kHelp, 1});
  }
  if (name == "--version" || name == "version" || name == kManualFlag) {
    PMUKIT_TRY(print(name == kManualFlag ? manual_page(commands) : format("pmukit {}\n", version)));
    return 0;
  }
  if (name == "--help" || name == "-h" || name == "help") {
    PMUKIT_TRY(print(overview(commands)));
    return arguments.empty() ? kExitUsage : 0;
  }
  Suggester suggester(name);
  for (const Command* command : commands) suggester.consider(command->name);
  return fail(ErrorKind::usage, format("unknown command '{}'", name),
              suggester.remedy("see `pmukit --help`"));
}

}  // namespace pmukit::cli
