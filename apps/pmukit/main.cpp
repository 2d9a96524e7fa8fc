#include <initializer_list>
#include <string>

#include "base/format.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "cli/shared/command.hpp"
#include "cli/shared/manual.hpp"

namespace pmukit::commands {

#define PMUKIT_COMMAND(name) extern const cli::Command name##_command;
#include "commands.inc"
#undef PMUKIT_COMMAND

namespace {

constexpr std::initializer_list<const cli::Command*> kCommands = {
#define PMUKIT_COMMAND(name) &name##_command,
#include "commands.inc"
#undef PMUKIT_COMMAND
};

constexpr std::string_view kExamples =
    "pmukit stat -- gzip -k FILE\n"
    "pmukit list cache miss\n"
    "pmukit encode --cpu haswell L2_RQSTS.MISS:u\n"
    "pmukit doctor";

std::string overview() {
  std::string text =
      "pmukit counts and samples CPU performance events on Linux.\n\nUsage: pmukit COMMAND [OPTIONS]\n\n";
  for (const cli::Command* command : kCommands)
    append(text, "  {:<10} {}\n", command->name, command->summary);
  return format("{}\nExamples:\n  {}\n\n`pmukit COMMAND --help` has each command's flags.\n", text,
                join(split(kExamples, '\n'), "\n  "));
}

std::string manual_page() {
  cli::Manual page{"pmukit",
                   "Count and sample CPU performance events",
                   "COMMAND [OPTIONS]",
                   "COMMANDS",
                   {},
                   std::string(kExamples)};
  for (const cli::Command* command : kCommands) page.entries.emplace_back(command->name, command->summary);
  return page.roff();
}

const cli::Command* find_command(std::string_view name) {
  for (const cli::Command* command : kCommands) {
    if (command->name == name) return command;
  }
  return nullptr;
}

Result<int> dispatch(cli::Arguments arguments) {
  std::string_view name = arguments.empty() ? "--help" : arguments[0];
  if (const cli::Command* command = find_command(name)) return cli::run(*command, arguments.subspan(1));
  if (name == "help" && arguments.size() > 1) {
    name = arguments[1];
    constexpr const char* kHelp = "--help";
    if (const cli::Command* command = find_command(name)) return cli::run(*command, {&kHelp, 1});
  }
  if (name == "--version" || name == "version" || name == cli::kManualFlag) {
    PMUKIT_TRY(cli::print(name == cli::kManualFlag ? manual_page() : "pmukit " PMUKIT_VERSION "\n"));
    return 0;
  }
  if (name == "--help" || name == "-h" || name == "help") {
    PMUKIT_TRY(cli::print(overview()));
    return arguments.empty() ? cli::kExitUsage : 0;
  }
  Suggester suggester(name);
  for (const cli::Command* command : kCommands) suggester.consider(command->name);
  return fail(ErrorKind::usage, format("unknown command '{}'", name),
              suggester.remedy("see `pmukit --help`"));
}

}  // namespace
}  // namespace pmukit::commands

int main(int argc, char** argv) {
  const pmukit::cli::Arguments arguments(argv, static_cast<std::size_t>(argc));
  return pmukit::cli::run({.run = pmukit::commands::dispatch}, arguments.subspan(argc > 0 ? 1 : 0));
}
