#include <array>

#include "cli/shared/dispatch.hpp"

namespace pmukit::commands {

#define PMUKIT_COMMAND(name) extern const cli::Command name##_command;
#include "commands.inc"
#undef PMUKIT_COMMAND

constexpr std::array kCommands = {
#define PMUKIT_COMMAND(name) &name##_command,
#include "commands.inc"
#undef PMUKIT_COMMAND
};

}  // namespace pmukit::commands

int main(int argc, char** argv) {
  const auto dispatch = [](pmukit::cli::Arguments arguments) {
    return pmukit::cli::dispatch(pmukit::commands::kCommands, PMUKIT_VERSION, arguments);
  };
  return pmukit::cli::run_main({.run = dispatch}, argc, argv);
}
